//! Where a release's records are kept.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{History, Record, Revision};
use crate::cluster::{Cluster, Detail, Environment, Listing, Resource, Scope, concurrently};
use holdfast_core::manifest::ObjectId;
use holdfast_core::problem::Problem;
use holdfast_core::refs::Kinds;
use holdfast_core::retention::ReleaseId;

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
        Ok(History::of_records(&self.cluster.list(listings.collect(), &Kinds::default()).await?))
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
