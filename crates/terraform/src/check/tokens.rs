//! The tokens that `data "aws_eks_cluster_auth"` puts in a plan.

use std::collections::{BTreeMap, BTreeSet};

use super::report::{CheckedSource, SourcePlace};
use super::rules::{FROZEN_TOKEN, STORED_TOKEN};
use crate::source::{Listing, LookupMode, Module, Reference, references_in_body};

const AUTH_TYPE: &str = "aws_eks_cluster_auth";

/// The name of the data source whose token a reference can reach.
pub fn auth_data_source(reference: &Reference) -> Option<&str> {
    match reference.parts()[..] {
        ["data", AUTH_TYPE, _, "name" | "id" | "region"] => None,
        ["data", AUTH_TYPE, name, ..] => Some(name),
        _ => None,
    }
}

pub fn address(name: &str) -> String {
    format!("data.{AUTH_TYPE}.{name}")
}

/// Flags each such data source, other than those `reported` with the providers that use them.
pub fn check_data_sources(
    module: &Module,
    reported: &BTreeSet<String>,
    listing: &Listing,
    report: &mut CheckedSource,
) {
    let mut first_uses: Option<BTreeMap<String, SourcePlace>> = None;
    for lookup in module.lookups.values() {
        let is_auth = lookup.mode == LookupMode::Data && lookup.type_name == AUTH_TYPE;
        let path = &lookup.block.file.path;
        if !is_auth || reported.contains(lookup.name) || !listing.is_selected(path) {
            continue;
        }
        let address = address(lookup.name);
        let first_uses = first_uses.get_or_insert_with(|| find_first_uses(module));
        match first_uses.get(lookup.name) {
            Some(place) => report.flag(
                FROZEN_TOKEN,
                *place,
                &format!("this uses the token of {address}, which a saved plan freezes"),
                "Have whatever needs the token run `ekstoken token`",
            ),
            None => report.flag(
                STORED_TOKEN,
                (path, lookup.block.line()),
                &format!("nothing uses {address}, which stores a token in plans and state"),
                "Remove the data source",
            ),
        }
    }
}

fn find_first_uses<'a>(module: &Module<'a>) -> BTreeMap<String, SourcePlace<'a>> {
    let mut first_uses: BTreeMap<String, SourcePlace> = BTreeMap::new();
    for file in &module.files {
        for reference in references_in_body(&file.body) {
            if let Some(name) = auth_data_source(&reference) {
                let place = (file.path.as_path(), file.line_at(reference.span.start));
                first_uses.entry(name.to_owned()).or_insert(place);
            }
        }
    }
    first_uses
}
