//! The route to a host: which proxy, if any, and which addresses.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use ureq::Proxy;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::error::{Kind, Result};
use crate::os::env::Environment;
use crate::os::static_glibc;

/// The proxy for each scheme, and the hosts that are reached directly.
#[derive(Clone, Default, Hash)]
pub struct Proxies {
    https: Option<ProxySetting>,
    http: Option<ProxySetting>,
    /// The rules of `NO_PROXY`, separated by commas.
    no_proxy: String,
}

/// A proxy's URL, not yet checked. Has no `Debug`: the URL may hold a password.
#[derive(Clone, Hash)]
struct ProxySetting {
    named_by: &'static str,
    url: String,
}

impl Proxies {
    /// Reads the proxy variables. Lower-case names win, as in the AWS CLI.
    pub fn from_env(env: &Environment) -> Self {
        let (_, no_proxy) = env.first(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
        Self {
            https: ProxySetting::from_env(env, ["https_proxy", "HTTPS_PROXY"]),
            http: ProxySetting::from_env(env, ["http_proxy", "HTTP_PROXY"]),
            no_proxy: no_proxy.to_owned(),
        }
    }

    /// The proxy that a kubeconfig gives for its cluster.
    pub fn of_cluster(url: &str) -> Self {
        Self {
            https: Some(ProxySetting {
                named_by: "the cluster's proxy-url",
                url: url.to_owned(),
            }),
            ..Self::default()
        }
    }

    /// A hash of the settings, by which two processes can tell that theirs are the same.
    pub fn fingerprint(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish().to_string()
    }

    /// The proxy for `uri` and the setting that names it, or `None` for a direct connection.
    pub fn for_uri(&self, uri: &Uri) -> Result<Option<(&'static str, Proxy)>> {
        let setting = if is_https(uri) {
            &self.https
        } else {
            &self.http
        };
        let Some(setting) = setting else {
            return Ok(None);
        };
        if self.no_proxy.split(',').any(|rule| exempts(rule, uri)) {
            return Ok(None);
        }
        Ok(Some((setting.named_by, setting.proxy()?)))
    }
}

impl ProxySetting {
    fn from_env(env: &Environment, variables: [&'static str; 2]) -> Option<Self> {
        let (named_by, url) = env.first(&variables)?;
        Some(Self {
            named_by,
            url: url.trim().to_owned(),
        })
    }

    fn proxy(&self) -> Result<Proxy> {
        let is_socks = self.url.to_ascii_lowercase().starts_with("socks");
        match Proxy::new(&self.url) {
            Ok(proxy) if !is_socks => Ok(proxy),
            _ => Err(Kind::Input.error(
                format!("{} is not an HTTP proxy's URL", self.named_by),
                "Write it as http://HOST:PORT",
            )),
        }
    }
}

pub(super) fn is_https(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

/// Whether a rule of `NO_PROXY` covers `uri`. A rule is `*`, a network, or an address or a domain
/// with an optional port. A domain includes its subdomains.
fn exempts(rule: &str, uri: &Uri) -> bool {
    let rule = rule.trim().to_ascii_lowercase();
    if rule == "*" {
        return true;
    }
    let host = uri.host().unwrap_or_default();
    let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
    if let Ok(network) = rule.parse::<IpNet>() {
        return host
            .parse()
            .is_ok_and(|address: IpAddr| network.contains(&address));
    }
    let domain = rule.trim_start_matches(['*', '.']);
    if domain.is_empty() {
        return false;
    }
    let default_port = if is_https(uri) { 443 } else { 80 };
    let port = uri.port_u16().unwrap_or(default_port);
    is_in_domain(&host, domain) || is_in_domain(&format!("{host}:{port}"), domain)
}

fn is_in_domain(host: &str, domain: &str) -> bool {
    match host.strip_suffix(domain) {
        Some(subdomain) => subdomain.is_empty() || subdomain.ends_with('.'),
        None => false,
    }
}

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
    fn no_proxy_rules() {
        let sts = "https://sts.eu-west-1.amazonaws.com/";
        for (rule, url, expected) in [
            ("*", sts, true),
            (" .amazonaws.com", sts, true),
            ("*.AmazonAWS.com", sts, true),
            ("amazonaws.com:443", sts, true),
            ("amazonaws.com:80", sts, false),
            ("aws.com", sts, false),
            ("", sts, false),
            ("10.0.0.0/8", "https://10.2.3.4", true),
            ("10.0.0.0/16", "https://10.2.3.4", false),
            ("10.9.9.9/8", "https://10.2.3.4", true),
            ("10.2.3.4/33", "https://10.2.3.4", false),
            ("0.0.0.0/0", sts, false),
            ("0.0.0.0/0", "http://[::1]", false),
            ("FD00::/8", "http://[fd00:ec2::254]", true),
            ("::1", "http://[::1]:80", true),
        ] {
            assert_eq!(
                exempts(rule, &url.parse().unwrap()),
                expected,
                "{rule} for {url}"
            );
        }
    }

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
