//! Changes a revision's manifest for as long as one Helm command runs, and puts it back.
//!
//! All that is needed to undo a change stands in the manifest itself, as comments. Helm rewrites
//! records as it goes and keeps nothing else, and holdfast may be killed before it can undo it.

use anyhow::Result;
use jiff::Timestamp;

use super::history::resource_of;
use super::{History, Record, Revision, Store};
use crate::cluster::concurrently;
use crate::manifest::edit::splice;
use crate::manifest::{Document, Source};

/// Followed by the revision's number and the time. Everything above this line was added.
const MARK: &str = "---\n# holdfast: amended revision ";

/// Starts each line of a document that was set aside. The time keeps it from any text of the chart's.
fn aside_prefix(at: Timestamp) -> String {
    format!("# holdfast: aside at {at:.0}: ")
}

/// `manifest` without the documents in `aside`, and with `added`.
pub fn amend(manifest: &str, revision: u32, aside: &[&Document], added: &str) -> String {
    let now = Timestamp::now();
    let prefix = aside_prefix(now);
    let commented = |document: &&Document| {
        let lines = document.text().split_inclusive('\n');
        (document.range(), lines.flat_map(|line| [&prefix, line]).collect())
    };
    let rest = splice(manifest, aside.iter().map(commented));
    format!("{added}{MARK}{revision} at {now:.0}\n{rest}")
}

struct Amended<'a> {
    added: &'a str,
    revision: u32,
    at: Timestamp,
    rest: &'a str,
}

fn parse(manifest: &str) -> Option<Amended<'_>> {
    let (added, rest) = manifest.split_once(MARK)?;
    let (line, rest) = rest.split_once('\n')?;
    let (revision, at) = line.split_once(" at ")?;
    Some(Amended { added, revision: revision.parse().ok()?, at: at.parse().ok()?, rest })
}

/// The manifest as it should stay; `None` if it is so already. The amended revision gets its own
/// text back. A revision that Helm copied from it keeps the changes, and loses the notes on them.
pub fn settled(manifest: &str, revision: u32) -> Option<String> {
    let amended = parse(manifest)?;
    let prefix = aside_prefix(amended.at);
    if amended.revision == revision {
        return Some(amended.rest.replace(&prefix, ""));
    }
    let kept: String =
        amended.rest.split_inclusive('\n').filter(|line| !line.starts_with(&prefix)).collect();
    let separator = if kept.starts_with("---") { "" } else { "---\n" };
    Some(format!("{}{separator}{kept}", amended.added))
}

/// A record's manifest without any amendment that a killed run left.
pub fn as_written(record: &Record, revision: &Revision) -> Source {
    match settled(record.manifest.text(), revision.number) {
        Some(text) => Source::new(record.manifest.name(), text),
        None => record.manifest.clone(),
    }
}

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
            before: parse(record.manifest.text()).is_none().then(|| record.payload().to_owned()),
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
    let due = parse(text).is_some_and(|amended| amended.at <= until);
    let Some(manifest) = settled(text, revision.number).filter(|_| due) else { return Ok(()) };
    let object = record.with_manifest(&manifest)?;
    store.cluster.api()?.replace(&resource_of(&object.id), &object).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amended_revision_gets_its_bytes_back_and_its_copy_keeps_the_change() {
        let source = Source::new("m", "---\na: 1\n---\n# holdfast: held\nb: |+\n  x\n\n---\nc: 3");
        let held = source.documents().nth(1).unwrap();
        let amended = amend(source.text(), 3, &[&held], "---\nd: 4\n");
        let documents: Vec<_> =
            Source::new("m", &*amended).documents().map(|d| d.text().to_owned()).collect();
        assert_eq!(documents, ["d: 4\n", "a: 1\n", "c: 3"]);
        assert_eq!(settled(&amended, 3).unwrap(), source.text());
        assert_eq!(settled(&amended, 5).unwrap(), "---\nd: 4\n---\na: 1\n---\n---\nc: 3");
        assert_eq!(settled(source.text(), 3), None);
    }

    /// Records may keep this form after a killed run, so every later release must read it.
    #[test]
    fn stored_form_is_fixed() {
        let stored = "---\nd: 4\n---\n# holdfast: amended revision 3 at 2026-01-02T03:04:05Z\n---\n# holdfast: aside at 2026-01-02T03:04:05Z: b: 2\n";
        assert_eq!(settled(stored, 3).unwrap(), "---\nb: 2\n");
    }
}
