//! The process, its environment, the terminal and files. No other module reads them directly.

pub mod env;
pub mod files;
pub mod host;
pub mod lock;
pub mod marker;
pub mod process;
pub mod process_table;
pub mod signals;
pub mod static_glibc;
pub mod subprocess;
pub mod terminal;
