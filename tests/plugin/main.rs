//! Installs holdfast in each way that the manual gives, and uses it.
//!
//! A test binary of its own: it builds in this project's target folder, so nothing may run beside it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod action;
mod download;
mod forge;
mod signing;
mod user;
mod ways;
