//! The decision: what a release must keep, and what it may let go.
//!
//! Every command puts a [`Question`] to an [`Inventory`]. The question says what it still needs
//! read, until it can answer; `decide` gives all of them their verdicts.

pub mod argo;
pub mod changes;
mod decide;
mod drop_all;
pub mod guard;
pub mod hash_names;
mod inventory;
mod live;
mod lost;
mod managers;
mod needs;
pub mod plan;
pub mod prune;
mod question;
pub mod rebuild;
pub mod restore;
mod stored;
pub mod stuck;
pub mod survey;

pub use crate::release::{ReleaseId, check_namespace};
pub use decide::{Basis, Holder, UnsureReason, Verdict};
pub use inventory::{BlindSpot, Catalog, Inventory, Presence, Resource, Scope, record_key};
pub use live::{Edits, Keep, Live, WireObject};
pub use needs::SINGLE_READS;
pub use question::{Detail, Needs, Patience, Question, Read, Stop, Weight};
pub use stored::{Nameable, Stored, StoredObjects};

#[cfg(test)]
mod tests;
