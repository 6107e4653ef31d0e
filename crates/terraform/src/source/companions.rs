//! The files beside a module that bear on it: its tests, and the values for its variables.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::file::{AuthReference, ParsedFile, decode};
use super::folder::{MAX_FOLDER, read_source};
use super::selection::openable;
use crate::hcl::{self, Dialect, SourceFile};

/// The references that a module's tests make to its tokens. No apply uses those.
pub fn references_in_tests(folder: &Path) -> Vec<AuthReference> {
    let endings = [".tftest.hcl", ".tofutest.hcl"];
    let paths = [folder, &folder.join("tests")].map(|folder| files_in(folder, &endings));
    let sources = paths.iter().flatten().filter_map(|path| read(path));
    let files = sources.filter_map(|source| ParsedFile::parse(&source, "", &source.text).ok());
    let mut references: Vec<AuthReference> = files.flat_map(|file| file.auth_references).collect();
    for reference in &mut references {
        reference.may_give_token = false;
    }
    references
}

/// The variables that any `.tfvars` file in a folder sets. `None` if one could not be read.
pub fn variables_set_in(folder: &Path) -> Option<BTreeSet<String>> {
    let mut names: BTreeSet<String> = BTreeSet::new();
    for path in files_in(folder, &[".tfvars"]) {
        let body = hcl::parse_body(&read(&path)?).ok()?;
        names.extend(body.attributes.into_iter().map(|it| it.name));
    }
    for path in files_in(folder, &[".tfvars.json"]) {
        let source = read(&path)?;
        let text = source.text.trim_start_matches('\u{feff}');
        let values: serde_json::Map<String, serde_json::Value> = serde_json::from_str(text).ok()?;
        names.extend(values.into_iter().map(|(name, _)| name));
    }
    Some(names)
}

fn files_in(folder: &Path, endings: &[&str]) -> BTreeSet<PathBuf> {
    let entries = openable(folder).read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let wanted = names.filter(|name| endings.iter().any(|ending| name.ends_with(ending)));
    wanted.map(|name| folder.join(name)).collect()
}

fn read(path: &Path) -> Option<Rc<SourceFile>> {
    let mut room = MAX_FOLDER;
    let bytes = read_source(path, &mut room).ok()?;
    decode(path, Dialect::Native, bytes).ok()
}
