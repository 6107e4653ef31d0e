//! Which server a token may go to, and whether it can be reached. These checks send no token.

use super::cluster::Found;
use super::outcome::{Cause, Check, Outcome};
use super::report::Report;
use crate::aws::eks::{Cluster, VpcConfig};
use crate::base::error::{Error, Kind, Result};
use crate::http::Client;
use crate::http::Roots;
use crate::kube::api::{self, ClusterClient, Server};
use crate::kube::config::Context;

const REWRITE: &str = "Write the context again with `ekstoken kubeconfig add`";

/// The server is the one that EKS names. A context's is used only where EKS could not be asked.
pub fn check(
    found: Option<&Found>,
    context: Option<&Context>,
    client: &Client,
    report: &mut Report,
) -> Option<ClusterClient> {
    let Some(Found { described, .. }) = found else {
        let needed = if context.is_some() {
            "a ready cluster"
        } else {
            "a ready cluster from EKS, or --context"
        };
        report.add(Check::Endpoint, Outcome::blocked(format!("needs {needed}")));
        return None;
    };
    let own = described.as_ref().map(own_server).transpose();
    let mut own = own
        .map_err(|error| report.add(Check::Endpoint, error.into()))
        .ok()?;
    let configured =
        context.and_then(|context| check_context(context, own.as_ref(), client, report));
    if let Some((own, configured)) = own.as_mut().zip(configured.as_ref()) {
        own.proxy_url.clone_from(&configured.proxy_url);
    }
    let Some(server) = own.or(configured) else {
        report.add(
            Check::Endpoint,
            Outcome::blocked("needs a usable server in the kubeconfig"),
        );
        return None;
    };

    report.endpoint = Some(server.url.clone());
    let network = described
        .as_ref()
        .and_then(|cluster| cluster.resources_vpc_config.as_ref());
    let api = connect(&server, client);
    let outcome = match &api {
        Ok(_) => reached(&server, network),
        // kubectl takes a route that doctor cannot, so doctor's failure says nothing of kubectl.
        Err(error) if context.and_then(unsupported_route).is_some() => {
            Outcome::blocked(format!("without the context's own route: {}", error.cause))
        }
        Err(error) => unreached(error, described.is_some(), network),
    };
    report.add(Check::Endpoint, outcome);
    api.ok()
}

fn connect(server: &Server, client: &Client) -> Result<ClusterClient> {
    let api = ClusterClient::new(server, client)?;
    api.reach().map(|()| api)
}

fn own_server(cluster: &Cluster) -> Result<Server> {
    let lacking = |what: &str| {
        Kind::Rejected.error(
            format!("EKS gives no {what} for {}", cluster.arn),
            "Try again shortly",
        )
    };
    let url = cluster
        .endpoint
        .as_deref()
        .and_then(|url| url.parse().ok())
        .ok_or_else(|| lacking("endpoint"))?;
    let data = cluster
        .certificate_authority
        .as_ref()
        .and_then(|authority| authority.data.as_deref());
    let data = data.ok_or_else(|| lacking("certificate authority"))?;
    Ok(Server {
        url,
        roots: api::authority(data, "the cluster's certificate authority".to_owned())?,
        proxy_url: None,
    })
}

/// Says where kubectl would fare otherwise than doctor. Gives the context's server, if it is usable.
fn check_context(
    context: &Context,
    own: Option<&Server>,
    client: &Client,
    report: &mut Report,
) -> Option<Server> {
    let server = context
        .server()
        .and_then(|server| ClusterClient::new(&server, client).map(|_| server));
    let server = server
        .map_err(|error| report.add(Check::Kubeconfig, error.into()))
        .ok()?;
    let unsupported = |detail: String| {
        Cause::UnsupportedSetting.warns(detail, "Confirm with `kubectl auth whoami`")
    };
    let is_unverified = matches!(server.roots, Roots::Unverified);
    let problems = [
        own.and_then(|own| disagreement(context, &server, own, client)),
        is_unverified.then(|| {
            Cause::UnverifiedTls
                .warns("insecure-skip-tls-verify hands tokens to whoever answers at that address", REWRITE)
        }),
        unsupported_route(context).map(|setting| unsupported(format!("doctor cannot honour the context's {setting}"))),
        context.other_identity.map(|setting| {
            unsupported(format!(
                "the user's `{setting}` makes kubectl act as someone else; doctor checks the exec entry"
            ))
        }),
    ];
    if problems.iter().all(Option::is_none) {
        let unconfirmed = if own.is_some() {
            "the cluster's own endpoint"
        } else {
            "which EKS has not confirmed"
        };
        report.add(
            Check::Kubeconfig,
            Outcome::ok(format!("its server is {}, {unconfirmed}", server.url)),
        );
    }
    problems
        .into_iter()
        .flatten()
        .for_each(|outcome| report.add(Check::Kubeconfig, outcome));
    Some(server)
}

fn disagreement(
    context: &Context,
    configured: &Server,
    own: &Server,
    client: &Client,
) -> Option<Outcome> {
    if configured.url != own.url {
        let is_tunnel = context
            .tls_server_name()
            .is_some_and(|name| is_host_of(name, own));
        let detail = format!(
            "its server is {}, but EKS says that the cluster is at {}",
            configured.url, own.url
        );
        let outcome = match is_tunnel {
            true => Cause::EndpointMismatch.warns(
                detail,
                "None is needed if that server is a tunnel to the cluster",
            ),
            false => Cause::EndpointMismatch.fails(detail, REWRITE).noting([
                "the cluster was created again, or the context is for another one".to_owned(),
            ]),
        };
        return Some(outcome.noting(["doctor goes on with the cluster's own endpoint".to_owned()]));
    }
    let is_same_authority = matches!(
        (&configured.roots, &own.roots),
        (Roots::Pem { text: ours, .. }, Roots::Pem { text: theirs, .. }) if ours == theirs
    );
    if is_same_authority || unsupported_route(context).is_some() {
        return None;
    }
    // Two different bundles may both hold the right authority, so only a handshake can tell.
    match connect(configured, client).err()? {
        error if error.is_certificate_fault => Some(Cause::WrongCertificate.fails(
            format!(
                "its certificate authority does not vouch for the server: {}",
                error.cause
            ),
            REWRITE,
        )),
        error => (error.kind == Kind::Input).then(|| error.into()),
    }
}

fn is_host_of(name: &str, server: &Server) -> bool {
    url::Url::parse(server.url.as_str()).is_ok_and(|url| {
        url.host_str()
            .is_some_and(|host| host.eq_ignore_ascii_case(name))
    })
}

/// A setting that changes how kubectl connects, and that ekstoken's client lacks.
fn unsupported_route(context: &Context) -> Option<&'static str> {
    let server = context.server().ok()?;
    if server
        .proxy_url
        .as_ref()
        .is_some_and(|url| url.to_ascii_lowercase().starts_with("socks"))
    {
        return Some("SOCKS proxy-url");
    }
    context
        .tls_server_name()
        .filter(|name| !is_host_of(name, &server))
        .map(|_| "tls-server-name")
}

fn is_private(network: Option<&VpcConfig>) -> bool {
    network.is_some_and(|network| network.endpoint_public_access == Some(false))
}

fn reached(server: &Server, network: Option<&VpcConfig>) -> Outcome {
    let certificate = if matches!(server.roots, Roots::Unverified) {
        "was not checked"
    } else {
        "is trusted"
    };
    let note = is_private(network)
        .then(|| "it is private: a runner outside the VPC cannot reach it".to_owned());
    Outcome::ok(format!(
        "{} answers, and its certificate {certificate}",
        server.url
    ))
    .noting(note)
}

fn unreached(error: &Error, is_own: bool, network: Option<&VpcConfig>) -> Outcome {
    let ranges = network
        .and_then(|network| network.public_access_cidrs.as_deref())
        .unwrap_or_default();
    let cause = &error.cause;
    match error.kind {
        _ if error.is_certificate_fault && is_own => Cause::WrongCertificate.fails(
            format!("the cluster's certificate authority does not vouch for what answers there: {cause}"),
            "Exempt this host from any proxy that inspects TLS, as with NO_PROXY",
        ),
        _ if error.is_certificate_fault => Cause::WrongCertificate
            .fails(format!("the context's certificate authority does not vouch for the server: {cause}"), REWRITE),
        Kind::Unreachable if is_private(network) => Cause::PrivateEndpoint.fails(
            format!("the endpoint is private, and this machine {cause}"),
            "Run inside the VPC, or through a VPN or a proxy into it, and allow port 443 in the cluster's security group",
        ),
        Kind::Unreachable if !ranges.is_empty() && !ranges.iter().any(|range| range == "0.0.0.0/0") => {
            Cause::RestrictedEndpoint.fails(
                format!("the endpoint admits only {}, and this machine {cause}", ranges.join(", ")),
                "Connect from one of those ranges, or add this machine's public address to publicAccessCidrs",
            )
        }
        Kind::Unreachable if is_own => Cause::Unreachable.fails(cause, "Check DNS, firewalls and HTTPS_PROXY"),
        Kind::Unreachable => Cause::Unreachable
            .fails(cause, "Check that the cluster still exists, whether its endpoint is private, and HTTPS_PROXY"),
        _ => error.clone().into(),
    }
}
