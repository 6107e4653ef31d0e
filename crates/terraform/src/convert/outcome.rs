//! What became of each provider, and why.

use std::path::PathBuf;

/// What became of one provider block.
#[derive(Clone)]
pub struct Outcome {
    pub path: PathBuf,
    pub line: usize,
    /// Such as `helm.east`.
    pub address: String,
    pub changes: Vec<String>,
    pub reasons: Vec<Reason>,
    /// What the user should know about the changes.
    pub notes: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConversionStatus {
    Converted,
    /// The provider has several ways to authenticate, and one of them was left alone.
    PartlyConverted,
    AlreadyConverted,
    LeftAlone,
}

impl Outcome {
    /// The `exec` that the user is to paste, if there is one.
    pub fn block_to_paste(&self) -> Option<&str> {
        self.reasons.iter().find_map(|reason| match reason {
            Reason::Terramate(block) => Some(block.as_str()),
            _ => None,
        })
    }

    pub fn status(&self) -> ConversionStatus {
        match (self.changes.is_empty(), self.reasons.is_empty()) {
            (false, true) => ConversionStatus::Converted,
            (false, false) => ConversionStatus::PartlyConverted,
            (true, true) => ConversionStatus::AlreadyConverted,
            (true, false) => ConversionStatus::LeftAlone,
        }
    }
}

/// Why an `exec` or a token was left alone. The texts in it are names, and never a setting's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    NoCredentials,
    Kubeconfig,
    /// The named setting is an expression that could not be followed.
    Unfollowed(&'static str),
    OtherProgram,
    /// What the command line's parser has against the arguments.
    Arguments(String),
    OtherToken,
    TokenBesideExec,
    /// The named setting of the provider would beat an `exec`.
    RivalSetting(&'static str),
    InheritedProvider,
    /// The named setting of the AWS provider has no counterpart in the arguments.
    AwsSetting(String),
    ChainedRoles,
    Overridden,
    UnreadFile,
    SharedFile,
    /// An expression or a setting does not have a line to itself.
    Layout,
    Interpolated,
    Generated,
    /// It is in a file that Terragrunt copies or fills in, and that is no source file itself.
    Template,
    /// With the `exec` to put in place of the token.
    Terramate(String),
    Json,
    NotNamed,
    OtherShape,
}

impl Reason {
    pub fn cause(&self) -> String {
        let cause = match self {
            Self::Unfollowed(name) => return format!("{name} could not be followed"),
            Self::Arguments(problem) => return format!("exec is not a plain request: {problem}"),
            Self::RivalSetting(name) => {
                return format!(
                    "the token stays, since {name} could make an exec sign differently"
                );
            }
            Self::AwsSetting(name) => {
                return format!("the AWS provider sets {name}, which cannot be carried over");
            }
            Self::NoCredentials => "it has neither a token nor an exec",
            Self::Kubeconfig => "it takes its credentials from a kubeconfig",
            Self::OtherProgram => "exec runs neither aws nor aws-iam-authenticator",
            Self::OtherToken => "the token is not plainly one aws_eks_cluster_auth of this module",
            Self::TokenBesideExec => "the token beats the exec beside it, and may sign differently",
            Self::InheritedProvider => "the AWS provider may be passed in by a parent module",
            Self::ChainedRoles => "the AWS provider may assume several roles in a chain",
            Self::Overridden => "an override file or a second block changes its settings",
            Self::UnreadFile => "part of its module, or of a unit that may use it, was not read",
            Self::SharedFile => "several modules load its file, and may need different changes",
            Self::Layout => "a setting shares its line, or an expression to copy has several lines",
            Self::Interpolated => "Terragrunt fills in some of what would be copied",
            Self::Generated => "a program generates its file",
            Self::Template => "it is in a template",
            Self::Terramate(_) => "Terramate decides which AWS provider signs its token",
            Self::Json => "it is written in JSON, or takes settings from there",
            Self::NotNamed => "a unit loads its file, which is not under the paths",
            Self::OtherShape => "it is not known how this provider takes an exec",
        };
        cause.to_owned()
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::NoCredentials => "Convert whatever supplies its credentials",
            Self::Kubeconfig => "Run `ekstoken kubeconfig convert` on that file",
            Self::Unfollowed(_) => "Write it out in the provider block, or change it by hand",
            Self::OtherProgram => "Have that program run ekstoken",
            Self::Arguments(_) => "Correct args, or change the command by hand",
            Self::TokenBesideExec => "Remove the token, if exec signs as the identity you want",
            Self::RivalSetting("load_config_file") => {
                "Give it a host and a certificate authority, or set load_config_file = false"
            }
            Self::RivalSetting(_) => "Remove whichever of the two is not used",
            Self::InheritedProvider => {
                "In a root module, add a provider \"aws\" block with a region; otherwise write \
                 the exec with `ekstoken snippet`"
            }
            Self::AwsSetting(_) | Self::ChainedRoles => {
                "Move that into the job's environment or an AWS profile, or write the exec with \
                 `ekstoken snippet`"
            }
            Self::UnreadFile => {
                "Correct what is listed as not read, or write the exec with `ekstoken snippet`"
            }
            Self::Generated => "Convert what it is generated from, and generate it again",
            Self::Terramate(_) => {
                "Put the exec below in place of the token, add that provider's --profile or \
                 --role-arn if it has another, and run `terramate generate`"
            }
            Self::NotNamed => "Add its folder to the paths",
            Self::Layout => "Give the setting its own line, or move the expression into a local",
            Self::OtherToken
            | Self::Overridden
            | Self::SharedFile
            | Self::Interpolated
            | Self::Template
            | Self::Json
            | Self::OtherShape => "Write the exec with `ekstoken snippet`",
        }
    }
}
