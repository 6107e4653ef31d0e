//! Finding a host's addresses.

use std::net::{IpAddr, SocketAddr};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::os::static_glibc;

/// ureq's resolver starts a thread for each request. This one spares that for a host that is an IP
/// address already, as the instance's and the container's services are.
#[derive(Debug)]
pub struct HostResolver;

impl Resolver for HostResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let Some(address) = literal_address(uri) else {
            static_glibc::use_built_in_name_services();
            return DefaultResolver::default().resolve(uri, config, timeout);
        };
        let mut addresses = self.empty();
        addresses.push(address);
        Ok(addresses)
    }
}

fn literal_address(uri: &Uri) -> Option<SocketAddr> {
    let host = uri.host()?.trim_matches(['[', ']']);
    let Ok(ip) = host.parse::<IpAddr>() else {
        return None;
    };
    let port = match (uri.port_u16(), uri.scheme_str()) {
        (Some(port), _) => port,
        (None, Some("http")) => 80,
        (None, Some("https")) => 443,
        (None, _) => return None,
    };
    Some(SocketAddr::new(ip, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_ip_address_skips_the_lookup() {
        for (uri, expected) in [
            ("http://192.0.2.1/a", Some("192.0.2.1:80")),
            ("https://[2001:db8::1]/", Some("[2001:db8::1]:443")),
            ("http://user:word@127.0.0.1:8080", Some("127.0.0.1:8080")),
            ("https://192.0.2.1.example/", None),
        ] {
            let address = literal_address(&uri.parse().unwrap());
            assert_eq!(address, expected.map(|text| text.parse().unwrap()), "{uri}");
        }
    }
}
