//! The INI dialect of Python's `configparser`, which the AWS CLI uses. INI crates and aws-config differ from it
//! on comments, indentation and duplicates, in ways that can select another identity.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::FromStr;

use crate::base::error::{Error, Kind, Result};
use crate::os::files::{self, MIB};

const MAX_FILE: u64 = 32 * MIB;
const MAX_KEYS_IN_A_SECTION: usize = 1000;

/// A whole file, checked. Values are copied out only for the sections that are asked for, so that a file of
/// thousands of profiles costs one pass. Has no `Debug`: it holds keys.
pub struct Ini {
    path: Rc<Path>,
    text: String,
    sections: Vec<Span>,
}

struct Span {
    name: Range<usize>,
    /// Where the header's line starts.
    start: usize,
    line: usize,
}

#[derive(Clone)]
pub struct Setting {
    pub key: String,
    value: String,
    pub path: Rc<Path>,
    line: usize,
}

#[derive(Clone, Default)]
pub struct Section(Vec<Setting>);

enum Line<'a> {
    Header(&'a str),
    Pair(&'a str, &'a str),
    Continuation(&'a str),
    Unreadable,
}

/// Keys whose value is of no use to the CLI once an indented line is added to it. After one of these, an indented
/// `key = value` is read as it was meant: the CLI cannot sign with that profile at all, so no identity changes.
fn ends_with_its_line(key: &str) -> bool {
    [
        "aws_access_key_id",
        "aws_secret_access_key",
        "aws_session_token",
        "role_arn",
        "source_profile",
    ]
    .iter()
    .any(|known| known.eq_ignore_ascii_case(key))
}

fn pair(line: &str) -> Option<(&str, &str)> {
    let split = line.bytes().position(|byte| byte == b'=' || byte == b':')?;
    Some((line[..split].trim_end(), line[split + 1..].trim_start()))
        .filter(|(key, _)| !key.is_empty())
}

/// Each line that is not blank or a comment, with its index and its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, usize, Line<'_>)> {
    let mut open_key: Option<(&str, usize)> = None;
    let mut offset = 0;
    text.split('\n')
        .enumerate()
        .filter_map(move |(index, raw)| {
            let start = offset;
            offset += raw.len() + 1;
            let unindented = raw.trim_start();
            let (line, indent) = (unindented.trim_end(), raw.len() - unindented.len());
            if matches!(line.as_bytes(), [] | [b'#' | b';', ..]) {
                return None;
            }
            let header = line
                .strip_prefix('[')
                .and_then(|rest| rest.rsplit_once(']'))
                .filter(|(name, _)| !name.is_empty());
            let continues = open_key.is_some_and(|(key, key_indent)| {
                indent > key_indent
                    && !(ends_with_its_line(key) && header.is_none() && pair(line).is_some())
            });
            let kind = if continues {
                Line::Continuation(line)
            } else if let Some((name, _)) = header {
                open_key = None;
                Line::Header(name)
            } else if let Some((key, value)) = pair(line) {
                open_key = Some((key, indent));
                Line::Pair(key, value)
            } else {
                Line::Unreadable
            };
            Some((index, start, kind))
        })
}

impl Ini {
    /// A missing file, or a folder, reads as an empty one.
    pub fn load(path: PathBuf) -> Result<Self> {
        let text = files::read_text(&path, MAX_FILE)
            .or_else(|error| if path.is_dir() { Ok(None) } else { Err(error) })?;
        Self::parse(path, text.unwrap_or_default())
    }

    /// Messages give the line's number and never its text, which may be a key.
    pub fn parse(path: PathBuf, mut text: String) -> Result<Self> {
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let mut sections: Vec<Span> = Vec::new();
        let mut keys: Vec<&str> = Vec::new();
        let mut in_block = false;
        let broken = |line: usize, problem: &str| -> Error {
            Kind::Input.error(
                format!("{}, line {line}: {problem}", path.display()),
                "Correct that line",
            )
        };
        for (index, start, line) in lines(&text) {
            let problem = match line {
                Line::Header(name) => {
                    let name_start = start + text[start..].find('[').unwrap_or_default() + 1;
                    sections.push(Span {
                        name: name_start..name_start + name.len(),
                        start,
                        line: index + 1,
                    });
                    keys.clear();
                    continue;
                }
                Line::Unreadable => "this is neither a [section] nor a `key = value`",
                _ if sections.is_empty() => "this setting comes before any [section]",
                Line::Pair(key, _) if keys.iter().any(|seen| seen.eq_ignore_ascii_case(key)) => {
                    "the section already has this key"
                }
                Line::Pair(..) if keys.len() == MAX_KEYS_IN_A_SECTION => {
                    "the section is over the limit of 1000 keys"
                }
                Line::Pair(key, value) => {
                    keys.push(key);
                    in_block = value.is_empty();
                    continue;
                }
                Line::Continuation(nested) if in_block && !nested.contains('=') => {
                    "this indented line is not a `key = value`"
                }
                Line::Continuation(_) => continue,
            };
            return Err(broken(index + 1, problem));
        }
        let mut names: HashSet<&str> = HashSet::with_capacity(sections.len());
        let is_repeat = |span: &&Span| {
            Some(&text[span.name.clone()])
                .is_some_and(|name| name != "DEFAULT" && !names.insert(name))
        };
        if let Some(repeat) = sections.iter().find(is_repeat) {
            return Err(broken(repeat.line, "the file already has this section"));
        }
        Ok(Self {
            path: path.into(),
            text,
            sections,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The last section whose header passes `is_wanted`, with what it inherits from `[DEFAULT]`.
    pub fn section(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Section> {
        let name = |span: &Span| -> &str { &self.text[span.name.clone()] };
        let found = self
            .sections
            .iter()
            .rfind(|span| name(span) != "DEFAULT" && is_wanted(name(span)))?;
        let defaults = self.sections.iter().filter(|span| name(span) == "DEFAULT");
        Some(Section(
            std::iter::once(found)
                .chain(defaults)
                .flat_map(|span| self.settings(span))
                .collect(),
        ))
    }

    fn settings(&self, span: &Span) -> Vec<Setting> {
        let mut settings: Vec<Setting> = Vec::new();
        for (index, _, line) in lines(&self.text[span.start..]).skip(1) {
            match (line, settings.last_mut()) {
                (Line::Pair(key, value), _) => settings.push(Setting {
                    key: key.to_lowercase(),
                    value: value.to_owned(),
                    path: Rc::clone(&self.path),
                    line: span.line + index,
                }),
                (Line::Continuation(more), Some(setting)) => setting.value.extend(["\n", more]),
                _ => break,
            }
        }
        settings
    }
}

impl Section {
    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.key == key)
    }
}

impl Setting {
    /// The value with any continuation lines.
    pub fn whole(&self) -> &str {
        &self.value
    }

    pub fn text(&self) -> Result<&str> {
        if self.value.contains('\n') {
            return Err(
                self.error("the next line is indented further, which makes it part of this value")
            );
        }
        Ok(&self.value)
    }

    pub fn parsed<T: FromStr<Err = String>>(&self) -> Result<T> {
        let hint = match &self.value {
            value if value.contains(" #") || value.contains(" ;") => {
                ", and a comment needs a line of its own"
            }
            value if value.starts_with(['"', '\'']) => ", with no quotes",
            _ => "",
        };
        self.text()?
            .parse()
            .map_err(|problem: String| self.error(&format!("{problem}{hint}")))
    }

    /// A value from the indented block under this key.
    pub fn nested(&self, key: &str) -> Option<Self> {
        let mut pairs = self
            .value
            .strip_prefix('\n')?
            .lines()
            .filter_map(|line| line.split_once('='));
        let (_, value) = pairs.rfind(|(name, _)| name.trim() == key)?;
        Some(Self {
            key: key.to_owned(),
            value: value.trim().to_owned(),
            ..self.clone()
        })
    }

    pub fn error(&self, problem: &str) -> Error {
        Kind::Input.error(
            format!(
                "{}, line {}: {}: {problem}",
                self.path.display(),
                self.line,
                self.key
            ),
            "Correct that setting",
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value(text: &str, key: &str) -> Option<String> {
        let ini = Ini::parse("config".into(), text.to_owned()).unwrap();
        Some(
            ini.section(|name| name == "a")?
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
            let message = Ini::parse("config".into(), text.to_owned())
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
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_read_or_refused_with_a_line(text in "(\\[a\\]\n)?[\\[\\]ak=: #é\u{a0}\r\n]{0,30}") {
            match Ini::parse("config".into(), text) {
                Ok(ini) => prop_assert!(ini.section(|_| true).unwrap_or_default().0.iter().all(|setting| !setting.key.is_empty())),
                Err(error) => prop_assert!(error.cause.starts_with("config, line ")),
            }
        }
    }
}
