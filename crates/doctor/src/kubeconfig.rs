//! Where kubectl, following a context, would fare differently from doctor.

use ekstoken_base::error::Kind;
use ekstoken_base::http::{Roots, Server};
use ekstoken_kubeconfig::{Context, host_of, region_of_endpoint};

use crate::check::{Cause, CheckResult};
use ekstoken_helm::api::{ClusterClient, Dialer};

pub const REWRITE_CONTEXT: &str = "Write the context again with `ekstoken kubeconfig add`";

/// Returns the context's server if it is usable, and at least one result. If that server is a
/// tunnel to the cluster, it takes the place of the one in `from_eks`.
pub fn check(
    context: &Context,
    from_eks: Option<&mut Server>,
    dialer: Dialer,
) -> (Option<Server>, Vec<CheckResult>) {
    let server = match context.server() {
        Ok(server) => server,
        Err(error) => return (None, vec![error.into()]),
    };
    let client = match dialer.client(&server) {
        Ok(client) => client,
        Err(error) => return (None, vec![error.into()]),
    };

    let standing = match &from_eks {
        Some(from_eks) if from_eks.url == server.url => "the cluster's own endpoint",
        Some(_) => "a tunnel to the cluster",
        None => "which EKS has not confirmed",
    };
    let mut results = Vec::new();
    if let Some(from_eks) = from_eks {
        match route_to_cluster(&server, from_eks, dialer) {
            Ok(route) => {
                *from_eks = route;
                results.extend(check_authority(&server, from_eks, &client));
            }
            Err(mismatch) => results.push(mismatch),
        }
    }
    results.extend(check_settings(context, &server));
    if results.is_empty() {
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
    if let Some(refusal) = context.refusal() {
        warnings.push(refusal.into());
    }
    if matches!(server.roots, Roots::Unverified) {
        let remark = Cause::UnverifiedTls
            .remarks("insecure-skip-tls-verify hands tokens to whoever answers at that address");
        warnings.push(remark.with_note(
            "the cluster's certificate authority can take its place, with tls-server-name behind \
             a port forward",
        ));
    }
    if let Some(setting) = context.other_identity {
        let detail = format!(
            "the user's `{setting}` makes kubectl act as someone else; doctor checks the exec entry"
        );
        warnings.push(Cause::UnsupportedSetting.warns(detail, CONFIRM));
    }
    warnings
}

/// The way that the context takes, with the cluster's own authority to vouch for what answers
/// there. The error is the failed check, if that is not the cluster.
fn route_to_cluster(
    configured: &Server,
    from_eks: &Server,
    dialer: Dialer,
) -> Result<Server, CheckResult> {
    let answers = |server: &Server| dialer.client(server).is_ok_and(|it| it.reach().is_ok());
    let route = Server {
        roots: from_eks.roots.clone(),
        ..configured.clone()
    };
    if configured.url == from_eks.url || answers(&route) {
        return Ok(route);
    }
    let host = host_of(from_eks.url.as_str()).unwrap_or_default();
    let named = Server {
        tls_server_name: Some(host.clone()),
        ..route
    };
    if !answers(&named) {
        return Err(endpoint_mismatch(configured, from_eks));
    }
    if matches!(configured.roots, Roots::Unverified) {
        return Ok(named);
    }
    Err(Cause::WrongCertificate.fails(
        format!("its server is a tunnel to the cluster, whose certificate is for {host}"),
        format!("Set the cluster's tls-server-name to {host}"),
    ))
}

fn endpoint_mismatch(configured: &Server, from_eks: &Server) -> CheckResult {
    let detail = format!(
        "its server is {}, but EKS says that the cluster is at {}",
        configured.url, from_eks.url
    );
    let result = if region_of_endpoint(configured.url.as_str()).is_some() {
        Cause::EndpointMismatch
            .fails(detail, REWRITE_CONTEXT)
            .with_note("the cluster was created again, or the context is for another one")
    } else {
        Cause::EndpointMismatch.fails(
            detail,
            "If that is a tunnel, start it. To drop that address, write the context again with \
             `ekstoken kubeconfig add --force`",
        )
    };
    result.with_note("doctor goes on with the cluster's own endpoint")
}

/// A bundle that lacks one of EKS's may still hold the right one, so only a handshake can tell.
fn check_authority(
    configured: &Server,
    from_eks: &Server,
    client: &ClusterClient,
) -> Option<CheckResult> {
    let (own, listed) = (
        configured.roots.certificates(),
        from_eks.roots.certificates(),
    );
    if listed.iter().all(|certificate| own.contains(certificate)) {
        return None;
    }
    match client.reach() {
        Err(error) if error.is_certificate_fault => Some(Cause::WrongCertificate.fails(
            format!(
                "its certificate authority does not vouch for the server: {}",
                error.cause
            ),
            REWRITE_CONTEXT,
        )),
        Err(error) if error.kind == Kind::Input => Some(error.into()),
        Ok(()) if listed.len() > 1 && !own.is_empty() => Some(Cause::OutgoingAuthority.warns(
            "EKS lists a certificate authority that the context lacks, so it will fail once the \
             cluster changes to that",
            REWRITE_CONTEXT,
        )),
        // The endpoint check reports a server that cannot be reached.
        Ok(()) | Err(_) => None,
    }
}
