//! The settings of one section of an INI file.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use ekstoken_base::error::{Error, Kind, Result};

/// A section's own settings, followed by those that it inherits.
#[derive(Clone, Default)]
pub struct IniSection(pub(super) Vec<IniSetting>);

/// A `key = value`, with its place for messages. Has no `Debug`: the value may be a secret.
#[derive(Clone)]
pub struct IniSetting {
    /// In lower case.
    pub key: String,
    pub(super) value: String,
    pub path: Arc<Path>,
    pub(super) line: usize,
    pub(super) is_in_invalid_file: bool,
}

impl IniSection {
    pub fn get(&self, key: &str) -> Option<&IniSetting> {
        self.0.iter().find(|setting| setting.key == key)
    }
}

impl IniSetting {
    /// The value with any continuation lines, unchecked. It is for comparing: a value that is
    /// passed on comes from [`Self::text`] or [`Self::multiline_text`].
    pub(crate) fn whole(&self) -> &str {
        &self.value
    }

    /// The value with any continuation lines.
    pub(crate) fn multiline_text(&self) -> Result<&str> {
        if self.is_in_invalid_file && !self.value.is_ascii() {
            let what = format!("the value of {}", self.key);
            return Err(not_utf8(&self.path, self.line, &what));
        }
        Ok(&self.value)
    }

    /// The value, which must be on one line.
    pub(crate) fn text(&self) -> Result<&str> {
        let text = self.multiline_text()?;
        if text.contains('\n') {
            return Err(
                self.error("the next line is indented further, which makes it part of this value")
            );
        }
        Ok(text)
    }

    pub(crate) fn parsed<T: FromStr<Err = String>>(&self) -> Result<T> {
        match self.text()?.parse() {
            Ok(value) => Ok(value),
            Err(problem) => Err(self.error(&format!("{problem}{}", self.syntax_hint()))),
        }
    }

    /// Points out a trailing comment or quotes, which this dialect takes as part of the value.
    fn syntax_hint(&self) -> &'static str {
        if self.value.contains(" #") || self.value.contains(" ;") {
            ", and a comment needs a line of its own"
        } else if self.value.starts_with(['"', '\'']) {
            ", with no quotes"
        } else {
            ""
        }
    }

    /// A setting from the indented block under this key. The last one of a name wins.
    pub(crate) fn nested(&self, key: &str) -> Option<Self> {
        let block = self.value.strip_prefix('\n')?;
        for line in block.lines().rev() {
            if let Some((name, value)) = line.split_once('=')
                && name.trim() == key
            {
                return Some(Self {
                    key: key.to_owned(),
                    value: value.trim().to_owned(),
                    ..self.clone()
                });
            }
        }
        None
    }

    /// An error that names this setting's file, line and key.
    pub fn error(&self, problem: &str) -> Error {
        let path = self.path.display();
        Kind::Input.error(
            format!("{path}, line {}: {}: {problem}", self.line, self.key),
            "Correct that setting",
        )
    }
}

/// The error for a stray byte in `what`, a part of a line that cannot be ignored.
pub(super) fn not_utf8(path: &Path, line: usize, what: &str) -> Error {
    Kind::Input.error(
        format!("{}, line {line}: {what} is not valid UTF-8", path.display()),
        "Save the file as UTF-8",
    )
}
