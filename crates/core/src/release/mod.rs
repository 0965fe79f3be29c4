//! Helm releases as data: their names, revisions and records.

pub mod amendment;
mod claim;
mod contents;
mod history;
mod hooks;
mod id;
mod record;

pub use claim::{Claim, RunId};
pub use contents::Contents;
pub use history::{History, Revision, Status};
pub use id::{ReleaseId, check_namespace};
pub use record::{ApplyMethod, Record};
