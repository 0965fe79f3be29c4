//! What each command does: read, decide, write.

mod caller;
pub mod completion;
pub mod diff;
pub mod explain;
pub mod handoff;
mod held;
mod holders;
pub mod lint;
mod plan;
pub mod post_render;
pub mod prune;
mod recovery;
pub mod restore;
pub mod rollback;
pub mod survey;
pub mod upgrade;
mod wrapper;

use std::time::Duration;

pub use wrapper::Wrapper;

use holdfast_core::refs::Kinds;

/// What the flags and the config say about holding.
#[derive(Clone)]
pub struct Settings {
    pub kinds: Kinds,
    pub allow_drop_all: bool,
    pub hold_all: bool,
    pub hash_names: bool,
    pub request_timeout: Duration,
}

/// The variable that stands for a flag of the post-renderer, with or without its dashes.
pub fn variable_for(flag: &str) -> String {
    format!("HOLDFAST_{}", flag.trim_start_matches('-').to_uppercase().replace('-', "_"))
}
