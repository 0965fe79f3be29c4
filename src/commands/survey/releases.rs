//! What the releases' records say is current. Records are read once while they stay the same.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::Result;

use super::Query;
use crate::cluster::{Scope, concurrently, is_denied};
use crate::helm::{History, Revision, Status};
use holdfast_core::manifest::{Entry, ObjectId};
use holdfast_core::retention::ReleaseId;

/// One revision's holders, and its objects of the kinds that are looked at.
pub struct Contents {
    /// The release's, as the record gives it.
    namespace: String,
    status: Status,
    pub entries: Vec<Entry>,
}

pub struct Release {
    pub history: History,
    pub busy: bool,
    current: Vec<Rc<Contents>>,
}

impl Release {
    /// What the chart itself renders.
    pub fn charted(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.current.iter().flat_map(|contents| &contents.entries);
        entries.filter(|entry| !entry.document.is_held())
    }
}

pub struct Releases<'a> {
    query: &'a Query<'a>,
    read: HashMap<(ObjectId, String), Rc<Contents>>,
}

impl<'a> Releases<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        Self { query, read: HashMap::new() }
    }

    /// The release under the namespace that its records are in.
    pub fn shelved(&self, release: &ReleaseId) -> ReleaseId {
        let namespace = self.query.storage_namespace.unwrap_or(&release.namespace).to_owned();
        ReleaseId { namespace, name: release.name.clone() }
    }

    /// Those of `ids` whose records were found. Outside `scope`, a denial counts as not found.
    pub async fn find(
        &mut self,
        ids: &BTreeSet<ReleaseId>,
        scope: &Scope,
    ) -> Result<BTreeMap<ReleaseId, Release>> {
        let mut shelves: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for id in ids.iter().filter(|id| ReleaseId::new(&id.namespace, &id.name).is_ok()) {
            let shelf = match (scope, self.query.storage_namespace) {
                (Scope::Everywhere, None) => Scope::Everywhere,
                _ => Scope::Namespace(self.shelved(id).namespace),
            };
            shelves.entry(shelf).or_default().push(id);
        }
        let lists = concurrently(shelves.iter().map(async |(shelf, ids)| {
            let listed = match ids.as_slice() {
                [id] => self
                    .query
                    .store()
                    .history(&self.shelved(id))
                    .await
                    .map(|h| [(self.shelved(id), h)].into()),
                _ => self.query.store().histories(shelf).await,
            };
            match listed {
                Err(error)
                    if is_denied(&error) && !ids.iter().any(|id| scope.contains(&id.namespace)) =>
                {
                    Ok(BTreeMap::new())
                }
                listed => listed,
            }
        }));
        let histories: BTreeMap<_, _> = lists.await?.into_iter().flatten().collect();
        let found: Vec<_> =
            ids.iter().filter_map(|id| Some((id, histories.get(&self.shelved(id))?))).collect();
        let last = found.iter().filter_map(|(_, history)| history.last());
        self.load(found.iter().flat_map(|(_, history)| current(history)).chain(last)).await?;

        let release = |(id, history): (&ReleaseId, &History)| {
            let last = history.last()?;
            let contents =
                self.contents(last).filter(|contents| contents.namespace == id.namespace)?;
            let busy = last.status == Status::Pending || contents.status == Status::Pending;
            let current = current(history).filter_map(|revision| self.contents(revision)).collect();
            Some((id.clone(), Release { history: history.clone(), busy, current }))
        };
        Ok(found.into_iter().filter_map(release).collect())
    }

    /// Every revision's contents, newest first.
    pub async fn whole_history(&mut self, history: &History) -> Result<Vec<Rc<Contents>>> {
        self.load(history.iter()).await?;
        Ok(history.iter().rev().filter_map(|revision| self.contents(revision)).collect())
    }

    fn contents(&self, revision: &Revision) -> Option<Rc<Contents>> {
        self.read.get(&key(revision)).cloned()
    }

    async fn load(&mut self, revisions: impl Iterator<Item = &Revision>) -> Result<()> {
        let unread: BTreeMap<_, _> = revisions
            .map(|r| (key(r), r))
            .filter(|(key, _)| !self.read.contains_key(key))
            .collect();
        let contents = concurrently(unread.values().map(async |revision| {
            let record = self.query.store().record(revision).await?;
            let manifest = record.read_manifest()?;
            let mut entries = manifest.entries(|kind| self.query.kinds.is_holder(kind))?;
            entries
                .extend(manifest.headers(|kind| {
                    !self.query.kinds.is_holder(kind) && self.query.covers(kind)
                })?);
            Ok(Rc::new(Contents { namespace: record.namespace, status: record.status, entries }))
        }));
        let contents = contents.await?;
        self.read.extend(unread.into_keys().zip(contents));
        Ok(())
    }
}

fn key(revision: &Revision) -> (ObjectId, String) {
    (revision.record.clone(), revision.resource_version.clone())
}

/// The deployed revision and one that is under way. What a failed one added is not current, unless
/// it is all that Helm has.
fn current(history: &History) -> impl Iterator<Item = &Revision> {
    let base = history.base().map(|base| base.number);
    let revisions = history.live().into_iter().filter(|_| history.is_installed());
    revisions
        .filter(move |revision| Some(revision.number) == base || revision.status != Status::Failed)
}
