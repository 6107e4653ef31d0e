//! The options that every signing command shares. Plain comments sit on the structs, because clap would take a
//! doc comment there for the command's description.

use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};

use crate::aws::iam::{RoleArn, RolePattern};
use crate::base::names::{
    ClusterName, Endpoint, ExternalId, ProfileName, Region, SessionDuration, SessionName, Timeout,
};
use crate::broker::OidcSource;
use crate::broker::cache::Store;
use crate::guard::phase::Stage;

/// Which program's command line this is. The AWS CLI ignores the authenticator's variables, so its spelling does too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Own,
    AwsCli,
}

#[derive(Args, Clone, Debug, Default)]
pub struct Options {
    /// The cluster that the token is for
    #[arg(long, value_name = "NAME")]
    pub cluster_name: Option<ClusterName>,

    /// The same, as Outposts and aws-iam-authenticator spell it
    #[arg(short = 'i', long, value_name = "ID", conflicts_with = "cluster_name")]
    pub cluster_id: Option<ClusterName>,

    /// The AWS region
    #[arg(long)]
    pub region: Option<Region>,

    /// The AWS profile. Unlike AWS_PROFILE, it beats exported keys
    #[arg(long, value_name = "NAME")]
    pub profile: Option<ProfileName>,

    /// Assume this role, and sign as it
    #[arg(
        short = 'r',
        long,
        visible_alias = "role",
        value_name = "ARN",
        help_heading = "Role"
    )]
    pub role_arn: Option<RoleArn>,

    /// The external ID that the role's trust policy asks for
    #[arg(short = 'e', long, value_name = "ID", help_heading = "Role")]
    pub external_id: Option<ExternalId>,

    /// The role session's name [default: EKSGetTokenAuth]
    #[arg(short = 's', long, value_name = "NAME", help_heading = "Role")]
    pub session_name: Option<SessionName>,

    /// Name the role session after the caller's own
    #[arg(long, help_heading = "Role", action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", hide_possible_values = true)]
    pub forward_session_name: Option<bool>,

    /// How long the role session lasts, such as 3600, 90m or 2h
    #[arg(long, value_name = "TIME", help_heading = "Role")]
    pub duration: Option<SessionDuration>,

    /// Sign in with a CI job's token: github, env:NAME or file:PATH [env: EKSTOKEN_OIDC]
    #[arg(long, value_name = "SOURCE", help_heading = "Role")]
    pub oidc: Option<OidcSource>,

    /// The audience to ask GitHub for [default: sts.amazonaws.com]
    #[arg(long, value_name = "AUDIENCE", help_heading = "Role", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub oidc_audience: Option<String>,

    /// A role that never gets a token in an apply [env: EKSTOKEN_PLAN_ROLE]
    #[arg(long, value_name = "ROLE", help_heading = "Guard")]
    pub plan_role: Vec<RolePattern>,

    /// In an apply, only this role gets a token [env: EKSTOKEN_APPLY_ROLE]
    #[arg(long, value_name = "ROLE", help_heading = "Guard")]
    pub apply_role: Vec<RolePattern>,

    /// In any phase, only this role gets a token [env: EKSTOKEN_EXPECT_ROLE]
    #[arg(long, value_name = "ROLE", help_heading = "Guard")]
    pub expect_role: Vec<RolePattern>,

    /// One more phase signal. Any signal that says apply wins [env: EKSTOKEN_PHASE]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Guard")]
    pub phase: Vec<Stage>,

    /// The output's form
    #[arg(
        long,
        value_enum,
        value_name = "FORMAT",
        ignore_case = true,
        help_heading = "Output"
    )]
    pub output: Option<Format>,

    /// Print one field of the ExecCredential, such as status.token
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    pub query: Option<String>,

    /// Print the bare token
    #[arg(long, help_heading = "Output", action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", hide_possible_values = true)]
    pub token_only: Option<bool>,

    /// Say on stderr where the credentials came from
    #[arg(long, help_heading = "Output")]
    pub debug: bool,

    /// Where sessions are cached [env: EKSTOKEN_CACHE] [default: auto]
    #[arg(
        long,
        value_enum,
        value_name = "STORE",
        ignore_case = true,
        help_heading = "Cache and network"
    )]
    pub cache_store: Option<Store>,

    /// Give up on a call (20 s), or a prompt or helper program (120 s), after this long [env: EKSTOKEN_TIMEOUT]
    #[arg(long, value_name = "SECONDS", help_heading = "Cache and network")]
    pub timeout: Option<Timeout>,

    /// Trust these certificate authorities for calls to AWS [env: AWS_CA_BUNDLE]
    #[arg(long, value_name = "FILE", help_heading = "Cache and network")]
    pub ca_bundle: Option<PathBuf>,

    /// Call the EKS API here. It has no effect on the token
    #[arg(long, value_name = "URL", help_heading = "Cache and network")]
    pub endpoint_url: Option<Endpoint>,

    /// Put this URL in the token, for an emulator. EKS rejects such a token
    #[arg(long, value_name = "URL", help_heading = "Cache and network")]
    pub token_url: Option<Endpoint>,

    /// Read aws-iam-authenticator's settings from this YAML file
    #[arg(short = 'c', long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    #[command(flatten)]
    pub inherited: CompatArgs,
}

// The rest of the AWS CLI's and the authenticator's flags, so that their command lines work unchanged.
// Those with a leading underscore concern that program's own pager, prompts, colours and logs.
#[derive(Args, Clone, Debug, Default)]
pub struct CompatArgs {
    #[arg(long, hide = true)]
    pub no_verify_ssl: bool,
    #[arg(long, hide = true)]
    pub cli_connect_timeout: Option<u16>,
    #[arg(long, hide = true)]
    pub cli_read_timeout: Option<u16>,
    #[arg(long = "color", hide = true, value_parser = ["on", "off", "auto"])]
    _color: Option<String>,
    #[arg(long = "no-paginate", hide = true)]
    _no_paginate: bool,
    #[arg(long = "no-cli-pager", hide = true)]
    _no_cli_pager: bool,
    #[arg(long = "no-cli-auto-prompt", hide = true)]
    _no_cli_auto_prompt: bool,
    #[arg(long = "cli-binary-format", hide = true)]
    _cli_binary_format: Option<String>,
    #[arg(long = "cli-error-format", hide = true)]
    _cli_error_format: Option<String>,
    // Sessions are cached whether or not it is given.
    #[arg(long, hide = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub cache: Option<bool>,
    #[arg(short = 'l', long = "log-format", hide = true)]
    _log_format: Option<String>,
    #[arg(short = 'v', long = "log-verbosity", hide = true)]
    _log_verbosity: Option<String>,
    #[arg(long = "feature-gates", hide = true)]
    _feature_gates: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Text,
    Yaml,
    Off,
}

// The options of a command that can also take them from a kubeconfig.
#[derive(Args, Clone)]
pub struct Target {
    /// Take the options from this kubeconfig context's exec entry
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// The kubeconfig to read. Without --context, its current context is used
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    pub options: Options,
}

impl Options {
    pub fn cluster(&self) -> Option<&ClusterName> {
        self.cluster_name.as_ref().or(self.cluster_id.as_ref())
    }

    /// These options laid over those of a kubeconfig entry. The entry's output options do not carry over.
    pub fn over(self, entry: Self) -> Self {
        let replacing = |ours: Vec<RolePattern>, theirs: Vec<RolePattern>| {
            if ours.is_empty() { theirs } else { ours }
        };
        Self {
            cluster_name: self.cluster().or(entry.cluster()).cloned(),
            cluster_id: None,
            region: self.region.or(entry.region),
            profile: self.profile.or(entry.profile),
            role_arn: self.role_arn.or(entry.role_arn),
            external_id: self.external_id.or(entry.external_id),
            session_name: self.session_name.or(entry.session_name),
            forward_session_name: self.forward_session_name.or(entry.forward_session_name),
            duration: self.duration.or(entry.duration),
            oidc: self.oidc.or(entry.oidc),
            oidc_audience: self.oidc_audience.or(entry.oidc_audience),
            plan_role: [self.plan_role, entry.plan_role].concat(),
            apply_role: replacing(self.apply_role, entry.apply_role),
            expect_role: replacing(self.expect_role, entry.expect_role),
            phase: [self.phase, entry.phase].concat(),
            cache_store: self.cache_store.or(entry.cache_store),
            timeout: self.timeout.or(entry.timeout),
            ca_bundle: self.ca_bundle.or(entry.ca_bundle),
            endpoint_url: self.endpoint_url.or(entry.endpoint_url),
            token_url: self.token_url.or(entry.token_url),
            config: self.config.or(entry.config),
            inherited: CompatArgs {
                no_verify_ssl: self.inherited.no_verify_ssl || entry.inherited.no_verify_ssl,
                ..self.inherited
            },
            ..self
        }
    }
}
