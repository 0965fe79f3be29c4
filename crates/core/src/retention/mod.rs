//! The decision: what a release must keep, and what it may let go. Nothing here does I/O.

pub mod changes;
mod decide;
mod drop_all;
pub mod hash_names;
mod live;
pub mod prunable;
pub mod rebuild;
mod stored;

pub use crate::release::{ReleaseId, check_namespace};
pub use decide::{Caution, Holder, Intent, Scene, Subject, Verdict, decide};
pub use drop_all::{Census, check_drop_all};
pub use live::{Edits, Live, LiveIndex, WireObject};
pub use stored::{Nameable, Stored, StoredObjects};

#[cfg(test)]
mod tests;
