//! What `add` says on stderr: each effect that the command line does not show.

use std::collections::BTreeSet;

use ekstoken_args::{CommandLine, Flag, Options};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::terminal::warn;
use ekstoken_broker::Signer;
use ekstoken_entry::{ExecEntry, TokenCall, Unwrapped};

use crate::addition::EntryUpdate;
use crate::placement::Effect;
use crate::{Addition, Placed};

const GUARD_FLAGS: &[&str] = &[
    "--plan-role",
    "--apply-role",
    "--expect-role",
    "--account",
    "--phase",
    "--verify",
];
const GUARD_VARIABLES: &[&str] = &[
    "EKSTOKEN_PLAN_ROLE",
    "EKSTOKEN_APPLY_ROLE",
    "EKSTOKEN_EXPECT_ROLE",
    "EKSTOKEN_PHASE",
    "EKSTOKEN_VERIFY",
];
const IDENTITY_FLAGS: &[&str] = &[
    "--profile",
    "--sso-session",
    "--sso-role",
    "--role-arn",
    "--via",
    "--session-name",
    "--forward-session-name",
    "--oidc",
    "--config",
];
/// The variables that choose who signs, and whose values are not secret.
const IDENTITY_VARIABLES: &[&str] = &[
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "DEFAULT_ROLE",
    "AWS_ROLE_ARN",
];

/// Warns if `--region` is given with several values. `--all` covers only the last.
pub fn warn_of_several_regions(line: &CommandLine) {
    let regions = line.values_of("--region");
    if let Some(last) = regions.last()
        && regions.iter().any(|region| region != last)
    {
        warn(&format!(
            "--region is given more than once, and only the last, {last}, counts. \
             To search several, give --regions A,B."
        ));
    }
}

pub fn warn_of_changes(additions: &[Addition], placed: &[Placed], env: &Environment) {
    for (addition, placed) in additions.iter().zip(placed) {
        let context = &addition.context;
        if let Some(other) = &placed.name_kept_for {
            warn(&format!(
                "context {other} depends on user {}, so context {context} has its own user, {}.",
                addition.user, placed.user
            ));
        }
        if let Some(other) = &placed.also_redirected {
            warn(&format!(
                "the server or proxy changes for every context of cluster {}, such as {other}.",
                addition.cluster
            ));
        }
        if placed.replaces_a_user() && matches!(addition.entry, EntryUpdate::New(_)) {
            warn_of_replacement(context, placed, env);
        }
    }
    let mut written = additions
        .iter()
        .zip(placed)
        .filter(|(it, placed)| it.entry != EntryUpdate::Kept && placed.effect != Effect::Unchanged);
    if let Some((addition, _)) =
        written.find(|(_, it)| EntrySettings::of(it.new_entry(), env).identity.is_empty())
    {
        warn(&format!(
            "context {} names no identity, so it signs with whatever credentials a shell has. \
             To pin one, add --profile.",
            addition.context
        ));
    }
}

/// What the context's entry signs with.
pub fn signer_in_words(placed: &Placed, env: &Environment) -> String {
    let settings = EntrySettings::of(placed.new_entry(), env);
    if settings.is_plain_call {
        return listed(&settings.identity);
    }
    "settings of its own".to_owned()
}

fn warn_of_replacement(context: &str, placed: &Placed, env: &Environment) {
    let old = EntrySettings::of(placed.old_entry(), env);
    let new = EntrySettings::of(placed.new_entry(), env);
    let dropped: BTreeSet<String> = &old.guard - &new.guard;
    if !dropped.is_empty() {
        warn(&format!(
            "context {context} loses {}. To keep that, run the command again with it.",
            listed(&dropped)
        ));
    }

    let is_comparable = old.is_plain_call && !placed.changes_other_identity();
    let is_same_signer = match (&old.signer, &new.signer) {
        (Some(old), Some(new)) => old == new,
        _ => old.identity == new.identity,
    };
    if is_comparable && is_same_signer {
        return;
    }
    let before = if is_comparable && old.identity != new.identity {
        listed(&old.identity)
    } else {
        "other settings".to_owned()
    };
    warn(&format!(
        "context {context} changes from signing with {before} to signing with {}.",
        listed(&new.identity)
    ));
}

/// What an entry says about the guard and about who signs, in words that can be shown.
#[derive(Default)]
struct EntrySettings {
    guard: BTreeSet<String>,
    identity: BTreeSet<String>,
    /// Whether it asks a known program for a token, with no wrapper.
    is_plain_call: bool,
    /// `None` if it could not sign here.
    signer: Option<Signer>,
}

impl EntrySettings {
    fn of(entry: Option<ExecEntry>, env: &Environment) -> Self {
        let mut settings = Self::default();
        let Some(Ok(entry)) = entry.as_ref().map(Unwrapped::of) else {
            return settings;
        };
        for (name, value) in entry.expected_variables().assignments() {
            if GUARD_VARIABLES.contains(&name) {
                settings.guard.insert(format!("{name}={value}"));
            } else if IDENTITY_VARIABLES.contains(&name) {
                settings.identity.insert(format!("{name}={value}"));
            }
        }
        if let Ok(call) = TokenCall::of(&entry.inner) {
            settings.add_flags(&call.options);
            settings.is_plain_call = entry.wrappers.is_empty();
            settings.signer = crate::signer_of_entry(&entry, env).ok();
        }
        settings
    }

    fn add_flags(&mut self, options: &Options) {
        for Flag { name, value, .. } in options.flags().unwrap_or_default() {
            let list = match name.as_str() {
                _ if value == "false" => continue,
                "--account" if options.identity.sso_session.is_some() => &mut self.identity,
                name if GUARD_FLAGS.contains(&name) => &mut self.guard,
                name if IDENTITY_FLAGS.contains(&name) => &mut self.identity,
                _ => continue,
            };
            list.insert(format!("{name} {value}"));
        }
    }
}

fn listed(settings: &BTreeSet<String>) -> String {
    if settings.is_empty() {
        return "the caller's own credentials".to_owned();
    }
    let settings: Vec<&str> = settings.iter().map(String::as_str).collect();
    settings.join(" ")
}
