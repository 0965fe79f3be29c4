//! One look at the objects and the releases that a query covers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::{Query, Release, Releases};
use crate::cluster::{Catalog, Detail, Listing, Scope};
use crate::commands::holders;
use holdfast_core::manifest::ObjectId;
use holdfast_core::retention::prunable::Ownership;
use holdfast_core::retention::{Caution, Live, ReleaseId};

pub struct Sight {
    pub catalog: Catalog,
    pub scopes: BTreeSet<Scope>,
    pub live: Vec<Live>,
    /// What the label selector matches, if there is one.
    pub selected: Option<HashSet<ObjectId>>,
    pub caution: Caution,
    pub releases: BTreeMap<ReleaseId, Release>,
}

impl Sight {
    /// Objects first and records second: Helm writes a revision's record before its objects, so a
    /// new template is never seen without the record that makes it current.
    pub async fn take(
        query: &Query<'_>,
        releases: &mut Releases<'_>,
        deleted: &[Live],
    ) -> Result<Self> {
        let Query { cluster, kinds, scope, .. } = query;
        let mut ids: BTreeSet<_> = query.release.iter().cloned().collect();
        let named = releases.find(&ids, scope).await?;
        let entries = named.values().flat_map(Release::charted);
        let mut scopes: BTreeSet<_> =
            entries.map(|entry| Scope::Namespace(entry.object.id.namespace.clone())).collect();
        scopes.extend(
            deleted
                .iter()
                .filter(|_| *scope != Scope::Everywhere)
                .map(|live| Scope::Namespace(live.id.namespace.clone())),
        );
        scopes.insert(scope.clone());

        let catalog = cluster.catalog(kinds, &query.wanted_kinds).await?;
        let covered = || {
            catalog.iter().filter(|resource| resource.namespaced && query.covers(&resource.kind))
        };
        let metadata = || {
            covered().flat_map(|r| {
                scopes.iter().map(move |scope| Listing::new(r, scope, Detail::Metadata))
            })
        };
        let mut listings = holders::listings(&catalog, kinds, &scopes, |_| false);
        listings.extend(metadata());
        let selected = async {
            let Some(selector) = query.selector else { return Ok(None) };
            let matches = cluster
                .list(metadata().map(|listing| listing.selecting(selector)).collect(), kinds);
            Ok(Some(matches.await?.into_iter().map(|live| live.id).collect()))
        };
        let (mut live, selected, (clusters, caution)) = tokio::try_join!(
            cluster.list(listings, kinds),
            selected,
            holders::far_clusters(
                cluster,
                &catalog,
                kinds,
                covered().map(|resource| &resource.kind)
            )
        )?;

        if query.release.is_none() || query.reaches_further() {
            let telling =
                |live: &&Live| query.covers(&live.id.kind) || kinds.role(&live.id.kind).is_pool();
            ids.extend(
                live.iter().chain(deleted).filter(telling).filter_map(|live| query.owner(live)),
            );
        }
        live.extend(clusters);
        let releases = releases.find(&ids, scope).await?;
        Ok(Self { catalog, scopes, live, selected, caution, releases })
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.scopes.iter().any(|scope| scope.contains(&id.namespace))
    }

    pub fn ownership(&self, query: &Query, live: &Live, owner: Option<&ReleaseId>) -> Ownership {
        let Some(owner) = owner else {
            let is_clone = live.is_derived(query.kinds) && !query.kinds.is_template(&live.id.kind);
            return if query.reaches_further() && !is_clone {
                Ownership::Requested
            } else {
                Ownership::Unclaimed
            };
        };
        match self.releases.get(owner) {
            None => Ownership::NoRecord(owner.clone()),
            Some(release) if release.busy => Ownership::Busy(owner.clone()),
            Some(_) if !query.scope.contains(&owner.namespace) => {
                Ownership::Elsewhere(owner.clone())
            }
            Some(_) => Ownership::Settled,
        }
    }

    /// Whether the query asks about `live`.
    pub fn lists(
        &self,
        query: &Query,
        live: &Live,
        owner: Option<&ReleaseId>,
        current: &HashMap<&ObjectId, &ReleaseId>,
    ) -> bool {
        let named_owners = || {
            live.owners
                .iter()
                .filter(|owner| query.policy.as_ref().is_some_and(|p| p.names_owner(&owner.kind)))
        };
        let in_release = match (&query.release, owner) {
            (None, _) => true,
            (Some(release), Some(owner)) => release == owner,
            (Some(release), None) if current.get(&live.id) == Some(&release) => true,
            // With a release named, an owner must be one of its objects.
            (Some(release), None) => {
                let is_of_release = |kind: &str, name: &str| {
                    current.iter().any(|(id, of)| {
                        *of == release
                            && id.kind.kind == kind
                            && id.name == name
                            && id.namespace == live.id.namespace
                    })
                };
                query.reaches_further()
                    && (query.owner_kinds().is_empty()
                        || named_owners().any(|owner| is_of_release(&owner.kind, &owner.name)))
            }
        };
        in_release
            && self.selected.as_ref().is_none_or(|selected| selected.contains(&live.id))
            && (query.owner_kinds().is_empty() || named_owners().next().is_some())
    }
}
