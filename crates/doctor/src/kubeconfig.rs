//! Where kubectl, following a context, would fare differently from doctor.

use ekstoken_base::error::Kind;
use ekstoken_base::http::{Client, Roots, Server};
use ekstoken_kubeconfig::Context;

use crate::api::ClusterClient;
use crate::check::{Cause, CheckResult};

pub const REWRITE_CONTEXT: &str = "Write the context again with `ekstoken kubeconfig add`";

/// Returns the context's server if it is usable, and at least one result.
pub fn check(
    context: &Context,
    from_eks: Option<&Server>,
    http: &Client,
) -> (Option<Server>, Vec<CheckResult>) {
    let server = match context.server() {
        Ok(server) => server,
        Err(error) => return (None, vec![error.into()]),
    };
    let client = match ClusterClient::new(&server, http) {
        Ok(client) => client,
        Err(error) => return (None, vec![error.into()]),
    };

    let mut results = Vec::new();
    if let Some(from_eks) = from_eks {
        if server.url != from_eks.url {
            results.push(endpoint_mismatch(context, &server, from_eks));
        } else if !has_same_authority(&server, from_eks) && unsupported_route(context).is_none() {
            results.extend(try_authority(&client));
        }
    }
    results.extend(check_settings(context, &server));
    if results.is_empty() {
        let standing = match from_eks {
            Some(_) => "the cluster's own endpoint",
            None => "which EKS has not confirmed",
        };
        results.push(CheckResult::ok(format!(
            "its server is {}, {standing}",
            server.url
        )));
    }
    (Some(server), results)
}

fn check_settings(context: &Context, server: &Server) -> Vec<CheckResult> {
    const CONFIRM: &str = "Confirm with `kubectl auth whoami`";
    let mut warnings = Vec::new();
    if matches!(server.roots, Roots::Unverified) {
        warnings.push(Cause::UnverifiedTls.warns(
            "insecure-skip-tls-verify hands tokens to whoever answers at that address",
            REWRITE_CONTEXT,
        ));
    }
    if let Some(setting) = unsupported_route(context) {
        let detail = format!("doctor cannot honour the context's {setting}");
        warnings.push(Cause::UnsupportedSetting.warns(detail, CONFIRM));
    }
    if let Some(setting) = context.other_identity {
        let detail = format!(
            "the user's `{setting}` makes kubectl act as someone else; doctor checks the exec entry"
        );
        warnings.push(Cause::UnsupportedSetting.warns(detail, CONFIRM));
    }
    warnings
}

fn endpoint_mismatch(context: &Context, configured: &Server, from_eks: &Server) -> CheckResult {
    let detail = format!(
        "its server is {}, but EKS says that the cluster is at {}",
        configured.url, from_eks.url
    );
    let result = match context.tls_server_name() {
        Some(name) if is_host_of(name, from_eks) => Cause::EndpointMismatch.warns(
            detail,
            "None is needed if that server is a tunnel to the cluster",
        ),
        _ => Cause::EndpointMismatch
            .fails(detail, REWRITE_CONTEXT)
            .with_note("the cluster was created again, or the context is for another one"),
    };
    result.with_note("doctor goes on with the cluster's own endpoint")
}

fn has_same_authority(one: &Server, other: &Server) -> bool {
    match (&one.roots, &other.roots) {
        (Roots::Pem { text: one, .. }, Roots::Pem { text: other, .. }) => one == other,
        _ => false,
    }
}

/// Two different bundles may both hold the right authority, so only a handshake can tell.
fn try_authority(client: &ClusterClient) -> Option<CheckResult> {
    match client.reach() {
        Err(error) if error.is_certificate_fault => Some(Cause::WrongCertificate.fails(
            format!(
                "its certificate authority does not vouch for the server: {}",
                error.cause
            ),
            REWRITE_CONTEXT,
        )),
        Err(error) if error.kind == Kind::Input => Some(error.into()),
        // The endpoint check reports a server that cannot be reached.
        Ok(()) | Err(_) => None,
    }
}

fn is_host_of(name: &str, server: &Server) -> bool {
    let Ok(url) = url::Url::parse(server.url.as_str()) else {
        return false;
    };
    url.host_str()
        .is_some_and(|host| host.eq_ignore_ascii_case(name))
}

/// A setting that changes how kubectl connects, and that ekstoken's client lacks.
pub fn unsupported_route(context: &Context) -> Option<&'static str> {
    let Ok(server) = context.server() else {
        return None;
    };
    if let Some(proxy) = &server.proxy_url
        && proxy.to_ascii_lowercase().starts_with("socks")
    {
        return Some("SOCKS proxy-url");
    }
    match context.tls_server_name() {
        Some(name) if !is_host_of(name, &server) => Some("tls-server-name"),
        _ => None,
    }
}
