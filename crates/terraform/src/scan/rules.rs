//! The kinds of finding and warning. Their names are a public contract.

use crate::diagnostic::{Level, Rule};

pub const FROZEN_TOKEN: Rule = Rule {
    name: "frozen-token",
    level: Level::Replayed,
    summary: "An apply would replay a token that is frozen in the plan",
};
pub const STORED_TOKEN: Rule = Rule {
    name: "stored-token",
    level: Level::Stored,
    summary: "A plan or a state holds a token that no apply uses",
};
pub const TOKEN_BESIDE_EXEC: Rule = Rule {
    name: "token-beside-exec",
    level: Level::Replayed,
    summary: "A provider has both token and exec, so the plugin never runs",
};
pub const FROZEN_PLAN_ROLE: Rule = Rule {
    name: "frozen-plan-role",
    level: Level::Replayed,
    summary: "An apply would sign as a plan role",
};
pub const FROZEN_AWS_KEYS: Rule = Rule {
    name: "frozen-keys",
    level: Level::Replayed,
    summary: "An apply would sign with AWS keys that are frozen in the plan",
};
pub const FROZEN_CLIENT_KEY: Rule = Rule {
    name: "frozen-client-key",
    level: Level::Replayed,
    summary: "An apply would use a client key that is frozen in the plan",
};
pub const UNGUARDED_COMMAND: Rule = Rule {
    name: "unguarded-command",
    level: Level::Warning,
    summary: "A provider runs a command that has no guard",
};
pub const UNCHECKED_SIGNER: Rule = Rule {
    name: "unchecked-signer",
    level: Level::Warning,
    summary: "The plan freezes a signer that may be the planner",
};
pub const UNFOLLOWED_EXPRESSION: Rule = Rule {
    name: "unfollowed-expression",
    level: Level::Warning,
    summary: "What a provider authenticates with could not be followed",
};
pub const DELETED_RELEASE: Rule = Rule {
    name: "deleted-release",
    level: Level::Warning,
    summary: "The plan believes that a Helm release was deleted",
};
