//! Why a source file was not read. No message quotes the file, which may hold a secret.

use std::path::{Path, PathBuf};

use ekstoken_base::error::{Error, Kind};
use ekstoken_base::redact::redacted;

use crate::finding::{Finding, Location, UNREAD_FILE};
use crate::hcl::{SourceFile, SyntaxError};

/// A file or folder that was not read.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub fault: Fault,
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// What the system said.
    Io(String),
    NotUtf8,
    /// What the parser expected.
    Syntax(String),
    /// Which limit, as in "more than 2 MiB of text".
    OverLimit(String),
    /// A file that was named on the command line, and whose name is not that of a source file.
    NotSource,
    /// A folder that was named on the command line, and has no source file under it.
    NoSource,
}

impl Fault {
    pub fn at(self, path: &Path, line: Option<usize>) -> Unreadable {
        Unreadable {
            path: path.to_owned(),
            line,
            fault: self,
        }
    }

    pub fn cause(&self) -> String {
        match self {
            Self::Io(error) => error.clone(),
            Self::NotUtf8 => "it is not valid UTF-8".to_owned(),
            Self::Syntax(expected) => format!("it is not valid HCL (expected {expected})"),
            Self::OverLimit(limit) => format!("it has {limit}"),
            Self::NotSource => "it is not a .tf, .tofu or Terragrunt file".to_owned(),
            Self::NoSource => "it holds no Terraform source".to_owned(),
        }
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Io(_) => "Check that the path is right and that you may read it",
            Self::NotUtf8 => "Save the file as UTF-8",
            Self::Syntax(_) => "Correct that line; `terraform validate` says more",
            Self::OverLimit(_) => "Split it up, or pass over it with --exclude",
            Self::NotSource | Self::NoSource => "Name a folder of Terraform source, or its files",
        }
    }
}

impl Unreadable {
    pub(crate) fn of_syntax(file: &SourceFile, error: SyntaxError) -> Self {
        Fault::Syntax(error.expected).at(&file.path, Some(file.line_at(error.offset)))
    }

    pub fn to_finding(&self) -> Finding {
        let error = self.to_error();
        let location = Location {
            file: Some(redacted(&self.path.to_string_lossy())),
            line: self.line,
            provider: None,
        };
        Finding::new(
            UNREAD_FILE,
            location,
            "configuration",
            &error.cause,
            self.fault.remedy(),
        )
    }
    pub fn to_error(&self) -> Error {
        let path = self.path.display();
        let cause = self.fault.cause();
        let cause = match self.line {
            Some(line) => format!("cannot read {path}, line {line}: {cause}"),
            None => format!("cannot read {path}: {cause}"),
        };
        Kind::Input.error(cause, self.fault.remedy())
    }
}
