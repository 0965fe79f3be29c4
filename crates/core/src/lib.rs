//! What holdfast decides, apart from how it reads and writes: no network, files or clock.
//!
//! An inner crate of `helm-holdfast`; it promises nothing to others.

pub mod manifest;
pub mod problem;
pub mod refs;
pub mod release;
pub mod retention;
mod shared;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
