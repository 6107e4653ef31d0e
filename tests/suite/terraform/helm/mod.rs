//! The helm provider, from version 3, loses no release, and is not stopped when all is well.

mod converted;
mod defaults;
mod faults;
mod interrupts;
mod renewals;
mod stand_ins;
mod state;
mod strict;
mod wrappers;
