//! What the tests of every crate share.

use proptest::test_runner::{Config, RngSeed};

/// The settings of every property test.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
