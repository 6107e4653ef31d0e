//! The commands that read Terraform source.

mod check;
mod convert;

pub use self::check::run as check;
pub use self::convert::run as convert;
