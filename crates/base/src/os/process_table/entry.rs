//! What the system says about one process.

use std::fmt;
use std::path::PathBuf;

/// Far deeper than any real chain. It ends a loop, which reused process IDs can make on Windows.
pub const MAX_ANCESTORS: usize = 1024;

/// Names one process. Its number alone may pass to a stranger once it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// In the system's own unit.
    pub start_time: u64,
}

/// The form that the names of markers have.
impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.pid, self.start_time)
    }
}

/// It has no `Debug`, because arguments hold secrets.
pub struct ProcessEntry {
    pub id: ProcessId,
    pub executable: Option<PathBuf>,
    /// The first is the name that the program was called by.
    pub args: Vec<String>,
}
