//! AWS's partitions, and the domains that their services live under.

use crate::names::{Endpoint, Region};

/// A group of regions with its own accounts, ARNs and domains.
#[derive(Debug, PartialEq, Eq)]
pub struct Partition {
    pub name: &'static str,
    region_prefix: &'static str,
    pub domain: &'static str,
    pub dual_stack_domain: &'static str,
}

const COMMERCIAL: Partition = Partition {
    name: "aws",
    region_prefix: "",
    domain: "amazonaws.com",
    dual_stack_domain: "api.aws",
};

const OTHERS: [Partition; 7] = [
    Partition {
        name: "aws-cn",
        region_prefix: "cn-",
        domain: "amazonaws.com.cn",
        dual_stack_domain: "api.amazonwebservices.com.cn",
    },
    Partition {
        name: "aws-us-gov",
        region_prefix: "us-gov-",
        domain: "amazonaws.com",
        dual_stack_domain: "api.aws",
    },
    Partition {
        name: "aws-eusc",
        region_prefix: "eusc-",
        domain: "amazonaws.eu",
        dual_stack_domain: "api.amazonwebservices.eu",
    },
    Partition {
        name: "aws-iso",
        region_prefix: "us-iso-",
        domain: "c2s.ic.gov",
        dual_stack_domain: "api.aws.ic.gov",
    },
    Partition {
        name: "aws-iso-b",
        region_prefix: "us-isob-",
        domain: "sc2s.sgov.gov",
        dual_stack_domain: "api.aws.scloud",
    },
    Partition {
        name: "aws-iso-e",
        region_prefix: "eu-isoe-",
        domain: "cloud.adc-e.uk",
        dual_stack_domain: "api.cloud-aws.adc-e.uk",
    },
    Partition {
        name: "aws-iso-f",
        region_prefix: "us-isof-",
        domain: "csp.hci.ic.gov",
        dual_stack_domain: "api.aws.hci.ic.gov",
    },
];

impl Partition {
    /// A region's partition. An unknown region is taken as commercial, so that new ones work.
    pub fn of(region: &Region) -> &'static Self {
        OTHERS
            .iter()
            .find(|partition| region.as_str().starts_with(partition.region_prefix))
            .unwrap_or(&COMMERCIAL)
    }
}

/// A host that the cluster's verifier takes for STS.
#[derive(Debug, PartialEq, Eq)]
pub struct StsHost {
    pub endpoint: Endpoint,
    /// The region that requests to it are signed for.
    pub region: Region,
}

impl StsHost {
    /// Reads a host name, which must be exact: no port, user, capital or final dot.
    pub fn parse(host: &str) -> Option<Self> {
        let labels: Vec<&str> = host.splitn(3, '.').collect();
        let region = match labels[..] {
            ["sts", "amazonaws", "com"] => Region::us_east_1(),
            ["sts" | "sts-fips", label, domain] => region_under(domain, label)?,
            _ => return None,
        };
        Some(Self {
            endpoint: Endpoint::https(host),
            region,
        })
    }
}

/// The region that `label` names, if `domain` belongs to that region's partition.
fn region_under(domain: &str, label: &str) -> Option<Region> {
    let region: Region = match label.parse() {
        Ok(region) if is_region_shaped(label) => region,
        _ => return None,
    };
    let partition = Partition::of(&region);
    if domain != partition.domain && domain != partition.dual_stack_domain {
        return None;
    }
    Some(region)
}

/// Whether a label looks like `eu-west-1`. This is stricter than [`Region`], because customers own
/// other names under AWS's domains: `sts.s3-us-west-2.amazonaws.com` is a bucket.
fn is_region_shaped(label: &str) -> bool {
    let parts: Vec<&str> = label.split('-').collect();
    let [area, words @ .., number] = parts.as_slice() else {
        return false;
    };
    let is_area = (area.len() == 2 || *area == "eusc") && is_lower_case(area);
    let has_words = !words.is_empty() && words.iter().all(|word| is_lower_case(word));
    is_area && has_words && number.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_lower_case(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_sts_names_are_sts_hosts() {
        for (host, region) in [
            ("sts.amazonaws.com", "us-east-1"),
            ("sts.eu-west-1.amazonaws.com", "eu-west-1"),
            ("sts-fips.us-east-2.api.aws", "us-east-2"),
            ("sts.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
            ("sts.cn-north-1.amazonaws.com.cn", "cn-north-1"),
            ("sts.eusc-de-east-1.amazonaws.eu", "eusc-de-east-1"),
            ("sts.us-isob-east-1.sc2s.sgov.gov", "us-isob-east-1"),
        ] {
            assert_eq!(StsHost::parse(host).unwrap().region.as_str(), region);
        }
        for host in [
            "",
            "sts.amazonaws.com.cn",
            "sts.amazonaws.com.example",
            "sts.s3.amazonaws.com",
            "sts.s3-us-west-2.amazonaws.com",
            "sts.compute-1.amazonaws.com",
            "sts.eu--1.amazonaws.com",
            "sts.eu-west-1.amazonaws.com.cn",
            "sts.cn-north-1.amazonaws.com",
            "sts.eu-west-1.amazonaws.com:443",
            "sts.eu-west-1.amazonaws.com.",
            "sts.eu-west-1.amazonaws.com@example",
            "sts.EU-west-1.amazonaws.com",
            "vpce-1.sts.eu-west-1.vpce.amazonaws.com",
        ] {
            assert_eq!(StsHost::parse(host), None, "{host}");
        }
    }
}
