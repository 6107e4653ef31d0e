//! What `scan` and `terraform check` report, and the table of their rules.

use ekstoken_base::redact::redacted;
use ekstoken_base::text::shortened;
use serde::{Serialize, Serializer};

use crate::hcl::Place;

/// The length of a finding's address, in characters.
pub(crate) const MAX_ADDRESS: usize = 400;

/// How bad a finding is. The worst sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// An apply would be refused, or act on the planner's identity or on what it could not see.
    Replayed,
    /// A credential is kept in a plan or a state, and no apply would use it.
    Stored,
    /// Nothing is known to be frozen, but something is unguarded or could not be followed.
    Warning,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Replayed => "replayed",
            Self::Stored => "stored",
            Self::Warning => "warning",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    /// A public contract, which docs/terraform.md lists.
    pub name: &'static str,
    pub level: Level,
    /// One sentence without its full stop, true of every finding of the rule.
    pub summary: &'static str,
}

impl Rule {
    /// The same rule, in a case that is milder or worse than its usual one.
    pub fn at(self, level: Level) -> Self {
        Self { level, ..self }
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

macro_rules! rules {
    ($($constant:ident = $name:literal, $level:ident, $summary:literal;)*) => {$(
        pub const $constant: Rule = Rule { name: $name, level: Level::$level, summary: $summary };
    )*};
}

rules! {
    FROZEN_TOKEN = "frozen-token", Replayed,
        "An apply would replay a token that was made for the planner";
    FROZEN_PLAN_ROLE = "frozen-plan-role", Replayed,
        "An apply would sign as a plan role";
    REFUSED_SIGNER = "refused-signer", Replayed,
        "The guard would refuse the role that signs the apply";
    FROZEN_KEYS = "frozen-keys", Replayed,
        "An apply would replay the AWS keys that the plan was given";
    FROZEN_CLIENT_KEY = "frozen-client-key", Replayed,
        "An apply would replay the client key that the plan was given";
    TOKEN_BESIDE_EXEC = "token-beside-exec", Replayed,
        "A provider has both a token and an exec, and the token wins";
    DELETED_RELEASE = "deleted-release", Replayed,
        "The plan believes that a Helm release was deleted";
    STORED_TOKEN = "stored-token", Stored,
        "Plans and state hold a token that no apply uses";
    LEFTOVER_TOKEN = "leftover-token", Warning,
        "The previous state holds a token that the apply will drop";
    UNGUARDED_COMMAND = "unguarded-command", Warning,
        "A provider gets its token from a command other than ekstoken";
    UNGUARDED_PROVIDER = "unguarded-provider", Warning,
        "A provider may authenticate without an exec of its own";
    UNGUARDED_LOCAL_EXEC = "unguarded-local-exec", Warning,
        "A provisioner gets a token from a command other than ekstoken";
    UNREFUSED_PLAN_ROLE = "unrefused-plan-role", Warning,
        "A provider would not refuse the plan role in an apply";
    UNCHECKED_SIGNER = "unchecked-signer", Warning,
        "The plan freezes a signer that may be the planner";
    DIFFERENT_SIGNER = "different-signer", Warning,
        "The AWS provider assumes a role, and an exec does not";
    CLUSTER_IN_SAME_ROOT = "cluster-in-same-root", Warning,
        "A change to the cluster would leave a provider without its address";
    NO_SERVER = "no-server", Warning,
        "The helm provider does not tell ekstoken which server it uses";
    UNFOLLOWED_EXPRESSION = "unfollowed-expression", Warning,
        "An expression could not be followed, so it is not known to be safe";
    UNREAD_FILE = "unread-file", Replayed,
        "A file could not be read, so it is not known to be clean";
}

/// A setting or a block, as far as it is known where that is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub file: Option<String>,
    pub line: Option<usize>,
    /// The address of the provider that it concerns.
    pub provider: Option<String>,
}

impl Location {
    pub(crate) fn of(place: &Place) -> Self {
        Self {
            file: Some(redacted(&place.file.path.to_string_lossy())),
            line: Some(place.line()),
            provider: None,
        }
    }

    /// Such as `main.tf:12`.
    pub fn file_and_line(&self) -> String {
        let line = self.line.map(|line| format!(":{line}"));
        self.file.clone().unwrap_or_default() + &line.unwrap_or_default()
    }
}

/// One place that breaks a rule. The message and the remedy are sentences without their full
/// stops. They hold no setting's value, apart from a role's ARN.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub location: Location,
    pub rule: Rule,
    /// What holds the token, or else the provider or resource.
    pub address: String,
    pub message: String,
    pub remedy: &'static str,
    #[serde(skip)]
    pub is_waived: bool,
}

impl Finding {
    pub fn new(
        rule: Rule,
        location: Location,
        address: &str,
        message: &str,
        remedy: &'static str,
    ) -> Self {
        Self {
            location,
            rule,
            address: Self::shown(address),
            message: shortened(&redacted(message), 2 * MAX_ADDRESS).into_owned(),
            remedy,
            is_waived: false,
        }
    }

    /// A finding at the first of `places`. A comment at any of them waives it.
    pub(crate) fn at(
        rule: Rule,
        places: &[Place],
        address: &str,
        message: &str,
        remedy: &'static str,
    ) -> Self {
        let location = places.first().map(Location::of).unwrap_or_default();
        Self {
            is_waived: places.iter().any(|place| place.waives(rule.name)),
            ..Self::new(rule, location, address, message, remedy)
        }
    }

    /// An address, in the form that a report may show.
    pub(crate) fn shown(address: &str) -> String {
        shortened(&redacted(address), MAX_ADDRESS).into_owned()
    }

    pub fn is_warning(&self) -> bool {
        self.rule.level == Level::Warning
    }
}
