//! `--cleanup-on-fail`, done so that it spares what is in use.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::wrapper::ReleaseContext;
use super::{Settings, holders};
use crate::cluster::{Listing, Scope};
use crate::helm::{History, Revision, Status};
use crate::report;
use crate::report::account::why;
use holdfast_core::manifest::ObjectId;
use holdfast_core::refs::{KindPattern, Kinds, Role};
use holdfast_core::retention::{
    Caution, Intent, Live, LiveIndex, Nameable, Scene, Subject, decide,
};

/// The revision that a failed upgrade or rollback left.
pub struct Failure(Revision);

impl Failure {
    /// `None` if Helm stopped before it recorded one, and so changed nothing.
    pub async fn since(context: &ReleaseContext, before: &History) -> Result<Option<Self>> {
        let history = context.store().history(&context.release).await?;
        let expected = before.last().map_or(1, |last| last.number + 1);
        Ok(history
            .last()
            .filter(|last| last.number == expected && last.status == Status::Failed)
            .cloned()
            .map(Self))
    }

    /// Deletes what the revision created, unless something holds it. Helm compared it with `base`.
    pub async fn clean_up(
        &self,
        context: &ReleaseContext,
        settings: &Settings,
        base: Option<&Revision>,
    ) -> Result<()> {
        let (cluster, kinds) = (&context.cluster, &settings.kinds);
        let failed = context.store().record(&self.0).await?.read_manifest()?;
        let mut earlier = HashSet::new();
        if let Some(base) = base {
            let entries = context.store().record(base).await?.read_manifest()?.headers(|_| true)?;
            earlier.extend(entries.into_iter().map(|entry| entry.object.id));
        }
        let ids: Vec<_> =
            failed.headers(|_| true)?.into_iter().map(|entry| entry.object.id).collect();
        // The release may have brought new kinds.
        cluster.api()?.forget_kinds().await;
        let mut created =
            locate(context, kinds, ids.iter().filter(|id| !earlier.contains(id))).await?;
        // One that is older than the revision was adopted, not created.
        created.retain(|(_, live)| {
            live.created.zip(self.0.created).is_some_and(|(made, start)| made >= start)
        });

        let catalog = cluster.catalog(kinds, &[]).await?;
        let written = failed.entries(|kind| kinds.is_holder(kind))?;
        let nameable = Nameable::new(kinds, written.iter().map(|entry| &entry.object));
        let wanted_kinds =
            || created.iter().map(|(id, _)| &id.kind).filter(|kind| nameable.contains(kind));
        let scopes: BTreeSet<_> =
            (written.iter().map(|entry| &entry.object.id).chain(created.iter().map(|(id, _)| id)))
                .filter(|_| wanted_kinds().next().is_some() && !settings.hold_all)
                .map(|id| Scope::Namespace(id.namespace.clone()))
                .collect();
        let live =
            cluster.list(holders::listings(&catalog, kinds, &scopes, |_| false), kinds).await?;
        let (clusters, caution) =
            holders::far_clusters(cluster, &catalog, kinds, wanted_kinds()).await?;
        let release = &context.release;
        let subjects: Vec<_> = (created.iter())
            .map(|(id, live)| Subject {
                id,
                release: Some(release),
                standing: Intent::Leaving,
                live: Some(live),
                stored: None,
            })
            .collect();
        let deployments =
            earlier.iter().filter(|id| kinds.role(&id.kind) == Role::MachineDeployment);
        let verdicts = decide(&Scene {
            kinds,
            subjects: &subjects,
            rendered: &[],
            live: &live.iter().chain(&clusters).collect::<Vec<_>>(),
            deployments: &deployments.map(|id| (id, release)).collect::<Vec<_>>(),
            caution: if settings.hold_all { Caution::HoldAll } else { caution },
        });

        for ((id, live), verdict) in created.iter().zip(verdicts).rev() {
            let Some(resource) = catalog.get(&id.kind) else { continue };
            if verdict.is_held() && nameable.contains(&id.kind) {
                report::tell(&format!("holdfast: clean-up spared {id}: {}\n", why(&verdict)));
            } else {
                // Its controller may be writing to it, so only its uid need be the same.
                cluster.api()?.delete(resource, &live.id, &live.uid, None).await?;
                report::tell(&format!("holdfast: clean-up deleted {id}\n"));
            }
        }
        Ok(())
    }
}

/// Those of `ids` that are live and belong to the release, in the same order.
pub async fn locate<'a>(
    context: &ReleaseContext,
    kinds: &Kinds,
    ids: impl Iterator<Item = &'a ObjectId>,
) -> Result<Vec<(ObjectId, Live)>> {
    let ids: Vec<_> = ids.collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let wanted_kinds: Vec<_> = ids.iter().map(|id| KindPattern::exactly(&id.kind)).collect();
    let catalog = context.cluster.catalog(kinds, &wanted_kinds).await?;
    let listings = ids.iter().filter_map(|id| Some(Listing::around(catalog.get(&id.kind)?, id)));
    let live = context.cluster.list(listings.collect(), kinds).await?;
    let index = LiveIndex::new(&live);
    let own = |id: &&ObjectId| {
        let live =
            index.get(id).filter(|live| live.release().as_ref() == Some(&context.release))?;
        Some(((*id).clone(), live.clone()))
    };
    Ok(ids.iter().filter_map(own).collect())
}
