//! Changing a file that belongs to the user. [`diff`] shows the change, and [`user_file`] makes it.

pub mod diff;
pub mod user_file;
