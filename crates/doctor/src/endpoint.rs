//! Which server a token may go to, and whether it can be reached. These checks send no token.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{Roots, Server};
use ekstoken_base::names::Endpoint;
use ekstoken_broker::Cluster;
use ekstoken_helm::server_at;
use ekstoken_kubeconfig::Context;

use crate::check::{Cause, Check, CheckRecord, CheckResult};
use crate::kubeconfig::{self, REWRITE_CONTEXT};
use crate::target::ResolvedCluster;
use ekstoken_helm::api::{ClusterClient, Dialer};

const EXEMPT_FROM_PROXY: &str =
    "Exempt this host from any proxy that inspects TLS, as with NO_PROXY";

/// What the kubeconfig and endpoint checks learned.
#[derive(Default)]
pub struct CheckedEndpoint {
    /// The server that was tried, if any was.
    pub url: Option<Endpoint>,
    /// A client for that server, if it answered.
    pub client: Option<ClusterClient>,
    pub records: Vec<CheckRecord>,
}

impl CheckedEndpoint {
    fn ending_in(mut self, result: CheckResult) -> Self {
        self.records.push(Check::Endpoint.record(result));
        self
    }
}

/// Tries the server that EKS names. A context's is used if it is a tunnel to that one, or when EKS
/// could not be asked.
pub fn check(
    cluster: Option<&ResolvedCluster>,
    context: Option<&Context>,
    dialer: Dialer,
) -> CheckedEndpoint {
    let mut checked = CheckedEndpoint::default();
    let Some(cluster) = cluster else {
        let detail = match context {
            Some(_) => "needs a ready cluster",
            None => "needs a ready cluster from EKS, or --context",
        };
        return checked.ending_in(CheckResult::blocked(detail));
    };
    let description = cluster.description.as_ref();
    let mut from_eks = match description.map(described_server).transpose() {
        Ok(server) => server,
        Err(error) => return checked.ending_in(error.into()),
    };

    let mut configured = None;
    if let Some(context) = context {
        let (server, results) = kubeconfig::check(context, from_eks.as_mut(), dialer);
        configured = server;
        for result in results {
            checked.records.push(Check::Kubeconfig.record(result));
        }
    }
    if let (Some(from_eks), Some(configured)) = (&mut from_eks, &configured) {
        from_eks.proxy_url.clone_from(&configured.proxy_url);
    }
    let Some(server) = from_eks.or(configured) else {
        return checked.ending_in(CheckResult::blocked(
            "needs a usable server in the kubeconfig",
        ));
    };

    checked.url = Some(server.url.clone());
    let result = match connect(&server, dialer) {
        Ok(client) => {
            checked.client = Some(client);
            reached(&server, description)
        }
        Err(error) if server.proxy_url.is_some() && is_silence(&error) => {
            Cause::Unreachable.fails(error.cause, "Start the proxy that proxy-url names")
        }
        Err(error) => not_reached(error, description),
    };
    checked.ending_in(result)
}

fn is_silence(error: &Error) -> bool {
    error.kind == Kind::Unreachable && !error.is_certificate_fault
}

fn connect(server: &Server, dialer: Dialer) -> Result<ClusterClient> {
    let client = dialer.client(server)?;
    client.reach()?;
    Ok(client)
}

fn described_server(cluster: &Cluster) -> Result<Server> {
    server_at(cluster.address()?)
}

fn reached(server: &Server, description: Option<&Cluster>) -> CheckResult {
    let certificate = match server.roots {
        Roots::Unverified => "was not checked",
        _ => "is trusted",
    };
    let detail = format!("{} answers, and its certificate {certificate}", server.url);
    let result = CheckResult::ok(detail);
    if description.is_some_and(Cluster::is_private) {
        return result.with_note("it is private: a runner outside the VPC cannot reach it");
    }
    result
}

/// Explains a failed connection. `description` is given when the server is the one that EKS names.
fn not_reached(error: Error, description: Option<&Cluster>) -> CheckResult {
    let cause = &error.cause;
    if error.is_certificate_fault {
        return wrong_certificate(cause, description);
    }
    if error.kind != Kind::Unreachable {
        return error.into();
    }
    let Some(cluster) = description else {
        return Cause::Unreachable.fails(
            cause,
            "Check that the cluster still exists, whether its endpoint is private, and HTTPS_PROXY",
        );
    };
    if cluster.is_private() {
        return Cause::PrivateEndpoint.fails(
            format!("the endpoint is private, and this machine {cause}"),
            "Run inside the VPC, or through a VPN or a tunnel into it",
        );
    }
    if let Some(ranges) = cluster.restricted_to() {
        let ranges = ranges.join(", ");
        return Cause::RestrictedEndpoint.fails(
            format!("the endpoint admits only {ranges}, and this machine {cause}"),
            "Connect from one of those ranges, as through your organisation's VPN",
        );
    }
    Cause::Unreachable.fails(cause, "Check DNS, firewalls and HTTPS_PROXY")
}

fn wrong_certificate(cause: &str, description: Option<&Cluster>) -> CheckResult {
    match description {
        Some(_) => Cause::WrongCertificate.fails(
            format!(
                "the cluster's certificate authority does not vouch for what answers there: {cause}"
            ),
            EXEMPT_FROM_PROXY,
        ),
        None => Cause::WrongCertificate.fails(
            format!("the context's certificate authority does not vouch for the server: {cause}"),
            REWRITE_CONTEXT,
        ),
    }
}
