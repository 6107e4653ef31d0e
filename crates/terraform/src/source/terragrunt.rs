//! The Terraform source that Terragrunt generates in a folder, from its own files and from those
//! that they include.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::error::{Fault, Unreadable};
use super::file::{ParsedFile, decode};
use super::folder::{MAX_FOLDER, names_cluster, read_source};
use super::selection::{Selection, folder_of, real_folder};
use crate::hcl::{self, Block, Dialect, Expression, Form, Node, Place, SourceFile};

/// The `generate` blocks of one folder. Each is parsed in a copy of its file.
const MAX_GENERATED: usize = 100;

/// How many parts of a path's expression are followed, which ends a circle of locals.
const MAX_PATH_STEPS: usize = 64;

#[derive(Default)]
pub struct Generated {
    pub files: Vec<ParsedFile>,
    pub unreadable: Vec<Unreadable>,
    pub unfollowed: Vec<Place>,
    pub lacks_includes: bool,
    pub names_cluster: bool,
}

/// The Terragrunt configuration of one folder.
pub struct Unit<'a> {
    folder: &'a Path,
    selection: &'a Selection,
    /// Each `generate` block with the body of its file, by its name and the name of the file that
    /// brought it in. A block replaces an included one of the same name.
    blocks: BTreeMap<(PathBuf, String), (Block, Rc<Block>)>,
    room: u64,
    generated: Generated,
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
        let Some(body) = self.parse(path, bytes) else {
            return;
        };
        // Terragrunt allows one level of includes.
        for include in body.nested("include") {
            let included = include.get("path").and_then(|path| self.read(path, &body));
            match included.and_then(|(path, bytes)| self.parse(&path, bytes)) {
                Some(included) => self.add_blocks(path, &included),
                None => {
                    self.generated.lacks_includes = true;
                    self.generated.unfollowed.push(include.place);
                }
            }
        }
        self.add_blocks(path, &body);
    }

    pub fn generate(mut self) -> Generated {
        let mut blocks: Vec<(Block, Rc<Block>)> =
            std::mem::take(&mut self.blocks).into_values().collect();
        // One file of a folder may include another.
        blocks.sort_by_cached_key(|(block, _)| {
            (block.place.file.path.clone(), block.place.span.start)
        });
        blocks.dedup_by_key(|(block, _)| (block.place.file.path.clone(), block.place.span.start));
        if let Some((excess, _)) = blocks.get(MAX_GENERATED) {
            let fault = Fault::OverLimit(format!("more than {MAX_GENERATED} generate blocks"));
            self.generated
                .unreadable
                .push(fault.at(&excess.place.file.path, Some(excess.place.line())));
            return self.generated;
        }
        for (block, body) in blocks {
            if self.generate_file(&block, &body).is_none() {
                self.generated.unfollowed.push(block.place);
            }
        }
        self.generated
    }

    fn parse(&mut self, path: &Path, bytes: Vec<u8>) -> Option<Rc<Block>> {
        let source = self.decode(path, Dialect::Terragrunt, bytes);
        let parse = |file: Rc<SourceFile>| {
            hcl::parse_body(&file).map_err(|error| Unreadable::of_syntax(&file, error))
        };
        let body = source.and_then(parse);
        self.generated.lacks_includes |= body.is_err();
        body.map_err(|unreadable| self.generated.unreadable.push(unreadable))
            .ok()
            .map(Rc::new)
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

    /// Takes in a file's `generate` blocks, and the items of a `generate` attribute.
    fn add_blocks(&mut self, owner: &Path, body: &Rc<Block>) {
        for generate in body.nested("generate") {
            let blocks = match generate.form {
                Form::Object => generate.attributes.iter().map(Block::of).collect(),
                _ => vec![generate],
            };
            for block in blocks {
                let name = block.labels.first().unwrap_or(&block.name).clone();
                self.blocks
                    .insert((owner.to_owned(), name), (block, Rc::clone(body)));
            }
        }
    }

    /// `None` if only Terragrunt can work out all of the file.
    fn generate_file(&mut self, block: &Block, body: &Block) -> Option<()> {
        let name = block.literal("path").unwrap_or("generated.tf");
        let dialect =
            Dialect::of(Path::new(name)).filter(|it| matches!(it, Dialect::Native | Dialect::Json));
        let is_disabled = block.get("disable").map(|disable| disable.is(true));
        let (Some(dialect), None | Some(false)) = (dialect, is_disabled) else {
            return Some(());
        };
        let contents = block.get("contents")?;
        let mut is_whole = block.get("disable").is_none_or(|disable| disable.is(false));
        let parsed = match contents.node() {
            Node::Text(text) if text.trim().is_empty() => return Some(()),
            Node::Template { parts, .. }
                if dialect == Dialect::Native && contents.text().starts_with("<<") =>
            {
                let mut rendered = Rendered::default();
                rendered.add(contents);
                is_whole &= !rendered.has_gap;
                let parsed = ParsedFile::parse(&block.place.file, name, &rendered.text);
                // What Terragrunt fills in may well make it valid.
                if parsed.is_err() && parts.len() > 1 {
                    return None;
                }
                parsed
            }
            _ => {
                let (path, bytes) = self.read(contents.argument_of("file")?, body)?;
                let source = self.decode(&path, dialect, bytes);
                source.and_then(|source| ParsedFile::parse(&source, name, &source.text))
            }
        };
        match parsed {
            Ok(file) => self.generated.files.push(file),
            Err(unreadable) => self.generated.unreadable.push(unreadable),
        }
        is_whole.then_some(())
    }

    /// The file that a path's expression in `body` leads to.
    fn read(&mut self, path: &Expression, body: &Block) -> Option<(PathBuf, Vec<u8>)> {
        let mut steps = MAX_PATH_STEPS;
        let path = folder_of(&body.place.file.path).join(self.path(path, body, &mut steps)?);
        let path = self
            .selection
            .name_of_folder(&folder_of(&path))
            .join(path.file_name()?);
        let bytes = read_source(&path, &mut self.room).ok()?;
        Some((path, bytes))
    }

    fn path(&self, expression: &Expression, body: &Block, steps: &mut usize) -> Option<String> {
        *steps = steps.checked_sub(1)?;
        let mut inner = |expression: &Expression| self.path(expression, body, steps);
        if let ["local", name] = expression.names()[..] {
            return inner(
                body.nested("locals")
                    .iter()
                    .find_map(|locals| locals.get(name))?,
            );
        }
        let (function, argument) = match expression.node() {
            Node::Text(text) => return Some(text.clone()),
            Node::Parenthesis(expression) => return inner(expression),
            Node::Template { parts, .. } => return parts.iter().map(inner).collect(),
            _ => match expression.as_call()? {
                (function, []) => (function, None),
                (function, [first, ..]) => (function, Some(inner(first)?)),
            },
        };
        let unit = real_folder(self.folder);
        let path = match function {
            "get_terragrunt_dir" | "get_original_terragrunt_dir" => unit,
            "get_parent_terragrunt_dir" => real_folder(&folder_of(&body.place.file.path)),
            "get_repo_root" | "get_path_to_repo_root" => unit
                .ancestors()
                .find(|above| above.join(".git").exists())?
                .to_owned(),
            "find_in_parent_folders" => {
                let name = argument.as_deref().unwrap_or("terragrunt.hcl");
                unit.ancestors()
                    .skip(1)
                    .map(|above| above.join(name))
                    .find(|path| path.exists())?
            }
            "dirname" => folder_of(Path::new(&argument?)),
            _ => return None,
        };
        path.into_os_string().into_string().ok()
    }
}

/// A heredoc as Terraform would see it, with every byte at its offset in the Terragrunt file, so
/// that places in it are that file's. Both branches of an `%{ if }` are kept, and the body of a
/// `%{ for }` once. An interpolation becomes a name that is all underscores.
#[derive(Default)]
struct Rendered {
    text: String,
    is_in_string: bool,
    has_text_on_line: bool,
    /// Whether an interpolation stands for whole attributes or blocks.
    has_gap: bool,
}

impl Rendered {
    fn add(&mut self, part: &Expression) {
        match part.node() {
            Node::Template { parts, .. } => parts.iter().for_each(|part| self.add(part)),
            Node::Conditional([_, branches @ ..]) => {
                branches.iter().for_each(|part| self.add(part))
            }
            Node::For(repetition) => self.add(&repetition.value),
            Node::Text(_) => self.add_literal(part.place()),
            _ => self.add_interpolation(part.place()),
        }
    }

    fn add_literal(&mut self, literal: &Place) {
        self.pad_to(literal);
        let mut characters = literal.text().chars();
        while let Some(character) = characters.next() {
            match character {
                '\n' => (self.is_in_string, self.has_text_on_line) = (false, false),
                '"' => self.is_in_string = !self.is_in_string,
                '\\' if self.is_in_string => _ = characters.next(),
                _ => {}
            }
            self.has_text_on_line |= !character.is_whitespace();
        }
        self.text += &literal.text().replace("$${", "${ ").replace("%%{", "%{ ");
    }

    fn add_interpolation(&mut self, interpolation: &Place) {
        self.pad_to(interpolation);
        let length = interpolation.span.len();
        let rest =
            interpolation.file.text[interpolation.span.end..].trim_start_matches([' ', '\t', '\r']);
        if !self.has_text_on_line && rest.starts_with('\n') {
            self.has_gap = true;
        } else if self.is_in_string {
            self.text += &format!("${{{}}}", "_".repeat(length - "${}".len()));
        } else {
            self.text += &"_".repeat(length);
        }
        self.has_text_on_line = true;
    }

    fn pad_to(&mut self, place: &Place) {
        self.text += &" ".repeat(place.span.start.saturating_sub(self.text.len()));
    }
}
