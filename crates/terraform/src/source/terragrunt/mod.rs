//! What Terragrunt runs in a folder: the module that it names, and the source that it generates
//! from its own files and from those that they include.

mod config;
mod rendered;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use self::config::Config;
use self::rendered::Rendered;
use super::error::{Fault, Unreadable};
use super::file::{ParsedFile, decode};
use super::folder::{MAX_FOLDER, holds, names_cluster, read_source};
use super::gap::{Gap, GapKind};
use super::selection::{Selection, folder_of, real_folder};
use crate::hcl::{self, Block, Dialect, Expression, Form, Node, SourceFile};

/// The `generate` blocks of one folder. Each is parsed in a copy of its file.
const MAX_GENERATED: usize = 100;

/// What a folder's Terragrunt files say, apart from the source that they generate.
#[derive(Clone, Default)]
pub struct UnitSettings {
    /// The real folder of its `source`, if that is another local folder.
    pub module: Option<PathBuf>,
    /// The files that it includes.
    pub included: BTreeSet<PathBuf>,
    pub lacks_includes: bool,
    pub generated_names: BTreeSet<String>,
    /// Those of them that give way to a file which exists.
    pub skipped_names: BTreeSet<String>,
    /// The variables that its `inputs` set.
    pub inputs: BTreeSet<String>,
    /// Whether its `inputs` may set others too.
    pub has_unknown_inputs: bool,
}

#[derive(Default)]
pub struct Generated {
    pub files: Vec<ParsedFile>,
    pub unreadable: Vec<Unreadable>,
    pub gaps: Vec<Gap>,
    pub names_cluster: bool,
    pub settings: UnitSettings,
}

/// The Terragrunt configuration of one folder.
pub struct Unit<'a> {
    folder: &'a Path,
    selection: &'a Selection,
    /// Each `generate` block with its file, by its name and the name of the file that brought it
    /// in. A block replaces an included one of the same name.
    blocks: BTreeMap<(PathBuf, String), (Block, Rc<Config>)>,
    room: u64,
    generated: Generated,
}

/// Whether Terragrunt runs in the folder of this file.
pub fn is_unit(path: &Path) -> bool {
    path.ends_with("terragrunt.hcl")
}

pub fn may_give_source(path: &Path, bytes: &[u8]) -> bool {
    holds(bytes, "generate") || holds(bytes, "include") || (is_unit(path) && holds(bytes, "source"))
}

impl<'a> Unit<'a> {
    pub fn new(folder: &'a Path, selection: &'a Selection) -> Self {
        Self {
            folder,
            selection,
            blocks: BTreeMap::new(),
            room: MAX_FOLDER,
            generated: Generated::default(),
        }
    }

    /// Takes in one of the folder's own files.
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) {
        let Some(mut own) = self.parse(path, bytes) else {
            return;
        };
        own.includes = self.includes_of(&own);
        // Terragrunt allows one level of includes, and the last setting counts.
        let mut configs: Vec<Rc<Config>> =
            own.includes.iter().map(|(_, it)| Rc::clone(it)).collect();
        configs.push(Rc::new(own));
        for config in &configs {
            self.add_blocks(path, config);
        }
        if is_unit(path) {
            self.add_inputs(&configs);
            self.add_module(&configs);
        }
    }

    pub fn generate(mut self) -> Generated {
        let mut blocks: Vec<(Block, Rc<Config>)> =
            std::mem::take(&mut self.blocks).into_values().collect();
        // One file of a folder may include another.
        let place = |block: &Block| (block.place.file.path.clone(), block.place.span.start);
        blocks.sort_by_cached_key(|(block, _)| place(block));
        blocks.dedup_by_key(|(block, _)| place(block));
        if let Some((excess, _)) = blocks.get(MAX_GENERATED) {
            let fault = Fault::OverLimit(format!("more than {MAX_GENERATED} generate blocks"));
            let unreadable = fault.at(&excess.place.file.path, Some(excess.place.line()));
            self.generated.unreadable.push(unreadable);
            return self.generated;
        }
        for (block, config) in blocks {
            if self.generate_file(&block, &config).is_none() {
                self.generated
                    .gaps
                    .push(GapKind::Generated.at(&block.place));
            }
        }
        self.generated
    }

    fn includes_of(&mut self, own: &Config) -> Vec<(String, Rc<Config>)> {
        let mut includes: Vec<(String, Rc<Config>)> = Vec::new();
        for include in own.body.nested("include") {
            let file = include.get("path").and_then(|path| self.read(path, own));
            let Some(config) = file.and_then(|(path, bytes)| self.parse(&path, bytes)) else {
                self.generated.settings.lacks_includes = true;
                self.generated
                    .gaps
                    .push(GapKind::Include.at(&include.place));
                continue;
            };
            self.generated
                .settings
                .included
                .insert(config.body.place.file.path.clone());
            includes.push((include.label(0).to_owned(), Rc::new(config)));
        }
        includes
    }

    fn parse(&mut self, path: &Path, bytes: Vec<u8>) -> Option<Config> {
        let source = self.decode(path, Dialect::Terragrunt, bytes);
        let parse = |file: Rc<SourceFile>| {
            hcl::parse_body(&file).map_err(|error| Unreadable::of_syntax(&file, error))
        };
        match source.and_then(parse) {
            Ok(body) => Some(Config {
                body,
                unit: real_folder(self.folder),
                includes: Vec::new(),
            }),
            Err(unreadable) => {
                self.generated.settings.lacks_includes = true;
                self.generated.unreadable.push(unreadable);
                None
            }
        }
    }

    fn decode(
        &mut self,
        path: &Path,
        dialect: Dialect,
        bytes: Vec<u8>,
    ) -> Result<Rc<SourceFile>, Unreadable> {
        self.generated.names_cluster |= names_cluster(&bytes);
        decode(path, dialect, bytes)
    }

    fn add_inputs(&mut self, configs: &[Rc<Config>]) {
        let settings = &mut self.generated.settings;
        for inputs in configs
            .iter()
            .flat_map(|config| config.body.nested("inputs"))
        {
            settings.has_unknown_inputs |= !matches!(inputs.form, Form::Object);
            settings
                .inputs
                .extend(inputs.attributes.into_iter().map(|it| it.name));
        }
    }

    /// Finds the unit's `source`. A relative path starts at the unit, wherever it is written, and
    /// `//` only marks how much of it Terragrunt copies.
    fn add_module(&mut self, configs: &[Rc<Config>]) {
        let written = configs.iter().rev().find_map(|config| {
            let blocks = config.body.nested("terraform");
            Some((
                blocks.iter().find_map(|it| it.get("source"))?.clone(),
                config,
            ))
        });
        let Some((source, config)) = written else {
            return;
        };
        match config.text(&source).map(|path| config.unit.join(path)) {
            Some(module) if module.is_dir() => {
                let module = real_folder(&module);
                self.generated.settings.module = (module != config.unit).then_some(module);
            }
            _ => self
                .generated
                .gaps
                .push(GapKind::UnitSource.at(source.place())),
        }
    }

    /// Takes in a file's `generate` blocks, and the items of a `generate` attribute.
    fn add_blocks(&mut self, owner: &Path, config: &Rc<Config>) {
        for generate in config.body.nested("generate") {
            let blocks = match generate.form {
                Form::Object => generate.attributes.iter().map(Block::of).collect(),
                _ => vec![generate],
            };
            for block in blocks {
                let name = block.labels.first().unwrap_or(&block.name).clone();
                self.blocks
                    .insert((owner.to_owned(), name), (block, Rc::clone(config)));
            }
        }
    }

    /// `None` if only Terragrunt can work out all of the file.
    fn generate_file(&mut self, block: &Block, config: &Config) -> Option<()> {
        let name = block.literal("path").unwrap_or("generated.tf");
        let dialect =
            Dialect::of(Path::new(name)).filter(|it| matches!(it, Dialect::Native | Dialect::Json));
        let is_disabled = block.get("disable").map(|disable| disable.is(true));
        let (Some(dialect), None | Some(false)) = (dialect, is_disabled) else {
            return Some(());
        };
        let contents = block.get("contents")?;
        let is_heredoc = contents.text().starts_with("<<");
        match (contents.node(), contents.as_call()) {
            (Node::Text(text), _) if text.trim().is_empty() => {}
            (Node::Template { .. }, _) if dialect == Dialect::Native && is_heredoc => {
                self.add_template(block, name, contents)?;
            }
            (_, Some(("templatefile", [path, _]))) if dialect == Dialect::Native => {
                let (path, bytes) = self.read(path, config)?;
                let source = self.decode(&path, Dialect::Terragrunt, bytes).ok()?;
                self.add_template(block, name, &hcl::parse_template(&source).ok()?)?;
            }
            _ => {
                let (path, bytes) = self.read(contents.argument_of("file")?, config)?;
                let source = self.decode(&path, dialect, bytes);
                self.add_file(
                    block,
                    source.and_then(|it| ParsedFile::parse(&it, name, &it.text)),
                );
            }
        }
        let is_always_generated = block.get("disable").is_none_or(|disable| disable.is(false));
        is_always_generated.then_some(())
    }

    /// `None` if what Terragrunt fills in may be whole blocks or settings.
    fn add_template(&mut self, block: &Block, name: &str, template: &Expression) -> Option<()> {
        let mut rendered = Rendered::default();
        rendered.add(template);
        let parsed = ParsedFile::parse(&template.place().file, name, &rendered.text);
        // What Terragrunt fills in may well make it valid.
        if parsed.is_err()
            && matches!(template.node(), Node::Template { parts, .. } if parts.len() > 1)
        {
            return None;
        }
        self.add_file(block, parsed);
        (!rendered.has_gap).then_some(())
    }

    fn add_file(&mut self, block: &Block, parsed: Result<ParsedFile, Unreadable>) {
        let file = match parsed {
            Ok(file) => file,
            Err(unreadable) => return self.generated.unreadable.push(unreadable),
        };
        let settings = &mut self.generated.settings;
        settings.generated_names.insert(file.name.clone());
        if block.literal("if_exists") == Some("skip") {
            settings.skipped_names.insert(file.name.clone());
        }
        self.generated.files.push(file);
    }

    /// The file that a path's expression leads to.
    fn read(&mut self, path: &Expression, config: &Config) -> Option<(PathBuf, Vec<u8>)> {
        let path = config.folder().join(config.text(path)?);
        let path = self
            .selection
            .name_of_folder(&folder_of(&path))
            .join(path.file_name()?);
        let bytes = read_source(&path, &mut self.room).ok()?;
        Some((path, bytes))
    }
}
