//! Completion scripts, and man pages made from the argument definitions.
//!
//! Each list is one text, with a term, two spaces and its meaning on each line. A table of pointers
//! would have to be relocated at every start.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use clap_complete::Shell;
use clap_mangen::roff::{Roff, bold, roman};
use ekstoken_base::error::Result;

use crate::args::Cli;
use crate::completion;

pub fn completions(shell: Shell, out: &mut dyn Write) -> Result<()> {
    Ok(completion::write_script(shell, out)?)
}

pub fn man_pages(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let root = Cli::documented(Cli::accepted().disable_help_subcommand(true));
    clap_mangen::generate_to(root, folder)?;

    let mut main_page = File::options()
        .append(true)
        .open(folder.join("ekstoken.1"))?;
    Ok(main_page.write_all(sections().as_bytes())?)
}

const VARIABLES: &str = "\
AWS_REGION, AWS_DEFAULT_REGION  The region, unless --region is given.
AWS_PROFILE, AWS_DEFAULT_PROFILE  The profile. Unlike --profile, they give way to exported keys.
AWS_CA_BUNDLE  Certificate authorities to trust for calls to AWS.
EKSTOKEN_PLAN_ROLE  Roles that never get a token in an apply.
EKSTOKEN_APPLY_ROLE  In an apply, only these roles get a token.
EKSTOKEN_EXPECT_ROLE  In any phase, only these roles get a token.
EKSTOKEN_PHASE  One more phase signal: plan or apply.
EKSTOKEN_GUARD  enforce, or warn to issue the tokens that would be refused.
EKSTOKEN_AUDIT_LOG  A file that gets one line for each decision.
EKSTOKEN_VERIFY  Before replying, ask the cluster whether it accepts the token.
EKSTOKEN_ON_FAILURE  exit turns off the special handling of failures under Terraform.
EKSTOKEN_OIDC  Sign in with a CI job's token: github, env:NAME or file:PATH.
EKSTOKEN_VIA  Roles to assume on the way to the one that signs.
EKSTOKEN_SESSION_NAME  The role session's name.
EKSTOKEN_AUTO_LOGIN  Sign in when the SSO sign-in has ended and a person is there.
EKSTOKEN_CACHE  How sessions are cached: auto, keyring, file or none.
EKSTOKEN_CACHE_DIR  The cache folder.
EKSTOKEN_CACHE_PROCESS  Cache what a credential_process prints, until it expires.
EKSTOKEN_KEYRING  On Linux, use only kernel or only secret-service.
EKSTOKEN_TIMEOUT  Seconds for one call with its retries, or for a prompt or helper program.
EKSTOKEN_INSIDE  Set by the command that whoami, doctor and login print for a wrapped context.
BROWSER  The browser for an SSO sign-in.
NO_COLOR  No colour on a terminal.";

const FILES: &str = "\
~/.aws/config  Profiles and SSO sessions. AWS_CONFIG_FILE names another file.
~/.aws/credentials  The keys of profiles. AWS_SHARED_CREDENTIALS_FILE names another file.
~/.aws/sso/cache  SSO sign-ins, shared with the AWS CLI.
~/.aws/login/cache  The sign-ins of aws login.
~/.kube/config  The kubeconfig. KUBECONFIG or --kubeconfig names other files.
~/.cache/ekstoken  Cached sessions, and the last failure of token. On macOS it is under \
    ~/Library/Caches. EKSTOKEN_CACHE_DIR or XDG_CACHE_HOME moves it.";

const EXIT_CODES: &str = "\
0  Success.
1  Internal fault, or the output cannot be written.
2  Usage.
3  Unreadable configuration or input.
4  No credentials.
5  Sign-in needed: expired, SSO, MFA.
6  AWS rejected or denied the request.
7  Unreachable, still throttled after the retries, timed out, or interrupted by a signal under a \
    Terraform provider.
10  Refused by the guard.
11  doctor, inspect, scan or terraform check found a problem.";

/// The sections, in roff.
pub fn sections() -> String {
    let mut roff = Roff::new();
    add_section(&mut roff, "ENVIRONMENT", VARIABLES);
    add_section(&mut roff, "FILES", FILES);
    add_section(&mut roff, "EXIT STATUS", EXIT_CODES);
    roff.to_roff()
}

fn add_section(roff: &mut Roff, heading: &str, list: &str) {
    roff.control("SH", [heading]);
    for line in list.lines() {
        let (term, meaning) = line.split_once("  ").unwrap_or((line, ""));
        roff.control("TP", []);
        roff.text([bold(term)]);
        roff.text([roman(meaning)]);
    }
}
