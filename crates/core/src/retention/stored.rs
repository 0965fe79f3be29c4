//! The objects that a release's revisions stored, and which kinds of them can be held.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::manifest::{Entry, GroupKind, Manifest, Object, ObjectId};
use crate::refs::{CORE_GROUP, KindPattern, Kinds, Role};
use crate::shared;

/// The kinds that a holder can name.
pub struct Nameable<'a> {
    kinds: &'a Kinds,
    named: HashSet<KindPattern>,
}

impl<'a> Nameable<'a> {
    /// Beside the usual kinds, whatever the release's own `holders` name.
    pub fn new<'o>(kinds: &'a Kinds, holders: impl Iterator<Item = &'o Object>) -> Self {
        let holders: Vec<_> = holders.collect();
        let references = shared::map(&holders, |holder| kinds.references(holder));
        let configured = kinds.paths.iter().map(|rule| rule.kind.clone());
        Self {
            kinds,
            named: references
                .into_iter()
                .flatten()
                .map(|reference| reference.kind)
                .chain(configured)
                .collect(),
        }
    }

    /// A holder could also name it without giving its kind.
    pub fn might_contain(&self, kind: &GroupKind) -> bool {
        self.kinds.is_guessable(kind) || self.contains(kind)
    }

    pub fn contains(&self, kind: &GroupKind) -> bool {
        match self.kinds.role(kind) {
            Role::Template | Role::ClusterClass => true,
            _ if self.named.iter().any(|pattern| pattern.matches(kind)) => true,
            // Pools, health checks and Clusters point at other objects, and none points at them.
            _ if kind.group == CORE_GROUP => false,
            _ => {
                Kinds::is_capi_group(&kind.group)
                    || kind.is("", "Secret")
                    || kind.is("", "ConfigMap")
            }
        }
    }
}

#[derive(Debug)]
pub struct Stored {
    /// Whole for a holder; otherwise perhaps with its metadata alone.
    pub entry: Entry,
    /// It is in the manifest that Helm will compare with, so Helm deletes it if it is left out.
    pub tracked: bool,
}

/// The holders and nameable objects of some revisions, each from the first one that has it.
#[derive(Debug, Default)]
pub struct StoredObjects(BTreeMap<ObjectId, Stored>);

impl StoredObjects {
    /// Helm compares with the first of `manifests`.
    pub fn read(manifests: &[Manifest], kinds: &Kinds) -> Result<Self> {
        let mut stored = Self::default();
        for (index, manifest) in manifests.iter().enumerate() {
            stored.add(manifest.entries(|kind| kinds.is_holder(kind))?, index == 0);
        }
        let nameable = Nameable::new(kinds, stored.objects());
        for (index, manifest) in manifests.iter().enumerate() {
            let others =
                manifest.headers(|kind| !kinds.is_holder(kind) && nameable.might_contain(kind));
            stored.add(others?, index == 0);
        }
        Ok(stored)
    }

    fn add(&mut self, entries: Vec<Entry>, tracked: bool) {
        for entry in entries.into_iter().filter(|entry| !entry.object.id.name.is_empty()) {
            self.0.entry(entry.object.id.clone()).or_insert(Stored { entry, tracked });
        }
    }

    /// Counts these among the objects that Helm will delete if they are left out.
    pub fn track(&mut self, tracked: impl Fn(&ObjectId) -> bool) {
        self.0.iter_mut().for_each(|(id, stored)| stored.tracked |= tracked(id));
    }

    pub fn get(&self, id: &ObjectId) -> Option<&Stored> {
        self.0.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stored> {
        self.0.values()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.iter().map(|stored| &stored.entry.object)
    }
}
