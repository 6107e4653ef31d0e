//! Checking every module under some paths, one folder at a time.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::commands::token_makers;
use super::report::{CheckedSource, Method};
use super::rules::{UNFOLLOWED_EXPRESSION, UNGUARDED_LOCAL_EXEC};
use super::trace::Tracer;
use super::{provider, tokens};
use crate::source::{self, Fault, Folder, Listing, Module, Section, SourceFile};

pub fn check(paths: &[PathBuf]) -> CheckedSource {
    let (listings, unreadable) = source::find(paths);
    let mut report = CheckedSource {
        unreadable,
        ..CheckedSource::default()
    };
    for listing in &listings {
        check_folder(listing, &mut report);
    }
    // There were `.hcl` files, and none of them generates anything.
    if report.files == 0 && report.unreadable.is_empty() && report.diagnostics.is_empty() {
        let unreadable = paths.iter().map(|path| Fault::NoSource.at(path, None));
        report.unreadable.extend(unreadable);
    }
    report
}

fn check_folder(listing: &Listing, report: &mut CheckedSource) {
    let folder = Folder::read(listing);
    let paths: BTreeSet<&Path> = folder.files.iter().map(|file| &*file.path).collect();
    report.files += paths.iter().filter(|it| listing.is_selected(it)).count();
    for module in folder.modules() {
        check_module(&module, listing, report);
    }
    for block in &folder.unfollowed {
        if listing.is_selected(&block.path) {
            report.flag(
                UNFOLLOWED_EXPRESSION,
                (&block.path, block.line),
                "only Terragrunt can work out all that this block generates",
                "Check the generated file, or a saved plan with `ekstoken scan`",
            );
        }
    }
    for unreadable in folder.unreadable {
        if listing.is_selected(&unreadable.path) {
            report.unreadable.push(unreadable);
        }
    }
}

fn check_module(module: &Module, listing: &Listing, report: &mut CheckedSource) {
    let mut reported: BTreeSet<String> = BTreeSet::new();
    for provider in &module.cluster_providers {
        // An override file that was asked for brings in the block that it changes.
        let block = &provider.block;
        let mut files = vec![block.file];
        files.extend(block.settings.iter().map(|setting| setting.file));
        files.extend(block.blocks.iter().map(|inner| inner.file));
        if files.iter().any(|file| listing.is_selected(&file.path)) {
            reported.extend(provider::check(provider, module, report));
        }
    }
    tokens::check_data_sources(module, &reported, listing, report);
    for file in &module.files {
        if listing.is_selected(&file.path) {
            check_provisioners(file, module, report);
        }
    }
}

fn check_provisioners<'a>(file: &'a SourceFile, module: &Module<'a>, report: &mut CheckedSource) {
    let blocks = file.body.blocks();
    for block in blocks.flat_map(|block| block.body.get_blocks("provisioner")) {
        let provisioner = Section::of_block(file, block);
        let (Some("local-exec"), Some(command)) =
            (provisioner.label(0), provisioner.get("command"))
        else {
            continue;
        };
        let trace = Tracer::new(module).text(command);
        let mut scripts = trace.fragments;
        scripts.extend(trace.texts.into_iter().map(|text| text.value));
        let mut makers = scripts.iter().flat_map(|script| token_makers(script));
        if makers.any(|maker| maker != Method::Ekstoken) {
            report.flag(
                UNGUARDED_LOCAL_EXEC,
                (&file.path, command.line()),
                "a local-exec provisioner reaches the cluster through a command that has no guard",
                "Run ekstoken in place of `aws` or the authenticator, with the same arguments",
            );
        }
    }
}
