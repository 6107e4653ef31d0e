//! The commands, each with an example.

use clap::{Parser, Subcommand};
use ekstoken_args::Options;
use ekstoken_base::names::ProfileName;
use ekstoken_kubeconfig::{Add, Convert, Remove, SyncArgs};

use super::identity::{Credentials, Doctor, Exec, Inspect, Login, Logout, Reporting, Target};
use super::terraform::{CheckArgs, Scan, Snippet, TerraformConvert};

#[derive(Parser)]
#[command(
    name = "ekstoken",
    bin_name = "ekstoken",
    version,
    about = "Fast Amazon EKS tokens that refuse a plan role inside an apply",
    args_override_self = true,
    after_help = "Example:\n  ekstoken kubeconfig add --all --sso-role ReadOnly --regions all"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

// Deferred, so that a run builds the arguments of one command and not of all.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Sign in, with SSO or an MFA code
    #[command(after_help = "Example:\n  ekstoken login --profile admin\n  \
            ekstoken login --sso-session work --sso-region eu-west-1 \
            --sso-start-url https://example.awsapps.com/start")]
    Login(Box<Login>),

    /// Add clusters to a kubeconfig, or switch its entries to ekstoken
    #[command(
        subcommand,
        after_help = "Example:\n  ekstoken kubeconfig convert --dry-run"
    )]
    Kubeconfig(KubeconfigCommand),

    /// Show who you are to the cluster, and why
    #[command(after_help = "Example:\n  ekstoken whoami --context prod")]
    Whoami(Target),

    /// Run a command or a shell as one identity in AWS and the cluster
    #[command(after_help = "Example:\n  ekstoken exec --context prod -- aws s3 ls")]
    Exec(Exec),

    /// Find out what you can do there, or why access fails
    #[command(after_help = "Example:\n  ekstoken doctor --cluster-name prod --region eu-west-1")]
    Doctor(Doctor),

    /// End SSO sign-ins, and remove the cached sessions
    #[command(after_help = "Example:\n  ekstoken logout --sso-session work")]
    Logout(Logout),

    /// Print an ExecCredential with a freshly signed token
    #[command(
        after_help = "Example:\n  ekstoken token --cluster-name prod --region eu-west-1 \
            --plan-role ci-plan"
    )]
    Token(Options),

    /// Check Terraform's providers, or switch them to ekstoken
    #[command(subcommand, after_help = "Example:\n  ekstoken terraform check infra")]
    Terraform(TerraformSubcommand),

    /// Find tokens frozen into saved plans and state
    #[command(after_help = "Example:\n  ekstoken scan tfplan terraform.tfstate")]
    Scan(Scan),

    /// Print the guarded identity's AWS credentials, as a profile's credential_process
    #[command(
        after_help = "Example:\n  ekstoken credentials --profile runner --account 111122223333"
    )]
    Credentials(Credentials),

    /// Decode a token from any tool, and check it against the cluster's rules
    #[command(after_help = "Example:\n  ekstoken inspect - < credential.json")]
    Inspect(Inspect),

    /// Print Terraform provider blocks that call ekstoken
    #[command(
        after_help = "Example:\n  ekstoken snippet --cluster-name prod --region eu-west-1 \
            --plan-role ci-plan"
    )]
    Snippet(Snippet),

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

    /// What `exec` runs for itself
    #[command(hide = true, subcommand)]
    Internal(Internal),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Internal {
    /// Sign in, and print the identity's region, cluster and profile
    Describe(Box<Target>),
    /// Print the credentials of an `exec`, or of the profile with this number that it forwards
    Renew { id: String, profile: Option<usize> },
    /// Print a profile's own credentials
    Profile { name: ProfileName },
    /// Wait until stdin ends
    Wait,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum EksCommand {
    /// The same as `token`
    #[command(
        after_help = "Example:\n  ekstoken eks get-token --cluster-name prod --query status.token \
            --output text"
    )]
    GetToken(Box<Options>),

    /// The same as `kubeconfig add`
    #[command(after_help = "Example:\n  ekstoken eks update-kubeconfig --name prod --alias prod")]
    UpdateKubeconfig(Box<Add>),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum KubeconfigCommand {
    /// Add a context for a cluster, or for every cluster that a search finds
    #[command(
        after_help = "Example:\n  ekstoken kubeconfig add --cluster-name prod --region eu-west-1"
    )]
    Add(Box<Add>),

    /// Repeat the searches that wrote the contexts, adding and pruning
    #[command(after_help = "Example:\n  ekstoken kubeconfig sync --dry-run")]
    Sync(SyncArgs),

    /// Remove contexts, so that sync does not bring them back
    #[command(after_help = "Example:\n  ekstoken kubeconfig remove 'sandbox/*' --dry-run")]
    Remove(Remove),

    /// Switch `aws eks get-token` and aws-iam-authenticator entries to ekstoken, or back
    #[command(after_help = "Example:\n  ekstoken kubeconfig convert --context prod --dry-run")]
    Convert(Convert),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TerraformSubcommand {
    /// List how each provider authenticates, and find frozen tokens
    #[command(after_help = "Example:\n  ekstoken terraform check infra --fail-on warning")]
    Check(CheckArgs),

    /// Switch providers to ekstoken, with the same signer
    #[command(
        after_help = "Example:\n  ekstoken terraform convert infra --plan-role ci-plan --dry-run"
    )]
    Convert(TerraformConvert),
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
