//! The checks, and what can come of one. The serialised names are a public contract.

use serde::Serialize;

use crate::base::error::{Error, Kind};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Credentials,
    Clock,
    Cluster,
    Kubeconfig,
    Endpoint,
    Authentication,
    Mapping,
    Read,
    ReadSecrets,
    ListCrds,
    Write,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Failed,
    NotRun,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Blocked,
    NoPermission,
    Unreachable,
    Rejected,
    InvalidConfiguration,

    NoCredentials,
    SignInNeeded,
    Refused,
    ProfileShadowed,
    RoleUnavailable,
    ClockSkew,

    NoRegion,
    OtherAccount,
    ClusterNotFound,
    ClusterNotReady,
    WrongClusterName,

    EndpointMismatch,
    WrongCertificate,
    UnverifiedTls,
    UnsupportedSetting,
    PrivateEndpoint,
    RestrictedEndpoint,

    Unauthorized,
    TokenUrl,
    NoAccessEntry,
    StaleAccessEntry,
    AwsAuthIgnored,
    AwsAuthPath,
    AwsAuthBroken,
    NotInAwsAuth,
    NotMapped,

    Forbidden,
    PlanRoleWrites,
}

/// Its texts are sentences without their full stop, as an error's are.
#[derive(Clone, Serialize)]
pub struct Outcome {
    pub status: Status,
    pub cause: Option<Cause>,
    pub detail: String,
    pub notes: Vec<String>,
    pub remedy: Option<String>,
}

impl Check {
    pub fn label(self) -> &'static str {
        match self {
            Self::Credentials => "credentials",
            Self::Clock => "clock",
            Self::Cluster => "cluster",
            Self::Kubeconfig => "kubeconfig",
            Self::Endpoint => "endpoint",
            Self::Authentication => "authentication",
            Self::Mapping => "mapping",
            Self::Read => "read",
            Self::ReadSecrets => "read Secrets",
            Self::ListCrds => "list CRDs",
            Self::Write => "write",
        }
    }
}

impl Cause {
    pub fn fails(self, detail: impl Into<String>, remedy: impl Into<String>) -> Outcome {
        Outcome {
            status: Status::Failed,
            cause: Some(self),
            remedy: Some(remedy.into()),
            ..Outcome::ok(detail)
        }
    }

    pub fn warns(self, detail: impl Into<String>, remedy: impl Into<String>) -> Outcome {
        self.fails(detail, remedy).counted_as(Status::Warning)
    }

    /// The check was not run for this cause.
    pub fn prevents(self, detail: impl Into<String>, remedy: impl Into<String>) -> Outcome {
        self.fails(detail, remedy).counted_as(Status::NotRun)
    }
}

impl Outcome {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self {
            status: Status::Ok,
            cause: None,
            detail: detail.into(),
            notes: Vec::new(),
            remedy: None,
        }
    }

    /// Not run because of an earlier check, which has the remedy.
    pub fn blocked(detail: impl Into<String>) -> Self {
        Self {
            status: Status::NotRun,
            cause: Some(Cause::Blocked),
            ..Self::ok(detail)
        }
    }

    pub fn counted_as(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        let cause = match error.kind {
            _ if error.is_access_denied() => Cause::NoPermission,
            Kind::Usage | Kind::Input => Cause::InvalidConfiguration,
            Kind::NoCredentials => Cause::NoCredentials,
            Kind::SignIn => Cause::SignInNeeded,
            Kind::Unreachable => Cause::Unreachable,
            Kind::Refused => Cause::Refused,
            Kind::Rejected | Kind::Internal | Kind::Finding => Cause::Rejected,
        };
        cause.fails(error.cause, error.remedy)
    }
}
