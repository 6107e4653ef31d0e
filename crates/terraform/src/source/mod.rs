//! Finding Terraform's source and loading it into modules, with no help from Terraform.
//!
//! A [`Selection`] lists the files under some paths, folder by folder. A [`Folder`] has the parsed
//! files of one of them, and a [`Module`] is their declarations as one [`Tool`] would load them.

mod companions;
mod error;
mod file;
mod folder;
mod gap;
mod module;
mod selection;
mod terragrunt;

pub(crate) use self::companions::variables_set_in;
pub(crate) use self::error::Fault;
pub use self::error::Unreadable;
pub(crate) use self::file::{AUTH_TYPE, MAX_FILE, may_give_token};
pub(crate) use self::folder::{Folder, Interest, MAX_FOLDER};
pub(crate) use self::gap::{Gap, GapKind};
pub use self::module::ProviderKind;
pub(crate) use self::module::{Module, ProviderBlock, Tool};
pub use self::selection::{Exclusion, Selection};
pub(crate) use self::selection::{Listing, folder_of, real_folder};
pub(crate) use self::terragrunt::is_unit;
