//! A release's revisions, and where their records are kept.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Record;
use crate::cluster::{Cluster, Detail, Environment, Listing, Resource, Scope, concurrently};
use crate::manifest::ObjectId;
use crate::problem::Problem;
use crate::refs::Rules;
use crate::retention::{Edits, Live, ReleaseId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Secret,
    ConfigMap,
    /// SQL or memory, whose records holdfast cannot read.
    Other,
}

impl Driver {
    pub fn of(environment: &Environment) -> Self {
        match environment.get("HELM_DRIVER").as_deref() {
            None | Some("secret" | "secrets") => Self::Secret,
            Some("configmap" | "configmaps") => Self::ConfigMap,
            Some(_) => Self::Other,
        }
    }
}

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

#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub cluster: &'a Cluster,
    pub driver: Driver,
}

impl Store<'_> {
    /// Reads labels only. A release with no records has an empty history.
    pub async fn history(&self, release: &ReleaseId) -> Result<History> {
        let scope = Scope::Namespace(release.namespace.clone());
        let mut histories = self.list(&scope, &format!("owner=helm,name={}", release.name)).await?;
        Ok(histories.remove(release).unwrap_or_default())
    }

    /// By the namespace of the records, and the release's name.
    pub async fn histories(&self, scope: &Scope) -> Result<BTreeMap<ReleaseId, History>> {
        self.list(scope, "owner=helm").await
    }

    async fn list(&self, scope: &Scope, selector: &str) -> Result<BTreeMap<ReleaseId, History>> {
        let resources = match (self.cluster, self.driver) {
            (Cluster::Snapshot(_), _) => vec![Resource::secrets(), Resource::config_maps()],
            (_, Driver::Secret) => vec![Resource::secrets()],
            (_, Driver::ConfigMap) => vec![Resource::config_maps()],
            (_, Driver::Other) => Vec::new(),
        };
        let listings =
            resources.iter().map(|r| Listing::new(r, scope, Detail::Metadata).selecting(selector));
        let mut histories: BTreeMap<_, History> = BTreeMap::new();
        for live in self.cluster.list(listings.collect(), &Rules::default()).await? {
            if let Some(release) = live.record_of() {
                histories.entry(release).or_default().0.extend(revision(&live));
            }
        }
        histories
            .values_mut()
            .for_each(|history| history.0.sort_by_key(|revision| revision.number));
        Ok(histories)
    }

    /// `None` if Helm has trimmed it from the history since.
    pub async fn find(&self, revision: &Revision) -> Result<Option<Record>> {
        let object = self.cluster.object(&resource_of(&revision.record), &revision.record).await?;
        Ok(object.map(Record::decode).transpose()?)
    }

    pub async fn record(&self, revision: &Revision) -> Result<Record> {
        self.find(revision).await?.ok_or_else(|| {
            let what =
                format!("the release record {} went away while it was read", revision.record);
            Problem::failure(what, "wait for the other Helm operation to end, and rerun").into()
        })
    }

    pub async fn records(&self, revisions: &[&Revision]) -> Result<Vec<Record>> {
        concurrently(revisions.iter().map(|revision| self.record(revision))).await
    }
}

pub(super) fn resource_of(record: &ObjectId) -> Resource {
    if record.kind.is("", "Secret") { Resource::secrets() } else { Resource::config_maps() }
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
