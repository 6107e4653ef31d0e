//! The checks, and what can come of one. The serialised names are a public contract.

use ekstoken_base::error::{Error, Kind};
use ekstoken_guard::Stage;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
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
#[cfg_attr(test, derive(serde::Deserialize))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Failed,
    NotRun,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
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
    GuardNotEnforcing,
    UndeclaredSigner,
    RoleUnavailable,
    ClockSkew,

    NoRegion,
    OtherAccount,
    ClusterNotFound,
    ClusterNotReady,
    WrongClusterName,

    EndpointMismatch,
    WrongCertificate,
    OutgoingAuthority,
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
    NodeRole,
}

/// What one check found. Its texts are sentences without their full stops, like an error's.
#[derive(Clone, Serialize)]
pub struct CheckResult {
    pub status: Status,
    pub cause: Option<Cause>,
    pub detail: String,
    pub notes: Vec<String>,
    pub remedy: Option<String>,
}

/// One line of the report: a check, the role that it was run for, and its result.
#[derive(Serialize)]
pub struct CheckRecord {
    pub check: Check,
    pub role: Option<Stage>,
    #[serde(flatten)]
    pub result: CheckResult,
}

impl Check {
    /// The record of a check that concerns no particular role.
    pub fn record(self, result: CheckResult) -> CheckRecord {
        self.record_for(None, result)
    }

    pub fn record_for(self, role: Option<Stage>, result: CheckResult) -> CheckRecord {
        CheckRecord {
            check: self,
            role,
            result,
        }
    }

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

impl CheckRecord {
    /// The check's label, with its role.
    pub fn label(&self) -> String {
        match self.role {
            Some(role) => format!("{} ({role})", self.check.label()),
            None => self.check.label().to_owned(),
        }
    }
}

impl Cause {
    pub fn fails(self, detail: impl Into<String>, remedy: impl Into<String>) -> CheckResult {
        CheckResult {
            status: Status::Failed,
            cause: Some(self),
            remedy: Some(remedy.into()),
            ..CheckResult::ok(detail)
        }
    }

    pub fn warns(self, detail: impl Into<String>, remedy: impl Into<String>) -> CheckResult {
        self.fails(detail, remedy).with_status(Status::Warning)
    }

    /// The result of a check that this cause kept from running.
    pub fn prevents(self, detail: impl Into<String>, remedy: impl Into<String>) -> CheckResult {
        self.fails(detail, remedy).with_status(Status::NotRun)
    }

    /// A warning that may be just as the user wants it, and so has no remedy.
    pub fn remarks(self, detail: impl Into<String>) -> CheckResult {
        CheckResult {
            status: Status::Warning,
            cause: Some(self),
            ..CheckResult::ok(detail)
        }
    }

    /// The result of a check that is not meant to run here.
    pub fn excludes(self, detail: impl Into<String>) -> CheckResult {
        self.remarks(detail).with_status(Status::NotRun)
    }
}

impl CheckResult {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self {
            status: Status::Ok,
            cause: None,
            detail: detail.into(),
            notes: Vec::new(),
            remedy: None,
        }
    }

    /// The result of a check that was not run because of an earlier one, which has the remedy.
    pub fn blocked(detail: impl Into<String>) -> Self {
        Self {
            status: Status::NotRun,
            cause: Some(Cause::Blocked),
            ..Self::ok(detail)
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.cause == Some(Cause::Blocked)
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl From<Error> for CheckResult {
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

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use super::*;

    /// Every serialised name of an enum. Serde lists them in its error for an unknown one.
    fn names<T: DeserializeOwned>() -> Vec<String> {
        let error = serde_json::from_str::<T>(r#""?""#)
            .err()
            .unwrap()
            .to_string();
        let (_, list) = error.split_once("expected one of").unwrap();
        list.split('`')
            .skip(1)
            .step_by(2)
            .map(str::to_owned)
            .collect()
    }

    #[test]
    fn the_manual_names_every_check_status_and_cause() {
        let docs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
        let mut manual = std::fs::read_to_string(docs.join("troubleshooting.md")).unwrap();
        manual += &std::fs::read_to_string(docs.join("commands.md")).unwrap();

        let names = [names::<Check>(), names::<Status>(), names::<Cause>()].concat();
        for known in ["read_secrets", "not_run", "plan_role_writes"] {
            assert!(names.contains(&known.to_owned()), "{names:?}");
        }
        for name in names {
            assert!(manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}
