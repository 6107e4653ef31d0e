//! Adding contexts for one cluster, or for every cluster that a search finds.

mod entries;
mod fleet;
mod lookup;
mod notices;
mod omissions;
mod restoring;
mod saving;
mod template;

use std::io::Write;

use ekstoken_args::{CommandLine, Dialect};
use ekstoken_base::error::Result;
use ekstoken_base::os::env;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_base::text::shell_word;
use ekstoken_broker::{Request, Session};

use self::entries::{Entries, Found, entry_options};
use self::fleet::SearchResults;
use self::saving::{Changes, Files};
use crate::options::Add;
use crate::{ContextExtras, SearchCommand};

/// Finds the clusters that `add` asks for, and saves their entries or shows them.
pub fn add_clusters(
    add: &Add,
    request: Request,
    dialect: Dialect,
    host: &Host,
    out: &mut dyn Write,
) -> Result<()> {
    let entries = Entries::new(add, host)?;
    if add.all && add.regions.is_empty() {
        notices::warn_of_several_regions(&CommandLine::new(env::arguments()));
    }
    let files = Files::new(add, host);
    let search = search_command(add);

    let mut findings = match &search {
        Some(search) if add.prune => {
            fleet::search(add, request, &files.recorded_clusters(search)?, host)?
        }
        Some(_) => fleet::search(add, request, &[], host)?,
        None => find_named_cluster(add, &request, host)?,
    };
    let changes = Changes {
        add,
        additions: entries.additions(&findings.clusters, &mut findings.omissions)?,
        extras: ContextExtras {
            namespace: add.options.verify.namespace.first().cloned(),
            search,
        },
        gone: findings.gone,
    };

    if changes.additions.is_empty() {
        warn("found no cluster to add.");
    }
    if add.editing.dry_run {
        changes.preview(&files, dialect, host, out)?;
    } else {
        changes.save(&files, host, out)?;
    }
    findings.omissions.report(add.verbose)
}

fn find_named_cluster(add: &Add, request: &Request, host: &Host) -> Result<SearchResults> {
    let session = Session::open(request, host)?;
    let found = Found {
        cluster: lookup::named_cluster(add, &session)?,
        options: entry_options(&session)?,
        account_name: None,
    };
    Ok(SearchResults {
        clusters: vec![found],
        ..SearchResults::default()
    })
}

/// What marks the contexts that `--all` writes. Kubeconfigs hold this text, so it must not change.
///
/// Regions and `--account` are left out: they only decide how much of a search one run covers.
fn search_command(add: &Add) -> Option<SearchCommand> {
    if !add.all {
        return None;
    }
    let identity = &add.options.identity;
    let mut command = "kubeconfig add --all".to_owned();
    let mut patterns = add.profiles.clone();
    patterns.sort();
    append_flag(&mut command, "--profiles", &patterns);
    append_flag(&mut command, "--profile", identity.profile.as_slice());
    append_flag(
        &mut command,
        "--sso-session",
        identity.sso_session.as_slice(),
    );
    append_flag(&mut command, "--sso-role", identity.sso_role.as_slice());
    append_flag(&mut command, "--role-arn", identity.role_arn.as_slice());
    append_flag(&mut command, "--alias", add.alias.as_slice());
    append_flag(&mut command, "--user-alias", add.user_alias.as_slice());
    let endpoint_url = add.options.network.endpoint_url.as_slice();
    append_flag(&mut command, "--endpoint-url", endpoint_url);
    Some(SearchCommand(command))
}

fn append_flag(command: &mut String, flag: &str, values: &[impl ToString]) {
    for value in values {
        *command += &format!(" {flag} {}", shell_word(&value.to_string()));
    }
}
