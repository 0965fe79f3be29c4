//! Writes amendments to a release's records, and takes them out again.

use anyhow::Result;
use holdfast_core::release::amendment::{amended_at, settled};
use jiff::Timestamp;

use super::store::resource_of;
use super::{History, Record, Revision, Store};
use crate::cluster::concurrently;

/// Amendments that this run made, and must undo.
pub struct Amendments<'a> {
    store: Store<'a>,
    made: Vec<Made>,
}

struct Made {
    revision: Revision,
    /// Payloads. `before` is `None` if that was itself an amendment, left by a killed run.
    before: Option<String>,
    after: String,
}

impl<'a> Amendments<'a> {
    pub fn new(store: Store<'a>) -> Self {
        Self { store, made: Vec::new() }
    }

    pub async fn write(
        &mut self,
        revision: &Revision,
        record: &Record,
        manifest: &str,
    ) -> Result<()> {
        let object = record.with_manifest(manifest)?;
        // Noted first: a write that seems to fail may still have happened.
        self.made.push(Made {
            revision: revision.clone(),
            before: amended_at(record.manifest.text())
                .is_none()
                .then(|| record.payload().to_owned()),
            after: object.body["data"]["release"].as_str().unwrap_or_default().to_owned(),
        });
        self.store.cluster.api()?.replace(&resource_of(&object.id), &object).await
    }

    /// Tries every one, and returns the first error.
    pub async fn undo(self) -> Result<()> {
        let mut result = Ok(());
        for made in &self.made {
            result = result.and(self.undo_one(made).await);
        }
        result
    }

    async fn undo_one(&self, made: &Made) -> Result<()> {
        let Some(record) = self.store.find(&made.revision).await? else { return Ok(()) };
        match made.before.as_ref().filter(|_| record.payload() == made.after) {
            Some(before) => {
                let object = record.with_payload(before);
                self.store.cluster.api()?.replace(&resource_of(&object.id), &object).await
            }
            None => settle(self.store, &made.revision, &record, Timestamp::MAX).await,
        }
    }
}

/// Removes the amendments in `history`, but for those made after `until`, which may be in use.
pub async fn settle_all(store: Store<'_>, history: &History, until: Timestamp) -> Result<()> {
    let each = history.iter().map(async |revision| match store.find(revision).await? {
        Some(record) => settle(store, revision, &record, until).await,
        None => Ok(()),
    });
    concurrently(each).await.map(drop)
}

async fn settle(
    store: Store<'_>,
    revision: &Revision,
    record: &Record,
    until: Timestamp,
) -> Result<()> {
    let text = record.manifest.text();
    let due = amended_at(text).is_some_and(|at| at <= until);
    let Some(manifest) = settled(text, revision.number).filter(|_| due) else { return Ok(()) };
    let object = record.with_manifest(&manifest)?;
    store.cluster.api()?.replace(&resource_of(&object.id), &object).await
}
