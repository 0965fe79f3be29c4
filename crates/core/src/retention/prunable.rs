//! Which unused objects `prune` may delete, and why it leaves each of the others.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;

use super::{Live, ReleaseId};
use crate::problem::shell_word;
use crate::refs::KindPattern;

/// What the user allowed.
#[derive(Clone, Debug)]
pub struct Policy {
    pub min_age: Duration,
    pub include_kept: bool,
    pub owner_kinds: Vec<KindPattern>,
}

/// What is known of the release that an object's annotations name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// Its record was read, and no operation is under way.
    Settled,
    Busy(ReleaseId),
    NoRecord(ReleaseId),
    /// The release is in a namespace that this run does not cover.
    Elsewhere(ReleaseId),
    /// No release claims it, and the flags reach it.
    Requested,
    Unclaimed,
}

/// A reason to leave an object that nothing references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeepReason {
    Busy(ReleaseId),
    NoRecord(ReleaseId),
    Elsewhere(ReleaseId),
    Unclaimed { kind: String },
    TopologyOwned,
    Terminating,
    Kept,
    Controlled { kind: String, name: String },
    Young { min_age: Duration },
}

impl Policy {
    /// Every reason to leave `live`; none if it may go.
    pub fn bars(&self, live: &Live, ownership: &Ownership, now: Timestamp) -> Vec<KeepReason> {
        let of_ownership = match ownership.clone() {
            Ownership::Settled | Ownership::Requested => None,
            Ownership::Busy(release) => Some(KeepReason::Busy(release)),
            Ownership::NoRecord(release) => Some(KeepReason::NoRecord(release)),
            Ownership::Elsewhere(release) => Some(KeepReason::Elsewhere(release)),
            Ownership::Unclaimed => Some(KeepReason::Unclaimed { kind: live.id.kind.kind.clone() }),
        };
        let controlled =
            (live.controller().filter(|owner| !self.names_owner(&owner.kind))).map(|owner| {
                KeepReason::Controlled { kind: owner.kind.clone(), name: owner.name.clone() }
            });
        let young = !self.min_age.is_zero() && live.age(now).is_none_or(|age| age < self.min_age);
        [
            of_ownership,
            live.is_topology_owned().then_some(KeepReason::TopologyOwned),
            live.terminating.then_some(KeepReason::Terminating),
            (live.is_kept() && !self.include_kept).then_some(KeepReason::Kept),
            controlled,
            young.then_some(KeepReason::Young { min_age: self.min_age }),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub fn names_owner(&self, kind: &str) -> bool {
        self.owner_kinds.iter().any(|pattern| pattern.kind.eq_ignore_ascii_case(kind))
    }
}

impl Live {
    pub fn age(&self, now: Timestamp) -> Option<Duration> {
        Some(now.duration_since(self.created?).try_into().unwrap_or_default())
    }
}

impl fmt::Display for KeepReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Busy(release) => write!(f, "release {release} has an operation under way"),
            Self::NoRecord(release) => {
                write!(f, "no record of release {release} (--storage-namespace says where it is)")
            }
            Self::Elsewhere(release @ ReleaseId { namespace, name }) => {
                write!(f, "of release {release} (`prune {name} -n {namespace}` includes it)")
            }
            Self::Unclaimed { kind } => {
                write!(f, "no release owns it (--kind {kind} with -l or --owner-kind includes it)")
            }
            Self::TopologyOwned => f.write_str("the ClusterClass controller owns it"),
            Self::Terminating => f.write_str("already terminating"),
            Self::Kept => f.write_str("marked keep (--include-kept includes it)"),
            Self::Controlled { kind, name } => {
                write!(
                    f,
                    "controlled by {kind}/{name} (--owner-kind {} includes it)",
                    shell_word(kind)
                )
            }
            Self::Young { min_age } => {
                let min_age = humantime::format_duration(*min_age);
                write!(f, "younger than {min_age} (--min-age 0s includes it)")
            }
        }
    }
}
