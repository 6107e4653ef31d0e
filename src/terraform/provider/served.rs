//! Remembering that a provider has had a token, which tells a renewal from a first call.
//!
//! Nothing in the exec protocol says which it is. Before its first token a provider has written
//! nothing, so it can be stopped at once. Later it may be in the middle of an install.

use std::time::Duration;

use super::find::Provider;
use crate::os::host::Host;
use crate::os::marker::{Marker, MarkerKind};

const SERVED: MarkerKind = MarkerKind {
    folder: "providers",
    prefix: "ekstoken-served-v1-",
    // Longer than any provider runs.
    lifetime: Duration::from_secs(2 * 24 * 60 * 60),
};

/// The marker that says that this provider has had a token.
pub fn served_marker(provider: &Provider, host: &Host) -> Marker {
    Marker::new(&SERVED, provider.process(), host)
}
