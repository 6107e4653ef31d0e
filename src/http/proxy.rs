//! Which proxy, if any, a URL is reached through.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

use crate::base::error::{Kind, Result};
use crate::os::env::Environment;

/// Has no `Debug`: a proxy's URL may hold a password.
#[derive(Clone, Default)]
pub struct Proxies {
    https: Option<(&'static str, String)>,
    http: Option<(&'static str, String)>,
    exempt: String,
}

impl Proxies {
    /// Lower-case names win, as in the AWS CLI.
    pub fn from_env(env: &Environment) -> Self {
        let read = |names: [&'static str; 2]| {
            env.first(&names)
                .map(|(name, url)| (name, url.trim().to_owned()))
        };
        Self {
            https: read(["https_proxy", "HTTPS_PROXY"]),
            http: read(["http_proxy", "HTTP_PROXY"]),
            exempt: read(["no_proxy", "NO_PROXY"]).unwrap_or_default().1,
        }
    }

    pub fn of_cluster(url: &str) -> Self {
        Self {
            https: Some(("the cluster's proxy-url", url.to_owned())),
            ..Self::default()
        }
    }

    /// The proxy, and the setting that names it.
    pub fn for_uri(&self, uri: &Uri) -> Result<Option<(&'static str, Proxy)>> {
        let chosen = if uri.scheme_str() == Some("https") {
            &self.https
        } else {
            &self.http
        };
        let Some((name, url)) = chosen
            .as_ref()
            .filter(|_| !self.exempt.split(',').any(|rule| exempts(rule, uri)))
        else {
            return Ok(None);
        };
        let proxy = Proxy::new(url)
            .ok()
            .filter(|_| !url.to_ascii_lowercase().starts_with("socks"));
        let proxy = proxy.ok_or_else(|| {
            Kind::Input.error(
                format!("{name} is not an HTTP proxy's URL"),
                "Write it as http://HOST:PORT",
            )
        })?;
        Ok(Some((name, proxy)))
    }
}

/// A rule is `*`, a domain with its subdomains, either with a port, an address, or a network.
fn exempts(rule: &str, uri: &Uri) -> bool {
    let rule = rule.trim().to_ascii_lowercase();
    let host = uri
        .host()
        .unwrap_or_default()
        .trim_matches(['[', ']'])
        .to_ascii_lowercase();
    if let Some((network, bits)) = rule.split_once('/') {
        let same_start = |a: u128, b: u128, width: u32| {
            bits.parse().is_ok_and(|bits: u32| {
                (a ^ b).leading_zeros() >= (128 - width).saturating_add(bits)
            })
        };
        return match (network.parse(), host.parse()) {
            (Ok(IpAddr::V4(a)), Ok(IpAddr::V4(b))) => {
                same_start(a.to_bits().into(), b.to_bits().into(), 32)
            }
            (Ok(IpAddr::V6(a)), Ok(IpAddr::V6(b))) => same_start(a.to_bits(), b.to_bits(), 128),
            _ => false,
        };
    }
    let domain = rule.trim_start_matches(['*', '.']);
    let port = uri
        .port_u16()
        .unwrap_or(if uri.scheme_str() == Some("https") {
            443
        } else {
            80
        });
    let is_within = |name: &str| {
        name.strip_suffix(domain)
            .is_some_and(|start| start.is_empty() || start.ends_with('.'))
    };
    rule == "*"
        || (!domain.is_empty() && (is_within(&host) || is_within(&format!("{host}:{port}"))))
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
            ("::1", "http://[::1]:80", true),
        ] {
            assert_eq!(
                exempts(rule, &url.parse().unwrap()),
                expected,
                "{rule} for {url}"
            );
        }
    }
}
