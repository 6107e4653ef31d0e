//! The INI dialect of Python's `configparser`, which the AWS CLI uses. INI crates and aws-config
//! differ from it on comments, indentation and duplicates, in ways that can select another
//! identity.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ekstoken_base::encoding::{Decoded, Encoding, decode};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::files::{self, MIB};
use ring::digest::{SHA256, digest};

use super::ini_lines::{IniLines, LineKind};
use super::section::{IniSection, IniSetting, not_utf8};

const MAX_KEYS_IN_A_SECTION: usize = 1000;
/// The section that every other inherits from. It alone may be repeated.
const DEFAULT_SECTION: &str = "DEFAULT";

/// A whole file, checked. Values are copied out only for the sections that are asked for, so that
/// a file of thousands of profiles costs one pass. Has no `Debug`: it holds keys.
pub struct Ini {
    path: Arc<Path>,
    text: String,
    encoding: Encoding,
    /// Whether some bytes were not valid. Whatever is used of such a file must be ASCII.
    had_errors: bool,
    headers: Vec<SectionHeader>,
    /// The positions in `headers`, by the whole header and by each of its endings.
    index: Option<HashMap<String, Vec<usize>>>,
}

struct SectionHeader {
    /// Where the name is in the text. Its `[` comes just before.
    name: Range<usize>,
    line: usize,
}

impl Ini {
    pub const MAX_BYTES: u64 = 32 * MIB;

    /// Reads a file. A missing file, or a folder, reads as an empty one.
    pub fn load(path: PathBuf) -> Result<Self> {
        let bytes = match files::read_if_present(&path, Self::MAX_BYTES) {
            Ok(bytes) => bytes.unwrap_or_default(),
            Err(_) if path.is_dir() => Vec::new(),
            Err(error) => return Err(files::unreadable(&path, &error)),
        };
        Self::parse(path, &bytes)
    }

    /// Checks a file's text. Errors give a line's number and never its text, which may be a key.
    pub fn parse(path: PathBuf, bytes: &[u8]) -> Result<Self> {
        let Decoded {
            mut text,
            encoding,
            had_errors,
        } = decode(bytes);
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        if had_errors {
            check_keys_are_ascii(&path, &text)?;
        }
        let headers = check_lines(&path, &text)?;
        let ini = Self {
            path: path.into(),
            text,
            encoding,
            had_errors,
            headers,
            index: None,
        };
        ini.check_no_section_repeats()?;
        Ok(ini)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn has_bom(&self) -> bool {
        self.encoding != Encoding::Utf8
    }

    pub(super) fn has_default_section(&self) -> bool {
        self.headers_like(DEFAULT_SECTION)
            .any(|header| header == DEFAULT_SECTION)
    }

    /// A digest of the whole text, which tells whether the file has changed.
    pub fn digest(&self) -> String {
        hex::encode(digest(&SHA256, self.text.as_bytes()))
    }

    /// What stands between each section's brackets, in the file's order, but for `[DEFAULT]`.
    pub(super) fn section_names(&self) -> impl Iterator<Item = &str> {
        let names = self.headers.iter().map(|header| self.name(header));
        names.filter(|&name| name != DEFAULT_SECTION)
    }

    /// The same file, in which finding a section no longer takes a pass over them all.
    pub(crate) fn indexed(mut self) -> Self {
        let mut index: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, header) in self.headers.iter().enumerate() {
            let name = self.name(header);
            let unquoted = shlex::split(name).and_then(|mut words| words.pop());
            let bare = name.replace(['"', '\'', '\\'], "");
            let bare = bare.trim();
            let gaps = bare.match_indices([' ', '\t']);
            let mut keys: HashSet<&str> = gaps.map(|(at, _)| &bare[at + 1..]).collect();
            keys.extend([name, bare].into_iter().chain(unquoted.as_deref()));
            for key in keys {
                index.entry(key.to_owned()).or_default().push(position);
            }
        }
        self.index = Some(index);
        self
    }

    /// The headers that may be or end in `name`, in the file's order.
    fn candidates(&self, name: &str) -> Vec<&SectionHeader> {
        let Some(index) = &self.index else {
            return self.headers.iter().collect();
        };
        let positions = index.get(name).into_iter().flatten();
        positions.map(|&position| &self.headers[position]).collect()
    }

    /// Includes every header that is `name` or ends in it, whatever its quotes.
    pub(super) fn headers_like(&self, name: &str) -> impl Iterator<Item = &str> {
        self.candidates(name)
            .into_iter()
            .map(|header| self.name(header))
    }

    /// The last section whose header passes `is_wanted`, with what it inherits from `[DEFAULT]`.
    /// Such a header is `name`, or ends in it.
    pub fn section(&self, name: &str, is_wanted: impl Fn(&str) -> bool) -> Option<IniSection> {
        let wanted = self.candidates(name).into_iter().rfind(|header| {
            let name = self.name(header);
            name != DEFAULT_SECTION && is_wanted(name)
        })?;
        let mut settings = self.settings(wanted);
        for header in self.candidates(DEFAULT_SECTION) {
            if self.name(header) == DEFAULT_SECTION {
                settings.extend(self.settings(header));
            }
        }
        Some(IniSection(settings))
    }

    fn may_be_misread(&self, text: &str) -> bool {
        self.had_errors && !text.is_ascii()
    }

    /// Fails if a section's name may have been misread.
    pub(super) fn check_names_are_utf8(&self) -> Result<()> {
        for header in &self.headers {
            if self.may_be_misread(self.name(header)) {
                return Err(not_utf8(&self.path, header.line, "this section's name"));
            }
        }
        Ok(())
    }

    fn check_no_section_repeats(&self) -> Result<()> {
        let mut names: HashSet<&str> = HashSet::with_capacity(self.headers.len());
        for header in &self.headers {
            let name = self.name(header);
            // Names that differ only in a stray byte read alike, but are not repeats.
            if name != DEFAULT_SECTION && !names.insert(name) && !self.may_be_misread(name) {
                let problem = "the file already has this section";
                return Err(syntax_error(&self.path, header.line, problem));
            }
        }
        Ok(())
    }

    fn name(&self, header: &SectionHeader) -> &str {
        &self.text[header.name.clone()]
    }

    fn settings(&self, header: &SectionHeader) -> Vec<IniSetting> {
        let from_header = &self.text[header.name.start - 1..];
        let mut settings: Vec<IniSetting> = Vec::new();
        for line in IniLines::new(from_header).skip(1) {
            match (line.kind, settings.last_mut()) {
                (LineKind::Pair(key, value), _) => settings.push(IniSetting {
                    key: key.to_lowercase(),
                    value: value.to_owned(),
                    path: Arc::clone(&self.path),
                    line: header.line + line.number - 1,
                    is_in_invalid_file: self.had_errors,
                }),
                (LineKind::Continuation(more), Some(setting)) => {
                    setting.value.push('\n');
                    setting.value.push_str(more);
                }
                _ => break,
            }
        }
        settings
    }
}

/// Checks the syntax of every line, and returns the headers.
fn check_lines(path: &Path, text: &str) -> Result<Vec<SectionHeader>> {
    let mut headers: Vec<SectionHeader> = Vec::new();
    let mut keys: Vec<&str> = Vec::new();
    // A key with no value opens a block of nested settings.
    let mut is_in_block = false;
    for line in IniLines::new(text) {
        let fail = |problem: &str| Err(syntax_error(path, line.number, problem));
        match line.kind {
            LineKind::Header(name) => {
                let start = line.offset + 1;
                headers.push(SectionHeader {
                    name: start..start + name.len(),
                    line: line.number,
                });
                keys.clear();
            }
            LineKind::Pair(key, value) => {
                if headers.is_empty() {
                    return fail("this setting comes before any [section]");
                }
                if keys.iter().any(|seen| seen.eq_ignore_ascii_case(key)) {
                    return fail("the section already has this key");
                }
                if keys.len() == MAX_KEYS_IN_A_SECTION {
                    return fail("the section is over the limit of 1000 keys");
                }
                keys.push(key);
                is_in_block = value.is_empty();
            }
            LineKind::Continuation(nested) => {
                if is_in_block && !nested.contains('=') {
                    return fail("this indented line is not a `key = value`");
                }
            }
            LineKind::Unreadable(_) => {
                return fail("this is neither a [section] nor a `key = value`");
            }
        }
    }
    Ok(headers)
}

/// Fails if a key may have been misread. Such a key would go unnoticed, and it might be a
/// `role_arn`. Values and section names are checked when they are used.
fn check_keys_are_ascii(path: &Path, text: &str) -> Result<()> {
    for line in IniLines::new(text) {
        let key = match line.kind {
            LineKind::Header(_) => continue,
            LineKind::Pair(key, _) => key,
            LineKind::Continuation(nested) => match nested.split_once('=') {
                Some((key, _)) => key,
                None => continue,
            },
            LineKind::Unreadable(whole_line) => whole_line,
        };
        if !key.is_ascii() {
            return Err(not_utf8(path, line.number, "this line"));
        }
    }
    Ok(())
}

fn syntax_error(path: &Path, line: usize, problem: &str) -> Error {
    Kind::Input.error(
        format!("{}, line {line}: {problem}", path.display()),
        "Correct that line",
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value(text: &str, key: &str) -> Option<String> {
        let ini = Ini::parse("config".into(), text.as_bytes()).unwrap();
        Some(
            ini.section("a", |name| name == "a")?
                .get(key)?
                .whole()
                .to_owned(),
        )
    }

    #[test]
    fn reads_as_configparser_does() {
        for (text, expected) in [
            ("[a]\nk = v # note", "v # note"),
            ("[a]\r\nK: v\r\n", "v"),
            ("[a]\rk=v\r", "v"),
            ("[a] ; note\n  j = 1\n  k = v\n    # note\n", "v"),
            ("  [b]\n  k = 1\n  [a]\n  k = v", "v"),
            ("[a]\nk = v\n  j = w\n", "v\nj = w"),
            ("[DEFAULT]\nk = v\n[a]\n[b]\nk = w", "v"),
            ("[DEFAULT]\nk = w\n[a]\nk = v", "v"),
            ("[a]\nk = a:b=c", "a:b=c"),
            ("[a]\naws_access_key_id = id\n   k = v", "v"),
        ] {
            assert_eq!(value(text, "k").as_deref(), Some(expected), "{text:?}");
        }
    }

    #[test]
    fn a_broken_file_gets_its_line_and_not_its_text() {
        for (text, line) in [
            ("k = hush", 1),
            ("[a]\n\nhush", 3),
            ("[a]\nk=1\nK=hush", 3),
            ("[a]\n[b]\n[a]", 3),
            ("[a]\ns3 =\n  hush", 3),
            ("[a]\n= hush", 2),
        ] {
            let message = Ini::parse("config".into(), text.as_bytes())
                .err()
                .unwrap()
                .to_string();
            assert!(
                message.starts_with(&format!("config, line {line}: ")) && !message.contains("hush"),
                "{message}"
            );
        }
    }

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

        #[test]
        fn any_text_is_read_or_refused_with_a_line(
            text in "(\\[a\\]\n)?[\\[\\]ak=: #é\u{a0}\u{fffd}\r\n]{0,30}",
        ) {
            match Ini::parse("config".into(), text.as_bytes()) {
                Ok(ini) => {
                    let IniSection(settings) = ini.section("", |_| true).unwrap_or_default();
                    prop_assert!(settings.iter().all(|setting| !setting.key.is_empty()));
                }
                Err(error) => prop_assert!(error.cause.starts_with("config, line ")),
            }
        }
    }
}
