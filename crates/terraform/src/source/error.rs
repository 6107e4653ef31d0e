//! Why a source file was not read. No message quotes the file, which may hold a secret.

use std::io;
use std::path::{Path, PathBuf};

use ekstoken_base::error::{Error, Kind};

/// A file or folder that was not read.
#[derive(Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub fault: Fault,
}

#[derive(Debug)]
pub enum Fault {
    Io(io::Error),
    NotUtf8,
    /// The parser's own words for what it expected.
    Syntax(String),
    /// Which limit, as in "more than 64 levels of nesting".
    OverLimit(String),
    Json,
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
            Self::Io(error) => error.to_string(),
            Self::NotUtf8 => "it is not valid UTF-8".to_owned(),
            Self::Syntax(expected) => format!("it is not valid HCL ({expected})"),
            Self::OverLimit(limit) => format!("it has {limit}"),
            Self::Json => "ekstoken does not read Terraform's JSON syntax".to_owned(),
            Self::NotSource => "it is not a .tf, .tofu or Terragrunt file".to_owned(),
            Self::NoSource => "it holds no Terraform source".to_owned(),
        }
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Io(_) => "Check that the path is right and that you may read it",
            Self::NotUtf8 => "Save the file as UTF-8",
            Self::Syntax(_) => "Correct that line; `terraform validate` says more",
            Self::OverLimit(_) => "Split it up, or name only the other files",
            Self::Json => "Review its providers yourself, and name only the other files",
            Self::NotSource | Self::NoSource => "Name a folder of Terraform source, or its files",
        }
    }
}

impl Unreadable {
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
