//! The role that ECS or EKS Pod Identity gives a container.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::http::{self, Client};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::files::{self, MIB};
use ekstoken_base::os::static_glibc;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::link_local::{self, Transport};
use crate::aws::AwsClient;
use crate::aws::call::Call;
use crate::aws::credentials::Credentials;

pub const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
pub const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";

const ECS_AGENT: Ipv4Addr = Ipv4Addr::new(169, 254, 170, 2);
const POD_IDENTITY_AGENT: Ipv4Addr = Ipv4Addr::new(169, 254, 170, 23);
const POD_IDENTITY_AGENT_V6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23);

const ATTEMPTS: u32 = 3;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);
const REMEDY: &str =
    "Check the task's role or the Pod Identity association, and the AWS_CONTAINER_* variables";

const CALL: Call = Call {
    action: "the request for the container's credentials",
    secrets: &[],
    if_denied: REMEDY,
};

pub fn credentials(aws: &AwsClient) -> Result<Credentials> {
    let env = aws.settings().env;
    let agent = Agent {
        url: endpoint(env)?,
        token: authorization_token(env)?.trim().into(),
        client: link_local::client(aws.http(), ATTEMPTS, ATTEMPT_TIMEOUT),
    };
    let sender = agent.clone();
    let transport = Transport::new(move |_request| sender.ask());
    let provider = EcsCredentialsProvider::builder().configure(&transport.config());
    match transport.credentials(&provider.build(), &CALL) {
        Some(outcome) => outcome,
        // aws-config refuses a host name, and a token that ends in a line break.
        None => link_local::read_irregular_reply(&agent.ask()?, &CALL),
    }
}

/// The container's credential endpoint.
#[derive(Clone)]
struct Agent {
    url: Url,
    token: SecretString,
    client: Client,
}

impl Agent {
    fn ask(&self) -> Result<String> {
        let token = self.token.expose_secret();
        let mut headers = vec![("accept", "application/json")];
        if !token.is_empty() {
            headers.push(("authorization", token));
        }
        let request = http::request(self.url.as_str(), &headers, None).map_err(|_| {
            let cause =
                "the container's authorization token or URI has characters that HTTP forbids";
            Kind::Input.error(cause, "Check the AWS_CONTAINER_* variables")
        })?;
        let call = Call {
            secrets: &[token],
            ..CALL
        };
        // A call's usual remedies are about keys, regions and proxies, which play no part here.
        call.send(&self.client, &request)
            .map_err(|error| error.kind.error(error.cause, REMEDY))
    }
}

/// Where to ask. Plain http must stay on this machine, because the request carries a token.
fn endpoint(env: &Environment) -> Result<Url> {
    let (variable, text) = match env.get(RELATIVE_URI) {
        Some(path) => {
            let path = path.strip_prefix('/').unwrap_or(path);
            (RELATIVE_URI, format!("http://{ECS_AGENT}/{path}"))
        }
        None => (FULL_URI, env.get(FULL_URI).unwrap_or_default().to_owned()),
    };
    match Url::parse(&text) {
        Ok(url) if url.scheme() == "https" => Ok(url),
        Ok(url) if url.scheme() == "http" && is_local(&url) => Ok(url),
        _ => Err(Kind::Input.error(
            format!("{variable} is neither an https URL nor a local http one"),
            "Use https, a loopback address, or the address of the ECS or Pod Identity agent",
        )),
    }
}

/// Whether every address of the URL's host is loopback or an agent's.
fn is_local(url: &Url) -> bool {
    static_glibc::use_built_in_name_services();
    let addresses = url.socket_addrs(|| None).unwrap_or_default();
    let agents: [IpAddr; 3] = [
        ECS_AGENT.into(),
        POD_IDENTITY_AGENT.into(),
        POD_IDENTITY_AGENT_V6.into(),
    ];
    let mut ips = addresses.iter().map(|address| address.ip());
    !addresses.is_empty() && ips.all(|ip| ip.is_loopback() || agents.contains(&ip))
}

/// The token that the endpoint wants, which is empty if it wants none.
fn authorization_token(env: &Environment) -> Result<String> {
    if let Some(path) = env.path(TOKEN_FILE) {
        return files::read_named(&path, MIB, TOKEN_FILE);
    }
    let token = env.get("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    Ok(token.unwrap_or_default().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only addresses are given, so that nothing is looked up or sent.
    fn host_for(variable: &str, value: &str) -> Option<String> {
        let url = endpoint(&Environment::from_iter([(variable, value)])).ok()?;
        url.host_str().map(str::to_owned)
    }

    #[test]
    fn plain_http_stays_on_this_machine() {
        for (uri, is_allowed) in [
            ("http://127.0.0.2:80/a", true),
            ("http://[::1]/a", true),
            ("http://169.254.170.23/v1/credentials", true),
            ("http://[fd00:ec2::23]/v1/credentials", true),
            ("https://192.0.2.1/a", true),
            ("http://192.0.2.1/a", false),
            ("http://127.0.0.1@192.0.2.1/a", false),
            ("ftp://127.0.0.1/a", false),
            ("/a", false),
        ] {
            assert_eq!(host_for(FULL_URI, uri).is_some(), is_allowed, "{uri}");
        }
        for path in ["/v2/a?b", "v2", "@192.0.2.1/", "//192.0.2.1/", "3/a"] {
            assert_eq!(host_for(RELATIVE_URI, path).unwrap(), "169.254.170.2");
        }
    }
}
