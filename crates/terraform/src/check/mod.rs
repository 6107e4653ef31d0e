//! `terraform check`: the analysis of every module under some paths, with its variables unknown.

mod defaults;
mod root;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use self::root::Root;
use crate::analysis::{Analysis, Pipeline, ProviderRecord, Verdict};
use crate::finding::Finding;
use crate::source::{Fault, Interest, Selection, Unreadable};
use crate::tree::Loader;

/// It holds names from the source, and no value but a role's ARN.
#[derive(Default)]
pub struct CheckedSource {
    /// How many files with Terraform source were read.
    pub files: usize,
    pub providers: Vec<ProviderRecord>,
    pub findings: Vec<Finding>,
    pub unreadable: Vec<Unreadable>,
}

pub fn check(paths: &[PathBuf], selection: &mut Selection, pipeline: &Pipeline) -> CheckedSource {
    let mut report = CheckedSource {
        unreadable: std::mem::take(&mut selection.unreadable),
        ..CheckedSource::default()
    };
    let roots = roots(selection, pipeline);
    let called = called_folders(&roots);
    let included: BTreeSet<PathBuf> = roots
        .values()
        .flat_map(|root| root.included.clone())
        .collect();

    let mut whole = Analysis::default();
    for (real, mut root) in roots {
        // A file that units include is judged as they load it.
        let own_files = &selection.listings[real].files;
        let is_foreign =
            |file: &&PathBuf| included.contains(*file) && !root.included.contains(*file);
        let dropped: Vec<&PathBuf> = own_files.iter().filter(is_foreign).collect();
        root.keep_only(|file| !dropped.iter().any(|it| *it == file));
        // Its callers' inputs say more. But others may call it too, so what it can freeze stands.
        if called.contains(real) {
            let verdicts = &mut root.analysis.verdicts;
            verdicts.retain(|verdict| !verdict.findings.iter().all(Finding::is_warning));
            root.analysis
                .lookups
                .retain(|(_, finding)| !finding.is_warning());
        }
        report.files += root.files;
        report.unreadable.append(&mut root.unreadable);
        whole.append(root.analysis);
    }
    report.providers = records(&whole.verdicts);
    report.findings = whole.findings();
    let place = |it: &Finding| (it.location.file.clone(), it.location.line, it.rule.name);
    report
        .findings
        .sort_by_cached_key(|it| (place(it), it.is_waived, it.rule.level));
    report.findings.dedup_by_key(|it| place(it));
    report
        .unreadable
        .sort_by(|one, other| one.path.cmp(&other.path));
    report
        .unreadable
        .dedup_by_key(|it| (it.path.clone(), it.line));
    // There were `.hcl` files, and none of them generates anything.
    if report.files == 0 && report.unreadable.is_empty() && selection.excluded.is_empty() {
        let empty = paths.iter().map(|path| Fault::NoSource.at(path, None));
        report.unreadable.extend(empty);
    }
    report
}

/// Analyses each folder that has to do with a cluster. A folder whose resources lack a provider may
/// get it from a caller, so its callers are analysed too.
fn roots<'a>(selection: &'a Selection, pipeline: &Pipeline) -> BTreeMap<&'a Path, Root> {
    let loader = Loader::new(selection);
    let analyse = |real: &'a Path, interest: Interest| {
        let root = Root::analyse(real, selection, &loader, pipeline, interest)?;
        Some((real, root))
    };
    let folders = selection.listings.keys();
    let mut roots: BTreeMap<&Path, Root> = folders
        .filter_map(|real| analyse(real, Interest::OnlyClusters))
        .collect();

    let called = called_folders(&roots);
    let lacking = roots
        .iter()
        .filter(|(real, root)| root.lacks_provider && !called.contains(**real));
    let callers = loader.callers(&lacking.map(|(real, _)| *real).collect());
    let callers: BTreeSet<&Path> = callers.into_iter().map(|(caller, _)| caller).collect();
    roots.extend(
        callers
            .into_iter()
            .filter_map(|real| analyse(real, Interest::Any)),
    );
    roots
}

/// In a circle of calls, the first folder counts as the root.
fn called_folders(roots: &BTreeMap<&Path, Root>) -> BTreeSet<PathBuf> {
    let mut called: BTreeSet<PathBuf> = BTreeSet::new();
    for (real, root) in roots {
        if !called.contains(*real) {
            called.extend(root.called.iter().cloned());
        }
    }
    called
}

/// One for each block, with the weakest guard that it has under any caller or tool.
fn records(verdicts: &[Verdict]) -> Vec<ProviderRecord> {
    let mut records: BTreeMap<(&Path, usize, String), ProviderRecord> = BTreeMap::new();
    for verdict in verdicts {
        let Some(provider) = &verdict.block else {
            continue;
        };
        let place = &provider.block.place;
        records
            .entry((&place.file.path, place.span.start, provider.address()))
            .and_modify(|record| record.merge(&verdict.record))
            .or_insert_with(|| verdict.record.clone());
    }
    records.into_values().collect()
}
