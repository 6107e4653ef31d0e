//! AWS's partitions, and the domains that their services live under.

use crate::names::Region;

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
    Partition { name, region_prefix, domain, dual_stack_domain }
}

const COMMERCIAL: Partition = partition("aws", "", "amazonaws.com", "api.aws");

const OTHERS: [Partition; 7] = [
    partition("aws-cn", "cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    partition("aws-us-gov", "us-gov-", "amazonaws.com", "api.aws"),
    partition("aws-eusc", "eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    partition("aws-iso", "us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    partition("aws-iso-b", "us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    partition("aws-iso-e", "eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    partition("aws-iso-f", "us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
];

impl Partition {
    /// An unknown region is taken as commercial, so that new ones work.
    pub fn of(region: &Region) -> &'static Self {
        OTHERS.iter().find(|partition| region.as_str().starts_with(partition.region_prefix)).unwrap_or(&COMMERCIAL)
    }
}
