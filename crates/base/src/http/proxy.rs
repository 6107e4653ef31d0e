//! The route to a host: which proxy, if any, and which addresses.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use ipnet::IpNet;
use ureq::Proxy;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::error::{Kind, Result};
use crate::os::env::Environment;
use crate::os::static_glibc;

/// The hosts to which Go sends nothing through a proxy that a variable names.
/// <https://pkg.go.dev/net/http#ProxyFromEnvironment>
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

/// The address of a proxy to a cluster.
#[derive(Clone)]
pub struct ProxyUrl(String);

impl ProxyUrl {
    /// The whole URL, which may hold a password.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl FromStr for ProxyUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match url::Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https" | "socks5") => {
                Ok(Self(text.to_owned()))
            }
            _ => Err("a proxy is an http://, https:// or socks5:// URL".to_owned()),
        }
    }
}

impl fmt::Debug for ProxyUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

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
    destination: Destination,
}

/// What is behind a proxy. Kubernetes clients speak SOCKS, and the AWS CLI does not.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
enum Destination {
    Aws,
    Cluster,
}

impl Proxies {
    /// Reads the proxy variables. Lower-case names win, as in the AWS CLI.
    pub fn from_env(env: &Environment) -> Self {
        let (_, no_proxy) = env.first(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
        Self {
            https: ProxySetting::from_env(env, ["https_proxy", "HTTPS_PROXY"], Destination::Aws),
            http: ProxySetting::from_env(env, ["http_proxy", "HTTP_PROXY"], Destination::Aws),
            no_proxy: no_proxy.to_owned(),
        }
    }

    /// The proxy that a Kubernetes client takes: the cluster's own, or else that of the variables
    /// as Go reads them, where upper-case names win.
    pub fn of_cluster(own: Option<&ProxyUrl>, env: &Environment) -> Self {
        if let Some(url) = own {
            let setting = ProxySetting {
                named_by: "the cluster's proxy-url",
                url: url.expose().to_owned(),
                destination: Destination::Cluster,
            };
            return Self {
                https: Some(setting),
                ..Self::default()
            };
        }
        let (_, no_proxy) = env.first(&["NO_PROXY", "no_proxy"]).unwrap_or_default();
        let variables = ["HTTPS_PROXY", "https_proxy"];
        Self {
            https: ProxySetting::from_env(env, variables, Destination::Cluster),
            http: None,
            no_proxy: format!("{LOOPBACK},{no_proxy}"),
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
    fn from_env(
        env: &Environment,
        variables: [&'static str; 2],
        destination: Destination,
    ) -> Option<Self> {
        let (named_by, url) = env.first(&variables)?;
        Some(Self {
            named_by,
            url: url.trim().to_owned(),
            destination,
        })
    }

    fn proxy(&self) -> Result<Proxy> {
        let is_socks = self.url.to_ascii_lowercase().starts_with("socks");
        // Go has a SOCKS proxy look the host up, which matters for a private name. ureq does so
        // only for `socks5h`.
        let url = self.url.replacen("socks5://", "socks5h://", 1);
        match Proxy::new(&url) {
            Ok(proxy) if !is_socks || self.destination == Destination::Cluster => Ok(proxy),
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
    fn a_cluster_is_reached_as_go_reaches_it() {
        let env = Environment::from_iter([
            ("HTTPS_PROXY", "socks5://upper:1"),
            ("https_proxy", "http://lower:1"),
        ]);
        let own: ProxyUrl = "http://own:1".parse().unwrap();
        for (own, url, expected) in [
            (None, "https://k8s.example", Some("upper")),
            (None, "https://127.0.0.1:8443", None),
            (None, "https://localhost:8443", None),
            (Some(&own), "https://localhost:8443", Some("own")),
        ] {
            let chosen = Proxies::of_cluster(own, &env).for_uri(&url.parse().unwrap());
            let proxy = chosen.unwrap().map(|(_, proxy)| proxy);
            assert_eq!(proxy.as_ref().map(Proxy::host), expected, "{url}");
            assert!(proxy.is_none_or(|proxy| !proxy.resolve_target()));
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
