//! Turning a failed check into one line, with doctor's cause and remedy.
//!
//! This asks STS and EKS for the details. If they cannot be asked, the line only says less.

use ekstoken_base::error::{Error, Kind};
use ekstoken_base::iam::Identity;
use ekstoken_broker::Permit;
use ekstoken_guard::{RolePair, Stage};
use ekstoken_terraform::HelmDriver;

use super::questions::{Objection, ReleaseScope};
use super::server::{ChosenServer, ServerFinder, ServerSource};
use crate::access::AccessChecks;
use crate::api::ApiError;
use crate::check::{CheckResult, Status};
use crate::endpoint;
use crate::lookup::EksLookup;
use crate::mapping::Mapping;
use crate::permissions::review_failed;
use crate::remedies::{EksPolicy, PolicyGrant, Reach};
use crate::target::ResolvedCluster;

const UNAUTHORIZED: &str = "the cluster answers 401 Unauthorized";

/// What STS and EKS say about the signer and the cluster.
struct Inquiry<'a> {
    finder: &'a ServerFinder<'a>,
    server: &'a ChosenServer,
    signer: &'a Identity,
    lookup: EksLookup<'a>,
    /// It has a description only if EKS gave one and names the server that was asked.
    cluster: ResolvedCluster,
    /// Where EKS says that the cluster is, if that is not the server that was asked.
    other_endpoint: Option<String>,
}

pub fn failure(
    objection: Objection,
    finder: &ServerFinder,
    server: &ChosenServer,
    permit: &Permit,
) -> Error {
    match objection {
        Objection::Unauthorized => unauthorized(finder, server, permit),
        Objection::ReleasesForbidden(driver, scope) => {
            releases_forbidden(driver, &scope, finder, server, permit)
        }
        Objection::NoAnswer(ApiError::Other(error)) if error.is_certificate_fault => {
            wrong_certificate(&error, finder, server)
        }
        Objection::NoAnswer(ApiError::Other(error)) if error.kind == Kind::Unreachable => {
            unreachable(error, finder, server, permit)
        }
        Objection::NoAnswer(ApiError::Other(error)) => error,
        Objection::NoAnswer(refusal) => as_error(Kind::Rejected, review_failed(refusal)),
    }
}

/// For a 401 that only the helm provider has seen.
pub fn rejection_shown_by_provider(permit: &Permit) -> Error {
    let who = permit
        .identity()
        .map_or("this identity".to_owned(), Identity::canonical_arn);
    Kind::Rejected.error(
        format!(
            "{UNAUTHORIZED} to {who}: the helm provider asked again while its token was still good"
        ),
        "Give it an access entry, and check the cluster's name; `ekstoken doctor` finds the cause",
    )
}

fn unauthorized(finder: &ServerFinder, server: &ChosenServer, permit: &Permit) -> Error {
    if finder.session.request().token_url().is_some() {
        return Kind::Rejected.error(
            format!("{UNAUTHORIZED} to the token, in which --token-url replaces STS"),
            "Drop --token-url",
        );
    }
    let signer = finder.identify(permit);
    if let Some(skew) = finder.session.broker().aws().skew() {
        return Kind::Rejected.error(
            format!("{UNAUTHORIZED}, and {skew}"),
            "Correct this machine's clock",
        );
    }
    match signer {
        Ok(signer) => Inquiry::new(finder, server, &signer, permit).explain_rejection(),
        Err(error) => Error {
            kind: Kind::Rejected,
            cause: format!("{UNAUTHORIZED}, and {}", error.cause),
            ..error
        },
    }
}

fn releases_forbidden(
    driver: HelmDriver,
    scope: &ReleaseScope,
    finder: &ServerFinder,
    server: &ChosenServer,
    permit: &Permit,
) -> Error {
    let (resource, reading_policy) = match driver {
        HelmDriver::ConfigMaps => ("ConfigMaps", EksPolicy::View),
        _ => ("Secrets", EksPolicy::AdminView),
    };
    // An apply also writes its releases.
    let policy = match RolePair::stage_for(finder.session.guard().phase()) {
        Stage::Plan => reading_policy,
        Stage::Apply => EksPolicy::Edit,
    };
    let reach = match scope {
        ReleaseScope::Named(name) => Reach::Namespaces(vec![name.to_string()]),
        ReleaseScope::EveryNamespace | ReleaseScope::SomeNamespace => Reach::Cluster,
    };
    let grant = PolicyGrant { policy, reach };
    let (who, granting) = match finder.identify(permit) {
        Ok(signer) => {
            let inquiry = Inquiry::new(finder, server, &signer, permit);
            (
                signer.canonical_arn(),
                inquiry.mapping().how_to_grant(&grant),
            )
        }
        Err(_) => ("this identity".to_owned(), grant.in_words()),
    };
    let (place, remedy) = match scope {
        ReleaseScope::Named(name) => (format!("in namespace {name}"), granting),
        ReleaseScope::EveryNamespace => (
            "across all namespaces".to_owned(),
            format!(
                "Name each release's namespace with --namespace, or allow them all. {granting}"
            ),
        ),
        ReleaseScope::SomeNamespace => (
            format!("in any namespace of {}", server.url),
            format!("{granting}. If this provider has no release there, add --verify=false"),
        ),
    };
    Kind::Rejected.error(
        format!("{who} cannot list {resource} {place}, where Helm keeps its releases"),
        remedy,
    )
}

fn wrong_certificate(error: &Error, finder: &ServerFinder, server: &ChosenServer) -> Error {
    let remedy = match server.source {
        _ if finder.ca_data().is_some() => {
            "Check that --ca-data is this cluster's, and that no proxy inspects TLS to it"
        }
        ServerSource::Flag => "Give the cluster's certificate authority with --ca-data",
        ServerSource::ExecInfo => {
            "Check the kubeconfig's certificate authority; with tls-server-name, drop --verify"
        }
        ServerSource::Eks | ServerSource::Cache(_) => endpoint::EXEMPT_FROM_PROXY,
    };
    let cause = format!("the server's certificate is not trusted: {}", error.cause);
    Kind::Unreachable.error(cause, remedy)
}

fn unreachable(
    error: Error,
    finder: &ServerFinder,
    server: &ChosenServer,
    permit: &Permit,
) -> Error {
    let description = match finder.identify(permit) {
        Ok(signer) => {
            Inquiry::new(finder, server, &signer, permit)
                .cluster
                .description
        }
        Err(_) => None,
    };
    as_error(
        Kind::Unreachable,
        endpoint::not_reached(error, description.as_ref()),
    )
}

fn as_error(kind: Kind, result: CheckResult) -> Error {
    kind.error(result.detail, result.remedy.unwrap_or_default())
}

impl<'a> Inquiry<'a> {
    fn new(
        finder: &'a ServerFinder<'a>,
        server: &'a ChosenServer,
        signer: &'a Identity,
        permit: &'a Permit,
    ) -> Self {
        let lookup = finder.lookup(signer, permit);
        let mut description = lookup.ask(|eks| eks.describe_cluster(finder.cluster)).ok();
        let mut other_endpoint = None;
        if let Some(cluster) = &description
            && let Ok(address) = cluster.address()
            && !address
                .endpoint
                .as_str()
                .eq_ignore_ascii_case(server.url.as_str())
        {
            other_endpoint = Some(address.endpoint.to_string());
            description = None;
        }
        let cluster = ResolvedCluster {
            name: finder.cluster.clone(),
            token_name: finder.cluster.clone(),
            description,
        };
        Self {
            finder,
            server,
            signer,
            lookup,
            cluster,
            other_endpoint,
        }
    }

    fn mapping(&self) -> Mapping<'_> {
        Mapping::look_up(
            self.signer,
            self.finder.session,
            &self.cluster,
            &self.lookup,
        )
    }

    fn explain_rejection(&self) -> Error {
        if let Some(endpoint) = &self.other_endpoint {
            let name = &self.cluster.name;
            let url = &self.server.url;
            return Kind::Rejected.error(
                format!("{UNAUTHORIZED} at {url}, but EKS says that {name} is at {endpoint}"),
                "Check the cluster's name and server; if that is a tunnel, run `ekstoken doctor`",
            );
        }
        let access = AccessChecks {
            session: self.finder.session,
            lookup: &self.lookup,
            cluster: &self.cluster,
            client: &self.server.client,
        };
        let mapping = self.mapping();
        let mut result = mapping.explain_rejection(access.read_aws_auth(&[]).as_ref());
        if result.status != Status::Failed {
            result.detail = mapping.usual_cause();
            result.remedy = Some(mapping.how_to_admit());
        }
        result.detail = format!("{UNAUTHORIZED}: {}", result.detail);
        as_error(Kind::Rejected, result)
    }
}
