//! `kubeconfig add` and `eks update-kubeconfig`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use super::editing::{absolute, warn_if_not_installed};
use super::{lookup, notices};
use crate::aws::Origin;
use crate::aws::eks::Cluster;
use crate::aws::iam::ClusterArn;
use crate::base::error::Result;
use crate::base::names::ProfileName;
use crate::base::text::printable;
use crate::broker::{Chain, OidcSource};
use crate::cli::args::Add;
use crate::cli::args::{Dialect, Options};
use crate::cli::exec_entry::is_token_request;
use crate::cli::request;
use crate::kube::config::{
    self, Access, Addition, ContextLinks, EntryCommand, KubeconfigSet, Placed, Placement,
};
use crate::os::env;
use crate::os::host::Host;
use crate::os::terminal::warn;
use crate::session::Session;

/// An addition counts as safe once the files have stayed unchanged for this long.
const QUIET_PERIOD: Duration = Duration::from_millis(250);
/// How many such periods are waited for at most.
const MAX_CHECKS: usize = 12;

pub fn run(add: &Add, dialect: Dialect, host: &Host, out: &mut dyn Write) -> Result<()> {
    // The AWS CLI takes these here, and ignores them.
    if dialect == Dialect::Own {
        add.options.refuse_output_options()?;
    }
    let mut options = add.options.clone();
    if let Some(name) = &add.name {
        options.identity.cluster_name = Some(name.clone());
    }
    let request = request::build(&options, dialect, &host.env)?;
    let session = Session::open(&request, host)?;
    if add.all {
        notices::warn_of_several_regions(&env::arguments());
    }
    let clusters = lookup::clusters(add, &session)?;
    let options = entry_options(options, &session)?;
    let command = add.editing.entry_command(host)?;
    let mut additions = Vec::new();
    for cluster in clusters {
        additions.push(addition(cluster, &options, &command, add)?);
    }

    let paths = add.editing.paths(host);
    let files = Files {
        other_links: links_of_other_files(add, &paths, host),
        paths,
    };
    if add.editing.dry_run {
        return preview(&additions, add, dialect, &files, out);
    }
    // The report is printed last, so that a slow reader cannot keep the files locked.
    let (report, placed) = write(&additions, add, &files)?;
    restore_until_quiet(&additions, &files, || std::thread::sleep(QUIET_PERIOD))?;
    notices::warn_of_changes(&additions, &placed);
    let entries = placed.iter().filter_map(Placed::new_entry);
    let commands: BTreeSet<String> = entries.map(|entry| entry.command).collect();
    for command in &commands {
        warn_if_not_installed(command, host);
    }
    Ok(out.write_all(&report)?)
}

/// The files to edit, and the contexts in other files that may depend on their users.
struct Files {
    paths: Vec<PathBuf>,
    other_links: ContextLinks,
}

/// The contexts of the files in `KUBECONFIG`, if `--kubeconfig` names one of those. A file that
/// cannot be read has none.
fn links_of_other_files(add: &Add, paths: &[PathBuf], host: &Host) -> ContextLinks {
    let mut links = ContextLinks::default();
    if add.editing.kubeconfig.is_none() || host.env.get("KUBECONFIG").is_none() {
        return links;
    }
    let mut is_listed = false;
    for path in config::search_path(None, &host.env) {
        if let Ok(file) = KubeconfigSet::open(&[path], Access::Read) {
            is_listed |= file.includes(&paths[0]);
            links.extend(&file);
        }
    }
    if is_listed {
        links
    } else {
        ContextLinks::default()
    }
}

/// The options to write into the entry. A client will run it in another folder and with other
/// variables, so paths are made absolute and the profile is named.
fn entry_options(mut options: Options, session: &Session) -> Result<Options> {
    if options.identity.profile.is_none() {
        options.identity.profile = profile_in_use(session);
    }
    if let Some(path) = &mut options.network.ca_bundle {
        *path = absolute(path)?;
    }
    if let Some(path) = &mut options.authenticator.config {
        *path = absolute(path)?;
    }
    if let Some(OidcSource::File(path)) = &mut options.identity.oidc {
        *path = absolute(path)?;
    }
    Ok(options)
}

/// The profile that a variable chose. `None` if exported credentials take precedence over it,
/// because naming it in the entry would then change who signs.
fn profile_in_use(session: &Session) -> Option<ProfileName> {
    let settings = session.broker().settings();
    if !matches!(settings.chosen_by, Origin::Variable(_)) || session.request().oidc.is_some() {
        return None;
    }
    let Ok(chain) = Chain::choose(settings) else {
        return None;
    };
    let name = &settings.profile.name;
    if chain.shadows_profile(settings) {
        warn(&format!(
            "exported credentials beat profile {name}, so it is not pinned. \
             To pin it, add --profile."
        ));
    }
    if chain.is_from_variables() {
        return None;
    }
    Some(name.clone())
}

fn addition(
    cluster: Cluster,
    options: &Options,
    command: &EntryCommand,
    add: &Add,
) -> Result<Addition> {
    let id = cluster.token_id().map(lookup::parse_name).transpose()?;
    let mut options = options.clone();
    options.identity.cluster_name = match id {
        Some(_) => None,
        // An ARN stays, since it also picks the account's roles.
        None if options.cluster_arn().is_some() => options.identity.cluster_name.clone(),
        None => Some(lookup::parse_name(&cluster.name)?),
    };
    options.identity.cluster_id = id;
    options.identity.region = cluster.arn.parse::<ClusterArn>().ok().map(|arn| arn.region);
    let user = add.user_alias.as_ref().unwrap_or(&cluster.arn).clone();
    Ok(Addition {
        context: add.alias.as_ref().unwrap_or(&user).clone(),
        user,
        cluster: cluster.arn,
        server: cluster.endpoint.unwrap_or_default(),
        authority_data: cluster
            .certificate_authority
            .and_then(|authority| authority.data),
        proxy_url: add.proxy_url.as_ref().map(|url| url.as_str().to_owned()),
        command: command.clone(),
        args: options.token_arguments()?,
    })
}

/// Decides where each addition goes. The new context becomes the current one, except that `--all`
/// keeps a current context that is set.
fn place<'a>(
    additions: &[Addition],
    add: &Add,
    store: &'a KubeconfigSet,
    files: &Files,
) -> Result<(Placement<'a>, Vec<Placed>)> {
    let mut placement = Placement::new(store, files.other_links.clone());
    let mut placed = Vec::new();
    for addition in additions {
        placed.push(placement.add(addition)?);
    }
    if !add.all || placement.file_with_current_context().is_none() {
        placement.select(&additions[0].context, placed[0].context_file);
    }
    Ok((placement, placed))
}

/// Prints a diff for `--dry-run`, or the whole file when standing in for the AWS CLI.
fn preview(
    additions: &[Addition],
    add: &Add,
    dialect: Dialect,
    files: &Files,
    out: &mut dyn Write,
) -> Result<()> {
    let store = KubeconfigSet::open(&files.paths, Access::Read)?;
    let (placement, placed) = place(additions, add, &store, files)?;
    let revisions = placement.revisions()?;
    notices::warn_of_changes(additions, &placed);
    if dialect == Dialect::Own {
        for revision in &revisions {
            config::write_diff(revision, is_token_request, out)?;
        }
        return Ok(());
    }
    let file = &store.files[placed[0].context_file];
    let revision = revisions
        .iter()
        .find(|revision| revision.file.path == file.path);
    let document = revision.map_or(&file.document, |revision| &revision.document);
    let was_masked = config::write_masked(document, is_token_request, out)?;
    if was_masked {
        warn(
            "comments and possible secrets are masked above, \
             so do not save this over the kubeconfig.",
        );
    }
    Ok(())
}

/// Saves the additions, and returns the report to print and where each went.
fn write(additions: &[Addition], add: &Add, files: &Files) -> Result<(Vec<u8>, Vec<Placed>)> {
    KubeconfigSet::create_folder(&files.paths[0])?;
    let store = KubeconfigSet::open(&files.paths, Access::Write)?;
    let (placement, placed) = place(additions, add, &store, files)?;
    let revisions = placement.revisions()?;
    store.save(&revisions)?;

    let mut report = Vec::new();
    for (Addition { context, .. }, placed) in additions.iter().zip(&placed) {
        let path = store.files[placed.context_file].path.display();
        let line = match store.find("contexts", context) {
            Some(_) => format!("Updated context {context} in {path}"),
            None => format!("Added new context {context} to {path}"),
        };
        writeln!(report, "{}", printable(&line))?;
    }
    if add.verbose {
        for revision in &revisions {
            config::write_diff(revision, is_token_request, &mut report)?;
        }
    }
    Ok((report, placed))
}

/// Watches the files until they stop changing, and puts back any addition that goes missing.
///
/// `kubectl config` reads the files before it takes their lock, and then deletes whatever it did
/// not see. No lock can prevent that.
fn restore_until_quiet(
    additions: &[Addition],
    files: &Files,
    mut pause: impl FnMut(),
) -> Result<()> {
    let mut previous = None;
    for _ in 0..MAX_CHECKS {
        let current = Some(KubeconfigSet::snapshot(&files.paths));
        if current == previous {
            break;
        }
        if are_all_present(additions, &files.paths) {
            previous = current;
        } else {
            restore_missing(additions, files)?;
            previous = None;
        }
        pause();
    }
    Ok(())
}

/// Reads without the lock, which would make kubectl fail. A half-written file lacks the additions.
fn are_all_present(additions: &[Addition], paths: &[PathBuf]) -> bool {
    let Ok(store) = KubeconfigSet::open(paths, Access::Read) else {
        return false;
    };
    additions.iter().all(|addition| addition.is_in(&store))
}

fn restore_missing(additions: &[Addition], files: &Files) -> Result<()> {
    let store = KubeconfigSet::open(&files.paths, Access::Write)?;
    let mut placement = Placement::new(&store, files.other_links.clone());
    for addition in additions {
        if !addition.is_in(&store) {
            placement.add(addition)?;
        }
    }
    let revisions = placement.revisions()?;
    store.save(&revisions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_that_a_stale_writer_drops_are_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join("config")];
        let [cluster, user, context, server, command] =
            ["c", "u", "ours", "s", "ekstoken"].map(str::to_owned);
        let additions = [Addition {
            cluster,
            user,
            context,
            server,
            command: EntryCommand::Given(command),
            authority_data: None,
            proxy_url: None,
            args: vec![],
        }];
        let mut stale = Some("contexts:\n- name: theirs\n");
        let write_stale = || {
            stale
                .take()
                .into_iter()
                .for_each(|text| std::fs::write(&paths[0], text).unwrap())
        };
        let files = Files {
            paths: paths.to_vec(),
            other_links: ContextLinks::default(),
        };
        restore_until_quiet(&additions, &files, write_stale).unwrap();
        let store = KubeconfigSet::open(&paths, Access::Read).unwrap();
        assert!(additions[0].is_in(&store) && store.find("contexts", "theirs").is_some());
    }
}
