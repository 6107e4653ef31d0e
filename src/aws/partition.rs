//! AWS's partitions, and the domains that their services live under.

use crate::base::names::{Endpoint, Region};

#[derive(Debug, PartialEq, Eq)]
pub struct Partition {
    pub name: &'static str,
    region_prefix: &'static str,
    pub domain: &'static str,
    pub dual_stack_domain: &'static str,
}

const fn partition(
    name: &'static str,
    region_prefix: &'static str,
    domain: &'static str,
    dual_stack_domain: &'static str,
) -> Partition {
    Partition {
        name,
        region_prefix,
        domain,
        dual_stack_domain,
    }
}

const COMMERCIAL: Partition = partition("aws", "", "amazonaws.com", "api.aws");

const OTHERS: [Partition; 7] = [
    partition(
        "aws-cn",
        "cn-",
        "amazonaws.com.cn",
        "api.amazonwebservices.com.cn",
    ),
    partition("aws-us-gov", "us-gov-", "amazonaws.com", "api.aws"),
    partition(
        "aws-eusc",
        "eusc-",
        "amazonaws.eu",
        "api.amazonwebservices.eu",
    ),
    partition("aws-iso", "us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    partition("aws-iso-b", "us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    partition(
        "aws-iso-e",
        "eu-isoe-",
        "cloud.adc-e.uk",
        "api.cloud-aws.adc-e.uk",
    ),
    partition(
        "aws-iso-f",
        "us-isof-",
        "csp.hci.ic.gov",
        "api.aws.hci.ic.gov",
    ),
];

impl Partition {
    /// An unknown region is taken as commercial, so that new ones work.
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
    /// The name must be exact: no port, user, capital or final dot.
    pub fn parse(host: &str) -> Option<Self> {
        let region = match host.splitn(3, '.').collect::<Vec<&str>>()[..] {
            ["sts", "amazonaws", "com"] => Region::us_east_1(),
            ["sts" | "sts-fips", region, domain] if is_region_shaped(region) => {
                let region: Region = region.parse().ok()?;
                let partition = Partition::of(&region);
                [partition.domain, partition.dual_stack_domain]
                    .contains(&domain)
                    .then_some(region)?
            }
            _ => return None,
        };
        Some(Self {
            endpoint: Endpoint::https(host),
            region,
        })
    }
}

/// Stricter than [`Region`], because customers own other names under these domains: `sts.s3-us-west-2.amazonaws.com`
/// is a bucket.
fn is_region_shaped(label: &str) -> bool {
    let is_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    match label.split('-').collect::<Vec<&str>>()[..] {
        [area, ref words @ .., number] if !words.is_empty() => {
            (area.len() == 2 || area == "eusc")
                && words.iter().chain([&area]).all(is_word)
                && number.bytes().all(|byte| byte.is_ascii_digit())
        }
        _ => false,
    }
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
