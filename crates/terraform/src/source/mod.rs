//! Reading Terraform's source, with no help from Terraform.
//!
//! [`find`] lists the files under some paths, folder by folder. A [`Folder`] owns the parsed files
//! of one of them, and a [`Module`] is an index into those, as Terraform or OpenTofu would load
//! them. Every span is a range of bytes in [`SourceFile::text`].

mod cost;
mod error;
mod file;
mod find;
mod folder;
mod limits;
mod module;
mod parser;
mod provider;
mod reference;
mod section;
mod terragrunt;

pub use self::error::{Fault, Unreadable};
pub use self::file::{FileKind, SourceFile, span_of};
pub use self::find::{Listing, find};
pub use self::folder::Folder;
pub use self::limits::MAX_FILE;
pub use self::module::{Lookup, LookupMode, Module, Tool};
pub use self::provider::{ClusterProvider, Exec, ProviderKind, Syntax};
pub use self::reference::{Reference, references, references_in_body};
pub use self::section::{Form, Section, Setting};
pub use self::terragrunt::Unfollowed;
