//! The modules of `src` import in one direction, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::Visit;

/// A module may use only those before it.
const ORDER: [&str; 12] = [
    "base",
    "os",
    "http",
    "aws",
    "guard",
    "broker",
    "token",
    "kube",
    "terraform",
    "session",
    "doctor",
    "cli",
];

type ModulePath = Vec<String>;

/// The paths that one file names, made absolute. Its tests are left out.
#[derive(Default)]
struct Imports {
    module: ModulePath,
    paths: Vec<ModulePath>,
    /// Each name that the file re-exports, with where it comes from.
    exports: BTreeMap<String, ModulePath>,
    crates: BTreeSet<String>,
}

impl Imports {
    /// Takes any other first segment for a child module. If it is a crate, it leads to no file.
    fn absolute(&self, path: &[String]) -> ModulePath {
        let mut absolute = self.module.clone();
        for segment in path {
            match segment.as_str() {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(segment.clone()),
            }
        }
        absolute
    }

    fn add(&mut self, path: &[String]) {
        self.crates.insert(path[0].clone());
        self.paths.push(self.absolute(path));
    }
}

/// Each name that a `use` brings in, with its path.
fn leaves(tree: &syn::UseTree, prefix: &[String]) -> Vec<(String, ModulePath)> {
    let below = |ident: &syn::Ident| [prefix, &[ident.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => leaves(&path.tree, &below(&path.ident)),
        syn::UseTree::Name(name) => vec![(name.ident.to_string(), below(&name.ident))],
        syn::UseTree::Rename(name) => vec![(name.rename.to_string(), below(&name.ident))],
        syn::UseTree::Glob(_) => vec![("*".to_owned(), prefix.to_vec())],
        syn::UseTree::Group(group) => group.items.iter().flat_map(|i| leaves(i, prefix)).collect(),
    }
}

impl Visit<'_> for Imports {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        assert!(
            module.content.is_none() || module.ident == "tests",
            "{:?}",
            self.module
        );
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for (name, path) in leaves(&item.tree, &[]) {
            if matches!(item.vis, syn::Visibility::Inherited) {
                self.add(&path);
            } else {
                self.exports.insert(name, self.absolute(&path));
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Vec<_> = path.segments.iter().map(|s| s.ident.to_string()).collect();
        if segments.len() > 1 {
            self.add(&segments);
        }
        syn::visit::visit_path(self, path);
    }
}

fn read_source() -> BTreeMap<ModulePath, Imports> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root).min_depth(2) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let parts = relative
            .iter()
            .map(|part| part.to_str().unwrap().to_owned());
        let module: ModulePath = parts.filter(|part| part != "mod").collect();
        if module.contains(&"tests".to_owned()) {
            continue;
        }
        let mut imports = Imports {
            module: module.clone(),
            ..Imports::default()
        };
        imports.visit_file(&syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap());
        files.insert(module, imports);
    }
    files
}

/// The file that defines what `path` names, through any re-exports.
fn defining_file(path: &[String], files: &BTreeMap<ModulePath, Imports>) -> Option<ModulePath> {
    let length = (1..=path.len()).rfind(|&length| files.contains_key(&path[..length]))?;
    let (module, rest) = path.split_at(length);
    match rest
        .first()
        .and_then(|name| files[module].exports.get(name))
    {
        Some(source) if !source.starts_with(path) && source[..] != path[..=length] => {
            defining_file(source, files)
        }
        _ => Some(module.to_vec()),
    }
}

#[test]
fn a_module_uses_only_those_before_it() {
    let files = read_source();
    let rank = |module: &String| ORDER.iter().position(|name| name == module);
    let found: BTreeSet<_> = files.keys().map(|module| module[0].as_str()).collect();
    assert_eq!(found, BTreeSet::from(ORDER));

    let mut wrong_way = Vec::new();
    for (module, imports) in &files {
        for path in imports.paths.iter().chain(imports.exports.values()) {
            if rank(&path[0]) > rank(&module[0]) {
                wrong_way.push(format!("{} uses {}", module.join("::"), path.join("::")));
            }
        }
        if module[0] != "cli" && imports.crates.contains("clap") {
            wrong_way.push(format!("{} uses clap", module.join("::")));
        }
    }
    assert!(wrong_way.is_empty(), "{wrong_way:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let files = read_source();
    let mut uses: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (module, imports) in &files {
        let used = imports
            .paths
            .iter()
            .filter_map(|path| defining_file(path, &files));
        let others = used
            .filter(|used| used != module)
            .map(|used| used.join("::"));
        uses.insert(module.join("::"), others.collect());
    }
    assert!(
        uses["token::mint"].contains("guard::permit"),
        "imports are not being followed"
    );

    // Take away the files that use none of the rest, or that none of the rest uses.
    loop {
        let before = uses.clone();
        uses.retain(|file, used| {
            used.retain(|used| before.contains_key(used));
            !used.is_empty() && before.values().any(|used| used.contains(file))
        });
        if uses == before {
            break;
        }
    }
    assert!(uses.is_empty(), "{uses:#?}");
}
