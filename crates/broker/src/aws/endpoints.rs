//! Where each service is: its public host, and any override.

use ekstoken_base::error::Result;
use ekstoken_base::names::{Endpoint, Region};
use ekstoken_base::partition::Partition;

use super::config::{IniSetting, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Sts,
    Eks,
    Ec2,
    Sso,
    SsoOidc,
    Signin,
}

impl Service {
    /// The service's key in a `[services]` section. In upper case, it ends its variable's name.
    fn id(self) -> &'static str {
        match self {
            Self::Sts => "sts",
            Self::Eks => "eks",
            Self::Ec2 => "ec2",
            Self::Sso => "sso",
            Self::SsoOidc => "sso_oidc",
            Self::Signin => "signin",
        }
    }

    /// The endpoint that the user configured, looked for in the AWS CLI's order.
    pub(super) fn endpoint_override(self, settings: &Settings) -> Result<Option<Endpoint>> {
        if settings.is_on(
            "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
            "ignore_configured_endpoint_urls",
        ) {
            return Ok(None);
        }
        let own_variable = format!("AWS_ENDPOINT_URL_{}", self.id().to_uppercase());
        for variable in [&own_variable, "AWS_ENDPOINT_URL"] {
            if let Some(endpoint) = settings.env.parsed(variable)? {
                return Ok(Some(endpoint));
            }
        }
        if let Some(reference) = settings.profile.filled("services") {
            let services = settings.files.referred("services", reference)?;
            if let Some(service) = services.get(self.id())
                && let Some(url) = service.nested("endpoint_url")
            {
                return Ok(Some(url.parsed()?));
            }
        }
        let for_all_services = settings.profile.filled("endpoint_url");
        for_all_services.map(IniSetting::parsed).transpose()
    }

    /// The start of the service's host name, before the region.
    fn host_prefix(self) -> &'static str {
        match self {
            Self::Sso => "portal.sso",
            Self::SsoOidc => "oidc",
            Self::Sts | Self::Eks | Self::Ec2 | Self::Signin => self.id(),
        }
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
    pub(super) dual_stack: bool,
}

impl Endpoints {
    pub fn new(region: Option<&Region>, settings: &Settings) -> Self {
        let fips = settings.is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
        let dual_stack = settings.is_on("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
        Self::with(region, fips, dual_stack)
    }

    fn with(region: Option<&Region>, fips: bool, dual_stack: bool) -> Self {
        let mut endpoints = Self {
            signing_region: Region::us_east_1(),
            is_global: true,
            fips,
            dual_stack,
        };
        if let Some(region) = region
            && region.as_str() != "aws-global"
        {
            endpoints.is_global = false;
            endpoints.signing_region = region.clone();
            if let Some(name) = without_fips_marker(region.as_str()) {
                endpoints.fips = true;
                endpoints.signing_region = name.parse().unwrap_or_else(|_| region.clone());
            }
        }
        endpoints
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
        if service == Service::Signin
            && let Some(host) = self.sign_in_host()
        {
            return Endpoint::https(&host);
        }
        let partition = Partition::of(&self.signing_region);
        let prefix = self.host_prefix(service);
        let domain = if self.dual_stack {
            partition.dual_stack_domain
        } else {
            partition.domain
        };
        Endpoint::https(&format!("{prefix}.{}.{domain}", self.signing_region))
    }

    /// Sign-In has a domain of its own in each partition, but most of its other hosts are regular.
    fn sign_in_host(&self) -> Option<String> {
        let region = self.signing_region.as_str();
        let domain = match (self.partition(), self.fips) {
            _ if self.dual_stack => return None,
            ("aws-us-gov", true) if region == "us-gov-west-1" => {
                return Some("signin-fips.amazonaws-us-gov.com".to_owned());
            }
            ("aws-us-gov", true) => "signin-fips.amazonaws-us-gov.com",
            ("aws", false) => "signin.aws.amazon.com",
            ("aws-cn", false) => "signin.amazonaws.cn",
            ("aws-us-gov", false) => "signin.amazonaws-us-gov.com",
            ("aws-eusc", false) => "signin.amazonaws-eusc.eu",
            ("aws-iso", false) => "signin.c2shome.ic.gov",
            ("aws-iso-b", false) => "signin.sc2shome.sgov.gov",
            ("aws-iso-e", false) => "signin.csphome.adc-e.uk",
            ("aws-iso-f", false) => "signin.csphome.hci.ic.gov",
            _ => return None,
        };
        Some(format!("{region}.{domain}"))
    }

    /// The start of the host name, in its FIPS form if that is asked for.
    fn host_prefix(&self, service: Service) -> String {
        let prefix = service.host_prefix();
        if !self.fips {
            return prefix.to_owned();
        }
        match (self.partition(), service) {
            // GovCloud's ordinary endpoints are its FIPS ones.
            ("aws-us-gov", _) if !self.dual_stack => prefix.to_owned(),
            ("aws", Service::Eks) if !self.dual_stack => "fips.eks".to_owned(),
            _ => format!("{prefix}-fips"),
        }
    }

    /// The URL inside a token. Overrides do not apply: a cluster accepts only STS's public names.
    pub fn for_token(&self) -> Endpoint {
        if self.is_global && !self.fips && !self.dual_stack {
            Endpoint::https("sts.amazonaws.com")
        } else {
            self.public(Service::Sts)
        }
    }
}

/// The region in `fips-us-east-1` or `us-east-1-fips`, which are older ways to ask for FIPS.
fn without_fips_marker(name: &str) -> Option<&str> {
    name.strip_prefix("fips-").or(name.strip_suffix("-fips"))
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
