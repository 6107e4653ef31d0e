//! The commands that read Terraform source.

mod check;

pub use self::check::run as check;
