//! `kubeconfig add` and `eks update-kubeconfig`.

use std::io::Write;

use super::entries::{Entries, Found, entry_options};
use super::fleet::{self, Findings};
use super::saving::{Changes, Files};
use super::{lookup, notices};
use crate::base::error::Result;
use crate::base::text::shell_word;
use crate::cli::args::{Add, Dialect, Options};
use crate::cli::request;
use crate::guard::Job;
use crate::kube::config::{ContextExtras, SearchCommand};
use crate::os::env;
use crate::os::host::Host;
use crate::os::terminal::warn;
use crate::session::{Request, Session};

pub fn run(add: &Add, dialect: Dialect, host: &Host, out: &mut dyn Write) -> Result<()> {
    // The AWS CLI takes these here, and ignores them.
    if dialect == Dialect::Own {
        add.options.refuse_output_options()?;
    }
    let mut options = add.options.clone();
    if let Some(name) = &add.name {
        options.identity.cluster_name = Some(name.clone());
    }
    let request = request::build(&options, dialect, &Job::of(host))?;
    let entries = Entries::new(add, host)?;
    if add.all && add.regions.is_empty() {
        notices::warn_of_several_regions(&env::arguments());
    }
    let files = Files::new(add, host);
    let search = search_command(add);

    let mut findings = if add.is_fleet_search() {
        let recorded = match &search {
            Some(search) if add.prune => files.recorded_clusters(search)?,
            _ => Vec::new(),
        };
        fleet::search(add, request, &recorded, host)?
    } else {
        look_in_one_region(add, options, &request, host)?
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
        changes.preview(&files, dialect, out)?;
    } else {
        changes.save(&files, host, out)?;
    }
    findings.omissions.report(add.verbose)
}

fn look_in_one_region(
    add: &Add,
    options: Options,
    request: &Request,
    host: &Host,
) -> Result<Findings> {
    let session = Session::open(request, host)?;
    let clusters = lookup::clusters(add, &session)?;
    let options = entry_options(options, &session)?;
    let mut findings = Findings::default();
    for cluster in clusters {
        findings.clusters.push(Found {
            cluster,
            options: options.clone(),
            account_name: None,
        });
    }
    Ok(findings)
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
