//! Telling an address that EKS gave from one that the user chose.

use ekstoken_base::names::Region;
use ekstoken_base::partition::Partition;
use url::Url;

/// The region of an address that is one of EKS's own. With a port of its own, it is a tunnel's.
pub fn region_of_endpoint(address: &str) -> Option<Region> {
    let url = Url::parse(address).ok()?;
    if url.port().is_some() {
        return None;
    }
    region_of_host(url.host_str()?)
}

/// The region in a host that ends in `REGION.eks.DOMAIN` or `REGION.DUAL_STACK_DOMAIN`.
pub fn region_of_host(host: &str) -> Option<Region> {
    let host = host.to_ascii_lowercase();
    let mut rest = host.trim_end_matches('.');
    while let Some((label, domain)) = rest.split_once('.') {
        if let Ok(region) = label.parse::<Region>() {
            let partition = Partition::of(&region);
            if domain == partition.dual_stack_domain
                || domain.strip_prefix("eks.") == Some(partition.domain)
            {
                return Some(region);
            }
        }
        rest = domain;
    }
    None
}

pub fn host_of(address: &str) -> Option<String> {
    Some(Url::parse(address).ok()?.host_str()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_names_its_region() {
        for (url, region) in [
            (
                "https://0a1b.gr7.eu-west-1.eks.amazonaws.com",
                Some("eu-west-1"),
            ),
            (
                "https://0a1b.yl4.cn-north-1.eks.amazonaws.com.cn",
                Some("cn-north-1"),
            ),
            (
                "https://0a1b.eks-cluster.us-east-2.api.aws",
                Some("us-east-2"),
            ),
            (
                "https://0A1B.eks-cluster.cn-northwest-1.api.amazonwebservices.com.cn:443",
                Some("cn-northwest-1"),
            ),
            (
                "https://0a1b.eks-cluster.eusc-de-east-1.api.amazonwebservices.eu",
                Some("eusc-de-east-1"),
            ),
            (
                "https://0a1b.gr7.us-iso-east-1.eks.c2s.ic.gov",
                Some("us-iso-east-1"),
            ),
            ("https://k8s.team.api.aws.example.com", None),
            ("https://127.0.0.1:6443", None),
        ] {
            assert_eq!(
                region_of_endpoint(url).as_ref().map(Region::as_str),
                region,
                "{url}"
            );
        }
    }
}
