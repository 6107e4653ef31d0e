//! What can be wrong with an answer, and how the user is told. Finding the cause is `doctor`'s job.

use ekstoken_base::error::{Error, Kind};
use ekstoken_base::http::TimeBudget;
use ekstoken_broker::{Permit, VerifyMode};

use crate::calls::ProviderCall;
use crate::decision::{Answer, Facts, Fault, NamedBy};
use crate::releases::{Driver, Scope};
use crate::server::SIDE_CALL_TIME;

const UNAUTHORIZED: &str = "the cluster answered 401 Unauthorized";
const UNNAMED: &str = "this identity";
const DOCTOR: &str = "`ekstoken doctor` with the same options";
const TUNNEL_OPTIONS: &str =
    "Behind a tunnel, give --server and --ca-data, with --tls-server-name or --proxy-url";

/// Why a token did not pass.
pub enum Objection {
    NoServer(Error),
    Unreachable(Error),
    Unauthorized(NamedBy),
    Forbidden(Driver, Scope),
}

impl Objection {
    pub fn answer(&self) -> Answer {
        match self {
            Self::NoServer(_) => Answer::NoServer,
            Self::Unreachable(error) if error.is_certificate_fault || error.kind == Kind::Input => {
                Answer::Unreachable(Fault::Lasting)
            }
            Self::Unreachable(_) => Answer::Unreachable(Fault::MayPass),
            Self::Unauthorized(named_by) => Answer::Unauthorized(*named_by),
            Self::Forbidden(..) => Answer::Forbidden,
        }
    }

    /// Whether the cluster, or EKS before it, failed in a way that a revoked session would explain.
    pub fn may_be_bad_session(&self) -> bool {
        match self {
            Self::NoServer(error) => error.may_be_bad_credentials(),
            Self::Unauthorized(_) => true,
            Self::Unreachable(_) | Self::Forbidden(..) => false,
        }
    }
}

/// The failure when a token was signed and is not handed over.
pub fn stopped(objection: Option<Objection>, facts: &Facts, permit: &Permit) -> Error {
    let error = match objection {
        Some(Objection::Unreachable(error)) => unreachable(error),
        Some(Objection::Forbidden(driver, scope)) => forbidden(driver, &scope, permit),
        Some(Objection::NoServer(error)) if facts.call != ProviderCall::AfterRejection => {
            no_server(error)
        }
        Some(Objection::NoServer(_) | Objection::Unauthorized(_)) | None => unauthorized(permit),
    };
    with_recovery(error, facts)
}

/// The failure when no token could be signed.
pub fn not_signed(mut error: Error, facts: &Facts) -> Error {
    let seconds = facts.waited.as_secs();
    if facts.call != ProviderCall::First && seconds > 0 {
        error.cause = format!("renewing the token failed for {seconds} s: {}", error.cause);
    }
    with_recovery(error, facts)
}

fn with_recovery(mut error: Error, facts: &Facts) -> Error {
    if facts.may_leave_pending() {
        error.remedy +=
            ". `helm list --all-namespaces --pending` shows any release left unfinished";
    }
    error
}

fn no_server(mut error: Error) -> Error {
    error.cause = format!("--verify cannot find the cluster: {}", error.cause);
    error.remedy += ", or give --server and --ca-data";
    error
}

fn unreachable(mut error: Error) -> Error {
    if error.is_certificate_fault {
        error.cause = format!("the server's certificate is not trusted: {}", error.cause);
        error.remedy = "Give the cluster's certificate authority with --ca-data. Behind a port \
                        forward, give its own host name with --tls-server-name"
            .to_owned();
    } else if error.kind == Kind::Unreachable {
        error.remedy =
            format!("Check that the cluster exists, and that any VPN is up. {TUNNEL_OPTIONS}");
    }
    error
}

fn unauthorized(permit: &Permit) -> Error {
    let session = permit.session();
    if session.request().token_url().is_some() {
        return Kind::Rejected.error(
            format!("{UNAUTHORIZED} to the token, in which --token-url replaces STS"),
            "Drop --token-url",
        );
    }
    let who = signer(permit);
    if let Some(skew) = session.broker().aws().skew() {
        return Kind::Rejected.error(
            format!("{UNAUTHORIZED} to {who}, and {skew}"),
            "Correct this machine's clock",
        );
    }
    // The authenticator turns any fault at STS into a 401.
    Kind::Rejected.error(
        format!("{UNAUTHORIZED} to {who}"),
        format!("It may be a passing fault, so run again. If it lasts, {DOCTOR} finds the cause"),
    )
}

fn forbidden(driver: Driver, scope: &Scope, permit: &Permit) -> Error {
    let (place, way_round) = match scope {
        Scope::Named(name) => (
            format!("in namespace {name}"),
            "If this provider has no release there, drop that --namespace",
        ),
        Scope::EveryNamespace => (
            "across all namespaces".to_owned(),
            "If its rights are in some, name each with --namespace",
        ),
        Scope::SomeNamespace => (
            "in any namespace".to_owned(),
            "Only if this provider has no release in state, add --verify=false",
        ),
    };
    let mut remedy =
        format!("Use a role that can, or see what it lacks with {DOCTOR}. {way_round}");
    if driver == Driver::Unknown {
        remedy += ". If it sets helm_driver, give exec's env the same HELM_DRIVER";
    }
    let resource = match driver {
        Driver::ConfigMaps => "ConfigMaps",
        _ => "Secrets",
    };
    let who = signer(permit);
    let cause = format!("{who} cannot list {resource} {place}, where Helm keeps its releases");
    Kind::Rejected.error(cause, remedy)
}

/// The signer's role or user, if it is known or STS says so quickly.
fn signer(permit: &Permit) -> String {
    if let Some(identity) = permit.identity() {
        return identity.canonical_arn();
    }
    let session = permit.session();
    if session.request().verify_mode == VerifyMode::Off {
        return UNNAMED.to_owned();
    }
    let _budget = TimeBudget::start(SIDE_CALL_TIME);
    match session.broker().ask_identity(permit.credentials()) {
        Ok(identity) => identity.canonical_arn(),
        Err(_) => UNNAMED.to_owned(),
    }
}
