//! Whose credentials the AWS SDK for Go v2 would choose. aws-iam-authenticator uses that SDK.
//!
//! Nothing signs by these rules. They exist so that an authenticator's entry is converted only if
//! ekstoken chooses alike.

mod choice;
mod ini;
mod profiles;
mod shell;

pub use self::choice::choose;
