//! Where something is written, and the rules that a comment waives there.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ekstoken_base::lines::Lines;

/// Whose language a file is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Terraform's and OpenTofu's.
    Native,
    Json,
    Stacks,
    Terramate,
    Terragrunt,
}

impl Dialect {
    /// `None` for a file that is not source. Like Terraform, this passes over hidden files.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        if name.starts_with('.') || ends_with(&[".tftest.hcl", ".tofutest.hcl", ".pkr.hcl"]) {
            None
        } else if ends_with(&[".tf", ".tofu"]) {
            Some(Self::Native)
        } else if ends_with(&[".tf.json", ".tofu.json", "terragrunt.hcl.json"]) {
            Some(Self::Json)
        } else if ends_with(&[".tfcomponent.hcl", ".tfstack.hcl"]) {
            Some(Self::Stacks)
        } else if ends_with(&[".tm", ".tm.hcl"]) {
            Some(Self::Terramate)
        } else {
            // Terragrunt can include a file of any name.
            ends_with(&[".hcl"]).then_some(Self::Terragrunt)
        }
    }
}

/// A file's exact text. It has no `Debug`, since source may hold a secret.
pub struct SourceFile {
    pub path: PathBuf,
    pub dialect: Dialect,
    pub text: String,
    lines: Lines,
    /// The name of each waived rule, and the block or setting in which it is waived.
    pub(super) waivers: RefCell<Vec<(String, Range<usize>)>>,
}

impl SourceFile {
    pub fn new(path: &Path, dialect: Dialect, text: String) -> Rc<Self> {
        Rc::new(Self {
            path: path.to_owned(),
            dialect,
            lines: Lines::of(&text),
            text,
            waivers: RefCell::default(),
        })
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.lines.number_at(offset)
    }

    /// Whether the comments at its top say that a program wrote it.
    pub fn is_generated(&self) -> bool {
        let lines = self.text.trim_start_matches('\u{feff}').lines();
        let header = lines.take_while(|line| line.starts_with(['#', '/']));
        let header = header.collect::<String>().to_lowercase();
        let forbids_edits = header.contains("do not edit") || header.contains("terragrunt. sig");
        header.contains("generated") && forbids_edits
    }
}

/// A range of bytes in a file.
#[derive(Clone)]
pub struct Place {
    pub file: Rc<SourceFile>,
    pub span: Range<usize>,
}

impl Place {
    pub fn text(&self) -> &str {
        &self.file.text[self.span.clone()]
    }

    pub fn line(&self) -> usize {
        self.file.line_at(self.span.start)
    }

    pub fn waives(&self, rule: &str) -> bool {
        let waivers = self.file.waivers.borrow();
        let mut here = waivers.iter().filter(|it| it.1.contains(&self.span.start));
        here.any(|(waived, _)| waived == rule)
    }
}
