//! A release's revisions, as the labels of its records tell them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::ReleaseId;
use crate::manifest::ObjectId;
use crate::retention::{Edits, Live};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Deployed,
    Superseded,
    Failed,
    Uninstalled,
    /// An install, upgrade, rollback or uninstall is under way, or the status is a new one.
    Pending,
}

impl Status {
    pub(super) fn named(status: &str) -> Self {
        match status {
            "deployed" => Self::Deployed,
            "superseded" => Self::Superseded,
            "failed" => Self::Failed,
            "uninstalled" => Self::Uninstalled,
            _ => Self::Pending,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Revision {
    pub number: u32,
    pub status: Status,
    pub record: ObjectId,
    pub resource_version: String,
    pub created: Option<Timestamp>,
    /// Something other than Helm was the last to write its data.
    pub edited: bool,
}

/// Oldest first.
#[derive(Clone, Debug, Default)]
pub struct History(Vec<Revision>);

impl History {
    /// By the namespace of the records, and the release's name.
    pub fn of_records(records: &[Live]) -> BTreeMap<ReleaseId, Self> {
        let mut histories: BTreeMap<_, Self> = BTreeMap::new();
        for live in records {
            if let Some(release) = live.record_of() {
                histories.entry(release).or_default().0.extend(revision(live));
            }
        }
        histories.values_mut().for_each(|history| history.0.sort_by_key(|r| r.number));
        histories
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Revision> {
        self.0.iter()
    }

    pub fn last(&self) -> Option<&Revision> {
        self.0.last()
    }

    pub fn get(&self, number: u32) -> Option<&Revision> {
        self.iter().find(|revision| revision.number == number)
    }

    /// Helm would upgrade the release, not install it.
    pub fn is_installed(&self) -> bool {
        self.last().is_some_and(|last| last.status != Status::Uninstalled)
    }

    fn newest(&self, statuses: &[Status]) -> Option<&Revision> {
        self.iter().rfind(|revision| statuses.contains(&revision.status))
    }

    /// The revision that an upgrade compares with.
    pub fn base(&self) -> Option<&Revision> {
        self.newest(&[Status::Deployed]).or(self.last())
    }

    /// The revision that a failed upgrade goes back to.
    pub fn last_successful(&self) -> Option<&Revision> {
        self.newest(&[Status::Deployed, Status::Superseded])
    }

    /// The revisions whose objects may be live: [`Self::base`] first, then the rest, newest first.
    /// A failed rollback can leave none deployed; they then reach back to the last that was.
    pub fn live(&self) -> Vec<&Revision> {
        let Some(base) = self.base() else { return Vec::new() };
        let oldest =
            self.newest(&[Status::Deployed]).or(self.last_successful()).map_or(0, |r| r.number);
        let others = self.iter().rev().filter(|r| r.number >= oldest && r.number != base.number);
        [base].into_iter().chain(others).collect()
    }
}

fn revision(live: &Live) -> Option<Revision> {
    let in_name = || live.id.name.rsplit_once(".v")?.1.parse().ok();
    Some(Revision {
        number: live
            .labels
            .get("version")
            .and_then(|number| number.parse().ok())
            .or_else(in_name)?,
        status: Status::named(live.labels.get("status").unwrap_or_default()),
        record: live.id.clone(),
        resource_version: live.resource_version.clone(),
        created: live.created,
        edited: live.edits == Edits::ByOthers,
    })
}
