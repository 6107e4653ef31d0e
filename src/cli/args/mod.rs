//! The command line: its definition, and reading it.

pub mod adoption;
pub mod forensics;
mod options;
mod parse;

use clap::{Args, Parser, Subcommand};

pub use options::{Dialect, Format, Options, Target};
pub use parse::{Parsed, has_empty_cluster_name, parse};

#[derive(Parser)]
#[command(
    name = "ekstoken",
    bin_name = "ekstoken",
    version,
    about = "Fast Amazon EKS tokens that refuse a plan role inside an apply",
    args_override_self = true,
    after_help = "Example:\n  ekstoken token --cluster-name prod --plan-role ci-plan"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

// Deferred, so that a run builds the arguments of one command and not of all.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print an ExecCredential with a freshly signed token
    #[command(
        after_help = "Example:\n  ekstoken token --cluster-name prod --region eu-west-1 --plan-role ci-plan"
    )]
    Token(Options),

    /// Show who would sign, why, in which phase, and what the guard would say
    #[command(after_help = "Example:\n  ekstoken whoami --context prod")]
    Whoami(Target),

    /// Ask the cluster what that identity can do
    #[command(after_help = "Example:\n  ekstoken doctor --cluster-name prod --region eu-west-1")]
    Doctor(Target),

    /// Decode a token from any tool, and check it against the cluster's rules
    #[command(after_help = "Example:\n  ekstoken inspect - < credential.json")]
    Inspect(forensics::Inspect),

    /// Find tokens frozen into saved plans and state
    #[command(after_help = "Example:\n  ekstoken scan tfplan terraform.tfstate")]
    Scan(forensics::Scan),

    /// Add clusters to a kubeconfig, or switch its entries to ekstoken
    #[command(
        subcommand,
        after_help = "Example:\n  ekstoken kubeconfig convert --dry-run"
    )]
    Kubeconfig(KubeconfigCommand),

    /// Print Terraform provider blocks that call ekstoken
    #[command(
        after_help = "Example:\n  ekstoken snippet --cluster-name prod --region eu-west-1 --plan-role ci-plan"
    )]
    Snippet(adoption::Snippet),

    /// Sign in ahead of time, with SSO or an MFA code
    #[command(after_help = "Example:\n  ekstoken login --profile admin")]
    Login(Login),

    /// List or remove cached sessions
    #[command(subcommand, after_help = "Example:\n  ekstoken cache list")]
    Cache(CacheCommand),

    /// The AWS CLI's spellings
    #[command(
        subcommand,
        after_help = "Example:\n  ekstoken --region eu-west-1 eks get-token --cluster-name prod"
    )]
    Eks(EksCommand),

    /// Print a shell's completion script
    #[command(after_help = "Example:\n  ekstoken completions zsh > ~/.zfunc/_ekstoken")]
    Completions {
        #[arg(value_enum, ignore_case = true)]
        shell: clap_complete::Shell,
    },

    /// Write the man pages into a folder
    #[command(hide = true)]
    ManPages { folder: std::path::PathBuf },
}

impl Command {
    /// The options of `token`, in either spelling.
    pub fn token_options(&self) -> Option<(&Options, Dialect)> {
        match self {
            Self::Token(options) => Some((options, Dialect::Own)),
            Self::Eks(EksCommand::GetToken(options)) => Some((options, Dialect::AwsCli)),
            _ => None,
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum EksCommand {
    /// The same as `token`
    #[command(
        infer_long_args = true,
        after_help = "Example:\n  ekstoken eks get-token --cluster-name prod --query status.token --output text"
    )]
    GetToken(Box<Options>),

    /// The same as `kubeconfig add`
    #[command(
        infer_long_args = true,
        after_help = "Example:\n  ekstoken eks update-kubeconfig --name prod --alias prod"
    )]
    UpdateKubeconfig(Box<adoption::Add>),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum KubeconfigCommand {
    /// Add a context for a cluster, or for every cluster of a region
    #[command(
        after_help = "Example:\n  ekstoken kubeconfig add --cluster-name prod --region eu-west-1"
    )]
    Add(Box<adoption::Add>),

    /// Switch `aws eks get-token` and aws-iam-authenticator entries to ekstoken, or back
    #[command(after_help = "Example:\n  ekstoken kubeconfig convert --context prod --dry-run")]
    Convert(adoption::Convert),
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// List cached sessions, without their secrets
    #[command(after_help = "Example:\n  ekstoken cache list --output json")]
    List(Reporting),

    /// Remove every cached session
    #[command(after_help = "Example:\n  ekstoken cache clear")]
    Clear,
}

#[derive(Args)]
pub struct Login {
    /// Sign in again even if the session is still good
    #[arg(long)]
    pub force: bool,

    /// Print the SSO address without opening a browser
    #[arg(long)]
    pub no_browser: bool,

    #[command(flatten)]
    pub options: Options,
}

// For commands that report and do not sign.
#[derive(Args)]
pub struct Reporting {
    /// Print the report as text or as JSON
    #[arg(
        long,
        value_enum,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub output: ReportFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn check(command: &clap::Command) {
        let help = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        let example = help
            .lines()
            .find_map(|line| line.strip_prefix("  ekstoken "))
            .unwrap_or_else(|| panic!("{command} has no example"));
        let words = shlex::split(example.split(['<', '>', '|']).next().unwrap()).unwrap();
        assert!(
            matches!(
                parse(words.into_iter().map(Into::into).collect()),
                Ok(Parsed::Command(_))
            ),
            "{example}"
        );
        command
            .get_subcommands()
            .filter(|command| !command.is_hide_set() && command.get_name() != "help")
            .for_each(check);
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut command = Cli::command();
        command.build();
        check(&command);
    }
}
