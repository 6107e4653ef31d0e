//! `kubeconfig add` and `eks update-kubeconfig`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use super::editing::{absolute, warn_if_not_installed};
use super::lookup;
use crate::aws::Origin;
use crate::aws::eks::Cluster;
use crate::base::error::Result;
use crate::base::names::ProfileName;
use crate::base::text::printable;
use crate::broker::{Chain, OidcSource};
use crate::cli::args::Add;
use crate::cli::args::{Dialect, Options};
use crate::cli::exec_entry::is_token_request;
use crate::cli::failure::warn;
use crate::cli::request::Request;
use crate::kube::config::{self, Access, Addition, KubeconfigSet, Placement};
use crate::os::host::Host;
use crate::session::Session;

/// How long the files must stay as they are for an addition to count as safe, and how often that is awaited.
const QUIET: Duration = Duration::from_millis(250);
const MAX_LOOKS: usize = 12;

pub fn run(add: &Add, dialect: Dialect, host: &Host, out: &mut dyn Write) -> Result<()> {
    // The AWS CLI takes these here, and ignores them.
    if dialect == Dialect::Own {
        add.options.refuse_output_options()?;
    }
    let mut options = add.options.clone();
    if let Some(name) = &add.name {
        options.identity.cluster_name = Some(name.clone());
    }
    let request = Request::new(&options, dialect, &host.env)?;
    let session = Session::open(&request, host)?;
    let clusters = lookup::clusters(add, &session)?;
    let options = entry_options(options, &session)?;
    let additions: Vec<Addition> = clusters
        .into_iter()
        .map(|cluster| addition(cluster, &options, add))
        .collect::<Result<_>>()?;

    let paths = add.editing.paths(host);
    if add.editing.dry_run {
        return preview(&additions, add, dialect, &paths, out);
    }
    // Printed later, so that a slow reader cannot keep the files locked.
    let report = write(&additions, add, &paths)?;
    defend(&additions, &paths, || std::thread::sleep(QUIET))?;
    warn_if_not_installed(&additions[0].command, host);
    Ok(out.write_all(&report)?)
}

/// The options as they must be for a client that runs in another folder and another environment.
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

/// The profile that a variable chose, unless other credentials beat it: pinning it would then change who signs.
fn profile_in_use(session: &Session) -> Option<ProfileName> {
    let settings = session.broker.settings();
    if !matches!(settings.chosen_by, Origin::Variable(_)) || session.request.oidc.is_some() {
        return None;
    }
    let (name, chain) = (&settings.profile.name, Chain::choose(settings).ok()?);
    if chain.shadows_profile(settings) {
        warn(&format!(
            "exported credentials beat profile {name}, so it is not pinned. To pin it, add --profile."
        ));
    }
    let is_beaten = chain.is_from_variables();
    (!is_beaten).then(|| name.clone())
}

fn addition(cluster: Cluster, options: &Options, add: &Add) -> Result<Addition> {
    let id = cluster.token_id().map(lookup::parse_name).transpose()?;
    let mut options = options.clone();
    options.identity.cluster_name = match id {
        Some(_) => None,
        None => Some(lookup::parse_name(&cluster.name)?),
    };
    options.identity.cluster_id = id;
    options.identity.region = cluster
        .arn
        .split(':')
        .nth(3)
        .and_then(|region| region.parse().ok());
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
        command: add.editing.entry_command()?,
        args: options.token_arguments()?,
    })
}

/// Also gives the file of each context. `--all` names no favourite, so it leaves a current context as it is.
fn place<'a>(
    additions: &[Addition],
    add: &Add,
    store: &'a KubeconfigSet,
) -> Result<(Placement<'a>, Vec<usize>)> {
    let mut placement = Placement::new(store);
    let files: Vec<usize> = additions
        .iter()
        .map(|addition| placement.add(addition))
        .collect::<Result<_>>()?;
    if !add.all || placement.file_with_current_context().is_none() {
        placement.select(&additions[0].context, files[0]);
    }
    Ok((placement, files))
}

/// A diff, or as in the AWS CLI the whole file.
fn preview(
    additions: &[Addition],
    add: &Add,
    dialect: Dialect,
    paths: &[PathBuf],
    out: &mut dyn Write,
) -> Result<()> {
    let store = KubeconfigSet::open(paths, Access::Read)?;
    let (placement, files) = place(additions, add, &store)?;
    let revisions = placement.revisions()?;
    if dialect == Dialect::Own {
        return revisions
            .iter()
            .try_for_each(|revision| config::write_diff(revision, is_token_request, out));
    }
    let file = &store.files[files[0]];
    let revision = revisions
        .iter()
        .find(|revision| revision.file.path == file.path);
    if config::write_masked(
        revision.map_or(&file.document, |revision| &revision.document),
        is_token_request,
        out,
    )? {
        warn(
            "comments and possible secrets are masked above, so do not save this over the kubeconfig.",
        );
    }
    Ok(())
}

fn write(additions: &[Addition], add: &Add, paths: &[PathBuf]) -> Result<Vec<u8>> {
    KubeconfigSet::create_folder(&paths[0])?;
    let store = KubeconfigSet::open(paths, Access::Write)?;
    let (placement, files) = place(additions, add, &store)?;
    let revisions = placement.revisions()?;
    revisions
        .iter()
        .try_for_each(|revision| store.save(revision))?;

    let mut report = Vec::new();
    for (Addition { context, .. }, file) in additions.iter().zip(files) {
        let path = store.files[file].path.display();
        let line = match store.find("contexts", context) {
            Some(_) => format!("Updated context {context} in {path}"),
            None => format!("Added new context {context} to {path}"),
        };
        writeln!(report, "{}", printable(&line))?;
    }
    for revision in revisions.iter().filter(|_| add.verbose) {
        config::write_diff(revision, is_token_request, &mut report)?;
    }
    Ok(report)
}

/// `kubectl config` reads the files before it takes their lock, and then deletes whatever it did not see. No lock
/// can prevent that, so we stay until the files are quiet, and put back what goes missing.
fn defend(additions: &[Addition], paths: &[PathBuf], mut pause: impl FnMut()) -> Result<()> {
    let mut seen = None;
    for _ in 0..MAX_LOOKS {
        let now = Some(KubeconfigSet::snapshot(paths));
        if now == seen {
            break;
        }
        seen = now;
        // Without the lock, which would make kubectl fail. A file caught half-written counts as lacking them.
        let is_whole =
            |store: KubeconfigSet| additions.iter().all(|addition| addition.is_in(&store));
        if !KubeconfigSet::open(paths, Access::Read).is_ok_and(is_whole) {
            let store = KubeconfigSet::open(paths, Access::Write)?;
            let mut placement = Placement::new(&store);
            for addition in additions.iter().filter(|addition| !addition.is_in(&store)) {
                placement.add(addition)?;
            }
            placement
                .revisions()?
                .iter()
                .try_for_each(|revision| store.save(revision))?;
            seen = None;
        }
        pause();
    }
    Ok(())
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
            command,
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
        defend(&additions, &paths, write_stale).unwrap();
        let store = KubeconfigSet::open(&paths, Access::Read).unwrap();
        assert!(additions[0].is_in(&store) && store.find("contexts", "theirs").is_some());
    }
}
