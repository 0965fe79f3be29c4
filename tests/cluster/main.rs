//! Tests with real Helm 3 and 4 against real API servers. `hack/test` provides them.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod connection;
mod diff;
mod faults;
mod gitops;
mod hash_names;
mod holding;
mod prune;
mod prune_races;
mod refusals;
mod requests;
mod rollback;
mod scalars;
mod status;
mod walk;
mod wrapper;
