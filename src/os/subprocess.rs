//! Running a helper program.

/// Whether a person is at a terminal that a prompt or a helper program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    Available,
    Unavailable,
}
