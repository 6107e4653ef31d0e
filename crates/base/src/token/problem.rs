//! The rules that a token can break, and what to do about each.

use serde::Serialize;

/// A requirement of the cluster's verifier or of STS. The names in JSON are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenRule {
    Size,
    Prefix,
    Encoding,
    Scheme,
    Host,
    Path,
    Parameters,
    Action,
    SignedHeaders,
    Lifetime,
    Signature,
    Scope,
    Date,
    Expired,
    Sts,
}

/// A broken rule.
#[derive(Debug, Serialize)]
pub struct Problem {
    pub rule: TokenRule,
    pub detail: String,
    pub remedy: &'static str,
}

impl TokenRule {
    pub(super) fn broken(self, detail: impl Into<String>) -> Problem {
        Problem {
            rule: self,
            detail: detail.into(),
            remedy: self.remedy(),
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Size => {
                "Use credentials with a shorter session token: \
                 session tags and policies lengthen it"
            }
            Self::Prefix | Self::Encoding | Self::Signature => {
                "Check that the token was copied whole and unchanged, \
                 or make one with `ekstoken token`"
            }
            Self::Scheme | Self::Host | Self::Path => {
                "Unset the STS endpoint override for the tool that made it, \
                 or make it with `ekstoken token`"
            }
            Self::Date => "Check the clock of the machine that made it, and of this one",
            Self::Expired => {
                "Get a new token; if a saved plan supplied this one, `ekstoken scan` shows where"
            }
            _ => "Correct the tool that made it, or make it with `ekstoken token`",
        }
    }
}
