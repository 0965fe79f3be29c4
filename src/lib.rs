//! holdfast keeps the Cluster API templates that something live still references.
//!
//! The command line is the interface; this library exposes only its entry point.

mod cli;
mod cluster;
mod commands;
mod config;
#[cfg(fuzzing)]
pub mod fuzzing;
mod helm;
mod input;
mod lint;
mod manifest;
mod problem;
mod refs;
mod report;
mod retention;
mod temporary;

pub use cli::run;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
