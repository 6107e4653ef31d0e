//! The rules of `terraform check`. docs/terraform.md lists them.

use crate::diagnostic::{Level, Rule};

pub const FROZEN_TOKEN: Rule = Rule {
    name: "frozen-token",
    level: Level::Replayed,
    summary: "An apply would replay a token that was made for the planner",
};

pub const TOKEN_BESIDE_EXEC: Rule = Rule {
    name: "token-beside-exec",
    level: Level::Replayed,
    summary: "A provider has both a token and an exec, and the token wins",
};

pub const FROZEN_KEYS: Rule = Rule {
    name: "frozen-keys",
    level: Level::Replayed,
    summary: "An apply would replay the AWS keys that the plan was given",
};

pub const STORED_TOKEN: Rule = Rule {
    name: "stored-token",
    level: Level::Stored,
    summary: "A token that nothing uses is stored in plans and state",
};

pub const UNGUARDED_COMMAND: Rule = Rule {
    name: "unguarded-command",
    level: Level::Warning,
    summary: "A provider gets its token from a command other than ekstoken",
};

pub const UNGUARDED_PROVIDER: Rule = Rule {
    name: "unguarded-provider",
    level: Level::Warning,
    summary: "A provider authenticates without an exec of its own",
};

pub const UNGUARDED_LOCAL_EXEC: Rule = Rule {
    name: "unguarded-local-exec",
    level: Level::Warning,
    summary: "A provisioner gets a token from a command other than ekstoken",
};

pub const UNFOLLOWED_EXPRESSION: Rule = Rule {
    name: "unfollowed-expression",
    level: Level::Warning,
    summary: "An expression could not be followed, so it is not known to be safe",
};
