//! The flags that decide who signs and how. A flag that is declared here is accepted by every
//! signing command, and is carried into kubeconfig entries and provider blocks.

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use ekstoken_base::error::Result;
use ekstoken_base::http::ProxyUrl;
use ekstoken_base::iam::{RoleArn, RolePattern};
use ekstoken_base::names::{
    ClusterName, Endpoint, ExternalId, Namespace, ProfileName, Region, SessionDuration,
    SessionName, SsoRoleName, SsoSessionName,
};
use ekstoken_base::time::Timeout;
use ekstoken_guard::Stage;

use super::group::{CommandHelp, Flag, FlagValue, SwitchArg, option_group};
use super::values::ServerArg;
use super::{AutoLogin, OidcSource, Store};
use crate::AccountArg;

const ROLE: &str = "Role";
const SSO: &str = "SSO";
const GUARD: &str = "Guard";
const VERIFY: &str = "Asking the cluster";
const NETWORK: &str = "Cache and network";

const ASKS_NO_CLUSTER: CommandHelp =
    CommandHelp::unused_by(&["credentials", "exec", "whoami", "doctor", "login"]);

const CLUSTER_NAME_HELP: CommandHelp = CommandHelp {
    unused_by: &[],
    described: &[
        ("credentials", ARN_ONLY),
        ("exec", ARN_ONLY),
        ("login", ARN_ONLY),
        (
            "doctor",
            "The cluster to ask [default: the current context's]",
        ),
        (
            "add",
            "The cluster to add. An ARN also gives its region and account",
        ),
    ],
};
const SSO_ROLE_HELP: CommandHelp = CommandHelp {
    unused_by: &[],
    described: &[("add", "A permission set to write contexts for. It repeats")],
};
const ACCOUNT_HELP: CommandHelp = CommandHelp {
    unused_by: &[],
    described: &[("add", "Only this account, by its ID or its SSO name")],
};
const ARN_ONLY: &str = "A cluster's ARN, to take the region and the account from";

const PROXY_URL_HELP: CommandHelp = CommandHelp {
    described: &[("add", "Have clients reach the cluster through this proxy")],
    ..ASKS_NO_CLUSTER
};

const NAMESPACE_HELP: CommandHelp = CommandHelp {
    unused_by: &["credentials", "exec", "whoami", "login"],
    described: &[
        (
            "doctor",
            "Check the rights in this namespace. It repeats [default: the context's]",
        ),
        ("add", "The context's namespace"),
    ],
};

option_group! {
    pub struct IdentityOptions {
        /// The cluster that the token is for. An ARN also gives its region and account
        #[arg(long, value_name = "NAME")]
        #[arg(add = CLUSTER_NAME_HELP)]
        pub cluster_name: Option<ClusterName>,

        /// The same, as Outposts and aws-iam-authenticator spell it
        #[arg(short = 'i', long, value_name = "ID", conflicts_with = "cluster_name")]
        #[arg(add = CommandHelp::unused_by(&["credentials", "exec", "login"]))]
        pub cluster_id: Option<ClusterName>,

        /// The AWS region
        #[arg(long)]
        pub region: Option<Region>,

        /// The AWS profile. Unlike AWS_PROFILE, it beats exported keys
        #[arg(long, value_name = "NAME")]
        pub profile: Option<ProfileName>,

        /// Use this [sso-session] of the AWS config in place of a profile
        #[arg(long, value_name = "NAME", conflicts_with_all = ["profile", "oidc"])]
        #[arg(help_heading = SSO)]
        pub sso_session: Option<SsoSessionName>,

        /// The permission set to use in --account
        #[arg(long, value_name = "NAME", help_heading = SSO, add = SSO_ROLE_HELP)]
        pub sso_role: Vec<SsoRoleName>,

        /// `false` never offers a sign-in, and `always` opens the browser even with no terminal
        /// [env: EKSTOKEN_AUTO_LOGIN]
        #[arg(long, go_style_switch = "WHEN", help_heading = SSO)]
        #[arg(add = CommandHelp::unused_by(&["whoami", "doctor", "login", "snippet"]))]
        pub auto_login: Option<AutoLogin>,

        /// Assume this role, and sign as it
        #[arg(short = 'r', long, visible_alias = "role", value_name = "ARN", help_heading = ROLE)]
        pub role_arn: Option<RoleArn>,

        /// The external ID that the role's trust policy asks for
        #[arg(short = 'e', long, value_name = "ID", help_heading = ROLE)]
        pub external_id: Option<ExternalId>,

        /// The role session's name [env: EKSTOKEN_SESSION_NAME] [default: EKSGetTokenAuth]
        #[arg(short = 's', long, value_name = "NAME", help_heading = ROLE)]
        pub session_name: Option<SessionName>,

        /// Name the role session after the caller's own
        #[arg(long, go_style_switch = "BOOL", help_heading = ROLE)]
        pub forward_session_name: Option<bool>,

        /// How long the role session lasts, such as 3600, 90m or 2h
        #[arg(long, value_name = "TIME", help_heading = ROLE)]
        pub duration: Option<SessionDuration>,

        /// Sign in with a CI job's token: github, env:NAME or file:PATH [env: EKSTOKEN_OIDC]
        #[arg(long, value_name = "SOURCE", help_heading = ROLE)]
        pub oidc: Option<OidcSource>,

        /// The audience to ask GitHub for [default: sts.amazonaws.com]
        #[arg(long, value_name = "AUDIENCE", help_heading = ROLE)]
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        pub oidc_audience: Option<String>,
    }
}

option_group! {
    pub struct GuardOptions {
        /// Assume this role on the way to the one that signs. It repeats [env: EKSTOKEN_VIA]
        #[arg(long, value_name = "ARN", help_heading = ROLE)]
        pub via: Vec<RoleArn>,

        /// A role that never gets a token in an apply [env: EKSTOKEN_PLAN_ROLE]
        #[arg(long, value_name = "ROLE", help_heading = GUARD)]
        pub plan_role: Vec<RolePattern>,

        /// In an apply, only this role gets a token [env: EKSTOKEN_APPLY_ROLE]
        #[arg(long, value_name = "ROLE", help_heading = GUARD)]
        pub apply_role: Vec<RolePattern>,

        /// In any phase, only this role gets a token [env: EKSTOKEN_EXPECT_ROLE]
        #[arg(long, value_name = "ROLE", help_heading = GUARD)]
        pub expect_role: Vec<RolePattern>,

        /// The account of --sso-role, and of the plan and apply roles to pick from those declared
        #[arg(long, value_name = "ID", help_heading = GUARD, add = ACCOUNT_HELP)]
        pub account: Option<AccountArg>,

        /// One more phase signal. Any signal that says apply wins [env: EKSTOKEN_PHASE]
        #[arg(long, value_parser = stage_parser(), ignore_case = true, help_heading = GUARD)]
        pub phase: Vec<Stage>,
    }
}

option_group! {
    pub struct VerifyOptions {
        /// Before replying, ask the cluster whether it accepts the token. `false` also turns off
        /// the helm provider's default check [env: EKSTOKEN_VERIFY]
        #[arg(long, go_style_switch = "BOOL", help_heading = VERIFY, add = ASKS_NO_CLUSTER)]
        pub verify: Option<bool>,

        /// The API server to ask. An empty value is unknown at plan time, and skips --verify
        #[arg(long, value_name = "URL", help_heading = VERIFY, add = ASKS_NO_CLUSTER)]
        pub server: Option<ServerArg>,

        /// That server's certificate authority, in base64
        #[arg(long, value_name = "BASE64", help_heading = VERIFY, add = ASKS_NO_CLUSTER)]
        pub ca_data: Option<String>,

        /// The name to expect in that server's certificate, as behind a port forward
        #[arg(long, value_name = "NAME", help_heading = VERIFY, add = ASKS_NO_CLUSTER)]
        pub tls_server_name: Option<String>,

        /// Reach that server through this HTTP or SOCKS proxy
        #[arg(long, value_name = "URL", help_heading = VERIFY, add = PROXY_URL_HELP)]
        pub proxy_url: Option<ProxyUrl>,

        /// Do not check that server's certificate
        #[arg(long, go_style_switch = "BOOL", help_heading = VERIFY, add = ASKS_NO_CLUSTER)]
        pub insecure_skip_tls_verify: Option<bool>,

        /// Where the helm provider must be able to read its releases. It repeats
        #[arg(short = 'n', long, value_name = "NAME", help_heading = VERIFY, add = NAMESPACE_HELP)]
        pub namespace: Vec<Namespace>,
    }
}

option_group! {
    pub struct NetworkOptions {
        /// Where sessions are cached [env: EKSTOKEN_CACHE] [default: auto]
        #[arg(long, value_name = "STORE", help_heading = NETWORK)]
        #[arg(value_parser = store_parser(), ignore_case = true)]
        pub cache_store: Option<Store>,

        /// Cache what a credential_process prints, until it expires [env: EKSTOKEN_CACHE_PROCESS]
        #[arg(long, go_style_switch = "BOOL", help_heading = NETWORK)]
        pub cache_process: Option<bool>,

        /// Give up on a call (20 s), or a prompt or helper program (120 s), after this long
        /// [env: EKSTOKEN_TIMEOUT]
        #[arg(long, value_name = "SECONDS", help_heading = NETWORK)]
        pub timeout: Option<Timeout>,

        /// Trust these certificate authorities for calls to AWS [env: AWS_CA_BUNDLE]
        #[arg(long, value_name = "FILE", help_heading = NETWORK)]
        pub ca_bundle: Option<PathBuf>,

        /// Call the EKS API here. It has no effect on the token
        #[arg(long, value_name = "URL", help_heading = NETWORK)]
        #[arg(add = CommandHelp::unused_by(&["credentials", "exec", "whoami", "login", "snippet"]))]
        pub endpoint_url: Option<Endpoint>,

        /// Put this URL in the token, for an emulator. EKS rejects such a token
        #[arg(long, value_name = "URL", help_heading = NETWORK)]
        #[arg(add = CommandHelp::unused_by(&["credentials", "exec", "whoami", "login"]))]
        pub token_url: Option<Endpoint>,
    }
}

option_group! {
    pub struct AuthenticatorOptions {
        /// Read aws-iam-authenticator's settings from this YAML file
        #[arg(short = 'c', long, value_name = "FILE")]
        pub config: Option<PathBuf>,
    }
}

fn stage_parser() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(["plan", "apply"]).try_map(|name| name.parse::<Stage>())
}

fn store_parser() -> impl TypedValueParser<Value = Store> {
    PossibleValuesParser::new(Store::ALL.map(Store::name)).try_map(|name| name.parse::<Store>())
}
