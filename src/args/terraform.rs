//! The arguments of the commands for Terraform: `scan`, `check`, `convert` and `snippet`.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use ekstoken_args::{GuardOptions, Options, Program, SwitchArg};
use ekstoken_base::iam::RolePattern;
use ekstoken_base::names::Namespace;
use ekstoken_terraform::finding::Level;
use ekstoken_terraform::hcl::is_identifier;
use ekstoken_terraform::source::Exclusion;

#[derive(Args)]
pub struct CheckArgs {
    /// A folder to search, or a source file
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,

    #[command(flatten)]
    pub gate: Gate,
}

#[derive(Args)]
pub struct Gate {
    /// A role that must not sign the apply [env: EKSTOKEN_PLAN_ROLE]
    #[arg(long, value_name = "ROLE")]
    pub plan_role: Vec<RolePattern>,

    /// Pass over the files and folders that match. It repeats
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<Exclusion>,
    /// Print the report as text, JSON, SARIF or GitHub annotations
    #[arg(short = 'o', long, value_enum, value_name = "FORMAT")]
    #[arg(ignore_case = true, default_value = "text")]
    pub output: GateFormat,

    /// The mildest level that exits 11
    #[arg(long, value_enum, value_name = "LEVEL", ignore_case = true)]
    #[arg(default_value = "stored")]
    pub fail_on: FailOn,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum GateFormat {
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Replayed,
    Stored,
    Warning,
}

impl FailOn {
    pub fn level(self) -> Level {
        match self {
            Self::Replayed => Level::Replayed,
            Self::Stored => Level::Stored,
            Self::Warning => Level::Warning,
        }
    }
}

#[derive(Args)]
pub struct Scan {
    /// A saved plan, `show -json` output, a state file, a folder to search for those, or `-`
    /// for stdin
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,

    /// A helm_release that is really gone, and that this plan may create again. It repeats
    #[arg(long, value_name = "ADDRESS")]
    pub allow_deleted: Vec<String>,

    #[command(flatten)]
    pub gate: Gate,
}

#[derive(Args)]
pub struct TerraformConvert {
    /// Folders, which are searched to any depth, or files
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,

    /// Show the diff, with possible secrets masked, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Where providers find ekstoken, if it is not on PATH
    #[arg(long, value_name = "PATH", default_value = "ekstoken")]
    pub command: Program,

    /// Pass over the files and folders that match. It repeats
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<Exclusion>,

    /// Where helm 3.x must be able to read its releases. It repeats
    #[arg(short = 'n', long, value_name = "NAME")]
    pub namespace: Vec<Namespace>,

    /// With `false`, helm 3.x never asks the cluster whether it accepts the token
    #[arg(long, go_style_switch = "BOOL")]
    pub verify: Option<bool>,

    #[command(flatten)]
    pub guard: GuardOptions,
}

#[derive(Args)]
pub struct Snippet {
    /// The providers to print blocks for
    #[arg(
        long,
        value_enum,
        value_name = "NAME",
        value_delimiter = ',',
        ignore_case = true
    )]
    #[arg(default_value = "kubernetes,helm3")]
    pub provider: Vec<SnippetProvider>,

    /// Where the blocks get the cluster's address and certificate authority
    #[arg(
        long,
        value_enum,
        value_name = "SOURCE",
        ignore_case = true,
        default_value = "data"
    )]
    pub host_from: HostSource,

    /// The providers' alias. It also goes into the names of the data source and the variables
    #[arg(long, value_name = "NAME")]
    pub alias: Option<Alias>,

    /// Where providers find ekstoken, if it is not on PATH
    #[arg(long, value_name = "PATH", default_value = "ekstoken")]
    pub command: Program,

    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum SnippetProvider {
    Kubernetes,
    /// The helm provider, version 3.x
    #[value(alias = "helm")]
    Helm3,
    /// The helm provider, version 2.x
    Helm2,
    Kubectl,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum HostSource {
    /// An aws_eks_cluster data source, which needs the AWS provider
    Data,
    /// Two input variables
    Variables,
}

/// A provider's alias, which is also valid inside the name of a variable or a data source.
#[derive(Clone)]
pub struct Alias(String);

impl Alias {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Alias {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !is_identifier(text) {
            return Err("an alias starts with a letter or _, and has letters, digits, _ and -");
        }
        Ok(Self(text.to_owned()))
    }
}
