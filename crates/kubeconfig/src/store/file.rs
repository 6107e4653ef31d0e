//! One kubeconfig file, and a checked change to it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use ekstoken_base::encoding::{Decoded, Encoding, decode};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::lines::{Lines, line_end};
use ekstoken_base::os::files;
use ekstoken_edit::user_file;
use ekstoken_yaml::{Document, Node, ParseError};
use serde_json::Value;

use super::shape::check_shape;
use crate::patch::{ExactTexts, rewrite};

/// A file that has been read for editing. One that does not exist counts as empty.
pub struct Kubeconfig {
    /// The path as the user gave it.
    pub path: PathBuf,
    pub document: Document,
    /// The file that the path leads to, behind any symlinks.
    pub(super) target: PathBuf,
    exists: bool,
    encoding: Encoding,
    /// Edits deal in whole lines, so a last line without a line end is given this one. It is
    /// taken off again when the file is saved.
    added_line_end: &'static str,
}

/// A file's new contents, which have been parsed again and checked.
pub struct Revision<'a> {
    pub file: &'a Kubeconfig,
    pub document: Document,
}

/// A kubeconfig that will not be edited. A missing file counts as empty.
pub fn read_document(path: &Path) -> Result<Document> {
    let decoded = decode_valid(&read_bytes(path)?.unwrap_or_default(), path)?;
    parse_checked(decoded.text, path)
}

/// Invalid bytes are an error, as in kubectl. They could not be written back.
fn decode_valid(bytes: &[u8], path: &Path) -> Result<Decoded> {
    let decoded = decode(bytes);
    if !decoded.had_errors {
        return Ok(decoded);
    }
    let offset = decoded.text.find(char::REPLACEMENT_CHARACTER);
    let line = Lines::of(&decoded.text).number_at(offset.unwrap_or_default());
    let encoding = decoded.encoding.name();
    Err(Kind::Input.error(
        format!(
            "{}, line {line}: this is not valid {encoding}",
            path.display()
        ),
        "Correct that line, or save the file as UTF-8",
    ))
}

fn parse_checked(text: String, path: &Path) -> Result<Document> {
    let document = Document::parse(text).map_err(|error| malformed(path, &error))?;
    check_shape(document.root()).map_err(|error| malformed(path, &error))?;
    Ok(document)
}

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    user_file::read(path).map_err(|error| files::unreadable(path, &error))
}

impl Kubeconfig {
    pub(super) fn load(path: &Path, target: PathBuf) -> Result<Self> {
        Self::from_bytes(path, target, read_bytes(path)?)
    }

    pub fn from_bytes(path: &Path, target: PathBuf, bytes: Option<Vec<u8>>) -> Result<Self> {
        let exists = bytes.is_some();
        let Decoded {
            mut text, encoding, ..
        } = decode_valid(&bytes.unwrap_or_default(), path)?;
        let added_line_end = missing_line_end(&text);
        text.reserve_exact(added_line_end.len());
        text.push_str(added_line_end);

        let document = parse_checked(text, path)?;
        Ok(Self {
            path: path.to_owned(),
            document,
            target,
            exists,
            encoding,
            added_line_end,
        })
    }

    pub fn exists(&self) -> bool {
        self.exists
    }

    /// What the file held, or `None` if there is no such file. Decoding loses nothing, so the
    /// bytes need not be kept beside the text.
    pub(super) fn to_bytes(&self) -> Option<Cow<'_, [u8]>> {
        self.exists.then(|| self.encode(&self.document))
    }

    /// The bytes of a version of this file, in the file's own encoding.
    fn encode<'a>(&self, document: &'a Document) -> Cow<'a, [u8]> {
        let text = document.text();
        let text = text.strip_suffix(self.added_line_end).unwrap_or(text);
        self.encoding.encode_file(text)
    }

    /// The items of `clusters`, `contexts` or `users`.
    pub fn items(&self, list: &str) -> impl Iterator<Item = Node<'_>> + use<'_> {
        let list = self.document.root().get(list);
        list.into_iter().flat_map(Node::items)
    }

    /// The least change that makes the file hold `wanted`, or `None` if it already does.
    ///
    /// If the exact texts do not fit what is around them, the values are written in our own way.
    pub fn revise(&self, wanted: &Value, exact_texts: &ExactTexts) -> Result<Option<Revision<'_>>> {
        let edited = rewrite(&self.document, wanted, exact_texts)
            .or_else(|| rewrite(&self.document, wanted, &ExactTexts::new()));
        let Some(document) = edited else {
            return Err(uneditable(&self.path));
        };
        if document.text() == self.document.text() {
            return Ok(None);
        }
        Ok(Some(Revision {
            file: self,
            document,
        }))
    }
}

impl Revision<'_> {
    /// The bytes to save.
    pub(super) fn to_bytes(&self) -> Cow<'_, [u8]> {
        self.file.encode(&self.document)
    }
}

/// The line end that a text's last line lacks. It is empty if none is lacking.
fn missing_line_end(text: &str) -> &'static str {
    if text.is_empty() || text.ends_with(['\n', '\r']) {
        ""
    } else {
        line_end(text)
    }
}

fn malformed(path: &Path, error: &ParseError) -> Error {
    Kind::Input.error(
        format!("{}, line {}: {}", path.display(), error.line, error.problem),
        "Correct the file",
    )
}

fn uneditable(path: &Path) -> Error {
    Kind::Input.error(
        format!(
            "cannot change {} safely: its YAML is laid out in a way that ekstoken cannot edit",
            path.display()
        ),
        "Keep a copy, have kubectl rewrite it with `kubectl config use-context NAME`, and try again",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_bytes_are_reported_with_the_encoding_and_the_line() {
        let files: [(&[u8], &str); 3] = [
            (b"a\r\nb\r\n# \xe9\r\n", "line 3: this is not valid UTF-8"),
            (
                b"\xff\xfe\n\0\0\xd8a\0",
                "line 2: this is not valid UTF-16LE",
            ),
            (b"\xfe\xff\0a\0", "line 1: this is not valid UTF-16BE"),
        ];
        for (bytes, message) in files {
            let error = decode_valid(bytes, Path::new("f")).err().unwrap();
            assert_eq!(error.cause, format!("f, {message}"));
        }
    }
}
