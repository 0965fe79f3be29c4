//! What `status`, `prune` or `restore` is asked about.

use crate::cluster::{Cluster, Scope};
use crate::helm::{Driver, Store};
use holdfast_core::manifest::GroupKind;
use holdfast_core::refs::{KindPattern, Kinds};
use holdfast_core::retention::prunable::Policy;
use holdfast_core::retention::{Live, ReleaseId};

pub struct Query<'a> {
    pub cluster: &'a Cluster,
    pub driver: Driver,
    pub kinds: &'a Kinds,
    pub scope: Scope,
    pub release: Option<ReleaseId>,
    pub storage_namespace: Option<&'a str>,
    /// Templates, if there are none.
    pub wanted_kinds: Vec<KindPattern>,
    pub selector: Option<&'a str>,
    /// Only `prune` has one. Without it nothing counts as being on its way out.
    pub policy: Option<Policy>,
}

impl Query<'_> {
    pub fn store(&self) -> Store<'_> {
        Store { cluster: self.cluster, driver: self.driver }
    }

    pub fn covers(&self, kind: &GroupKind) -> bool {
        match self.wanted_kinds.as_slice() {
            [] => self.kinds.is_template(kind),
            wanted_kinds => wanted_kinds.iter().any(|pattern| pattern.matches(kind)),
        }
    }

    pub(super) fn owner_kinds(&self) -> &[KindPattern] {
        self.policy.as_ref().map_or(&[], |policy| &policy.owner_kinds)
    }

    /// The flags reach objects that no release owns.
    pub(super) fn reaches_further(&self) -> bool {
        !self.wanted_kinds.is_empty() && (self.selector.is_some() || !self.owner_kinds().is_empty())
    }

    pub(super) fn owner(&self, live: &Live) -> Option<ReleaseId> {
        live.release().filter(|_| !live.is_derived(self.kinds))
    }
}
