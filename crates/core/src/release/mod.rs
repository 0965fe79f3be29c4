//! Helm releases as data: their names, revisions and records.

pub mod amendment;
mod history;
mod id;
mod record;

pub use history::{History, Revision, Status};
pub use id::{ReleaseId, check_namespace};
pub use record::Record;
