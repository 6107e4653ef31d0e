//! One parsed file, with its exact text.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl_edit::Span;
use hcl_edit::structure::Body;

use super::error::{Fault, Unreadable};
use super::parser::parse_body;

const BOM: &str = "\u{feff}";

/// What a file holds, going by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// `.tf`
    Terraform,
    /// `.tofu`, which OpenTofu reads in place of a `.tf` file of the same name.
    OpenTofu,
    /// `.tf.json` or `.tofu.json`, which is never parsed.
    Json,
    /// Any `.hcl` file that is not known to be another tool's, since Terragrunt can include any.
    Terragrunt,
    /// The contents of a `generate` block in a Terragrunt file.
    Generated,
}

impl FileKind {
    /// `None` for a file that is not source. Like Terraform, this passes over hidden files.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let ends_with_any = |endings: &[&str]| endings.iter().any(|end| name.ends_with(end));
        if name.starts_with('.') || ends_with_any(&[".tftest.hcl", ".tofutest.hcl", ".pkr.hcl"]) {
            None
        } else if name.ends_with(".tf") {
            Some(Self::Terraform)
        } else if name.ends_with(".tofu") {
            Some(Self::OpenTofu)
        } else if ends_with_any(&[".tf.json", ".tofu.json", "terragrunt.hcl.json"]) {
            Some(Self::Json)
        } else if name.ends_with(".hcl") {
            Some(Self::Terragrunt)
        } else {
            None
        }
    }
}

/// A parsed file. It has no `Debug`, since source may hold a secret.
///
/// Generated contents have the path and the whole text of their Terragrunt file, so their spans
/// and lines are that file's. What Terragrunt interpolates appears in `body` as a variable whose
/// name is all underscores. In their text, Terraform's own `${` is written `$${`.
pub struct SourceFile {
    pub path: PathBuf,
    pub kind: FileKind,
    pub body: Body,
    /// The part of the text that `body` was parsed from.
    pub span: Range<usize>,
    /// The name under which Terraform sees the file: its own, or a `generate` block's `path`.
    pub name: String,
    text: Rc<str>,
    newlines: Rc<[usize]>,
}

impl SourceFile {
    pub(super) fn parse(path: &Path, kind: FileKind, bytes: Vec<u8>) -> Result<Self, Unreadable> {
        let newlines: Rc<[usize]> = memchr::memchr_iter(b'\n', &bytes).collect();
        let text = match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) => {
                let line = line_at(&newlines, error.utf8_error().valid_up_to());
                return Err(Fault::NotUtf8.at(path, Some(line)));
            }
        };
        // Spaces in place of a BOM keep every offset.
        let parsed = match text.strip_prefix(BOM) {
            Some(rest) => parse_body(&format!("   {rest}")),
            None => parse_body(&text),
        };
        let body =
            parsed.map_err(|(offset, fault)| fault.at(path, Some(line_at(&newlines, offset))))?;
        Ok(Self {
            path: path.to_owned(),
            kind,
            body,
            span: 0..text.len(),
            name: path.file_name().unwrap_or_default().display().to_string(),
            text: text.into(),
            newlines,
        })
    }

    /// The file called `name` that this one generates from `span`. `contents` is this file's text
    /// with everything else blanked.
    pub(super) fn generated(
        &self,
        name: &str,
        span: Range<usize>,
        contents: &str,
    ) -> Result<Self, Unreadable> {
        let body = parse_body(contents)
            .map_err(|(offset, fault)| fault.at(&self.path, Some(self.line_at(offset))))?;
        Ok(Self {
            path: self.path.clone(),
            kind: FileKind::Generated,
            body,
            span,
            name: name.to_owned(),
            text: Rc::clone(&self.text),
            newlines: Rc::clone(&self.newlines),
        })
    }

    /// The file's exact text, with its BOM and line endings.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text that a node of `body` was parsed from.
    pub fn text_of(&self, node: &impl Span) -> &str {
        &self.text[span_of(node)]
    }

    /// The number of the line that holds a byte, counted from 1.
    pub fn line_at(&self, offset: usize) -> usize {
        line_at(&self.newlines, offset)
    }

    /// Whether Terraform merges this file's blocks into those of the others.
    pub fn is_override(&self) -> bool {
        self.stem() == "override" || self.stem().ends_with("_override")
    }

    /// The name without its extension.
    pub fn stem(&self) -> &str {
        match self.name.rsplit_once('.') {
            Some((stem, _)) => stem,
            None => &self.name,
        }
    }
}

/// The bytes that a parsed node came from.
pub fn span_of(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

fn line_at(newlines: &[usize], offset: usize) -> usize {
    newlines.partition_point(|newline| *newline < offset) + 1
}
