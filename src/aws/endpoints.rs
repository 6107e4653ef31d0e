//! Where each service is: its public host, and any override.

use super::config::Settings;
use super::partition::Partition;
use crate::base::error::Result;
use crate::base::names::{Endpoint, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Sts,
    Eks,
    Sso,
    SsoOidc,
    Signin,
}

impl Service {
    /// Its key in a `[services]` section, and in upper case the end of its variable's name.
    fn id(self) -> &'static str {
        match self {
            Self::Sts => "sts",
            Self::Eks => "eks",
            Self::Sso => "sso",
            Self::SsoOidc => "sso_oidc",
            Self::Signin => "signin",
        }
    }

    /// The endpoint that the user configured, in the AWS CLI's order.
    pub(super) fn endpoint_override(self, settings: &Settings) -> Result<Option<Endpoint>> {
        if settings.is_on(
            "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
            "ignore_configured_endpoint_urls",
        ) {
            return Ok(None);
        }
        for variable in [
            &format!("AWS_ENDPOINT_URL_{}", self.id().to_uppercase()),
            "AWS_ENDPOINT_URL",
        ] {
            if let Some(endpoint) = settings.env.parsed(variable)? {
                return Ok(Some(endpoint));
            }
        }
        let services = settings
            .profile
            .filled("services")
            .map(|name| settings.files.referred("services", name))
            .transpose()?;
        let of_service =
            services.and_then(|services| services.get(self.id())?.nested("endpoint_url"));
        of_service
            .as_ref()
            .or(settings.profile.filled("endpoint_url"))
            .map(|setting| setting.parsed())
            .transpose()
    }
}

/// The public endpoints of one region.
#[derive(Clone, Debug)]
pub struct Endpoints {
    /// The region that requests are signed for: us-east-1 when none is set.
    signing_region: Region,
    /// No region is set, or it is `aws-global`.
    is_global: bool,
    fips: bool,
    dual_stack: bool,
}

impl Endpoints {
    pub fn new(region: Option<&Region>, settings: &Settings) -> Self {
        let fips = settings.is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
        Self::with(
            region,
            fips,
            settings.is_on("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint"),
        )
    }

    fn with(region: Option<&Region>, fips: bool, dual_stack: bool) -> Self {
        let region = region.filter(|region| region.as_str() != "aws-global");
        // `fips-us-east-1` and `us-east-1-fips` are older spellings of the FIPS setting.
        let plain = region.and_then(|region| {
            region
                .as_str()
                .strip_prefix("fips-")
                .or(region.as_str().strip_suffix("-fips"))
        });
        Self {
            signing_region: plain
                .and_then(|name| name.parse().ok())
                .or(region.cloned())
                .unwrap_or_else(Region::us_east_1),
            is_global: region.is_none(),
            fips: fips || plain.is_some(),
            dual_stack,
        }
    }

    pub fn partition(&self) -> &'static str {
        Partition::of(&self.signing_region).name
    }

    /// The region, unless none is set or it is `aws-global`.
    pub fn region(&self) -> Option<&Region> {
        if self.is_global {
            None
        } else {
            Some(&self.signing_region)
        }
    }

    pub fn signing_region(&self) -> &Region {
        &self.signing_region
    }

    pub fn public(&self, service: Service) -> Endpoint {
        let partition = Partition::of(&self.signing_region);
        let label = match service {
            Service::Sso => "portal.sso",
            Service::SsoOidc => "oidc",
            other => other.id(),
        };
        let label = match (self.fips, self.dual_stack, partition.name, service) {
            // GovCloud's ordinary endpoints are its FIPS ones.
            (false, ..) | (true, false, "aws-us-gov", _) => label.to_owned(),
            (true, false, "aws", Service::Eks) => "fips.eks".to_owned(),
            (true, ..) => format!("{label}-fips"),
        };
        let domain = if self.dual_stack {
            partition.dual_stack_domain
        } else {
            partition.domain
        };
        Endpoint::https(&format!("{label}.{}.{domain}", self.signing_region))
    }

    /// The URL inside a token. Overrides have no say: the cluster accepts only STS's public names.
    pub fn for_token(&self) -> Endpoint {
        if self.is_global && !self.fips && !self.dual_stack {
            Endpoint::https("sts.amazonaws.com")
        } else {
            self.public(Service::Sts)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eks_has_its_own_fips_names() {
        for (region, fips, dual_stack, host) in [
            ("eu-west-1", false, false, "eks.eu-west-1.amazonaws.com"),
            ("us-east-1", true, false, "fips.eks.us-east-1.amazonaws.com"),
            ("us-east-1", true, true, "eks-fips.us-east-1.api.aws"),
            (
                "us-gov-west-1",
                true,
                false,
                "eks.us-gov-west-1.amazonaws.com",
            ),
            (
                "cn-north-1",
                false,
                false,
                "eks.cn-north-1.amazonaws.com.cn",
            ),
        ] {
            assert_eq!(
                Endpoints::with(Some(&region.parse().unwrap()), fips, dual_stack)
                    .public(Service::Eks),
                Endpoint::https(host)
            );
        }
    }
}
