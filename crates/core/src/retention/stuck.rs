//! When a hold has lasted too long to be a rollout that is getting on.

use std::time::Duration;

use jiff::Timestamp;

use super::survey::{Row, State};
use super::{Holder, UnsureReason, Verdict};
use crate::refs::{Kinds, Role};

/// How long a template that no pool uses has been held.
pub fn held_for(row: &Row, now: Timestamp) -> Option<Duration> {
    let since = row.held_since.filter(|_| row.state == State::Held && !row.in_use)?;
    Some(now.duration_since(since).try_into().unwrap_or_default())
}

pub fn is_stuck(row: &Row, kinds: &Kinds, after: Duration, now: Timestamp) -> bool {
    // Up to Cluster API 1.10 one old, empty MachineSet stays for good.
    let is_spare = |by: &Holder| {
        kinds.role(&by.id.kind) == Role::MachineSet && by.replicas == Some(0) && !by.terminating
    };
    let should_end = match &row.verdict {
        Verdict::Held { by } => !by.iter().all(is_spare),
        Verdict::Unsure(reason) => matches!(reason, UnsureReason::NoMachineSet { .. }),
        _ => false,
    };
    should_end && held_for(row, now).is_some_and(|length| length >= after)
}
