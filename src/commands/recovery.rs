//! `--cleanup-on-fail`, done so that it spares what is in use.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::wrapper::Site;
use super::{Settings, holders};
use crate::cluster::{Listing, Scope};
use crate::helm::{History, Revision, Status};
use crate::report;
use crate::report::account::why;
use holdfast_core::manifest::ObjectId;
use holdfast_core::refs::{KindPattern, Role, Rules};
use holdfast_core::retention::{
    Caution, Live, LiveIndex, Nameable, Scene, Standing, Subject, decide,
};

/// The revision that a failed upgrade or rollback left.
pub struct Failure(Revision);

impl Failure {
    /// `None` if Helm stopped before it recorded one, and so changed nothing.
    pub async fn since(site: &Site, before: &History) -> Result<Option<Self>> {
        let history = site.store().history(&site.release).await?;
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
        site: &Site,
        settings: &Settings,
        base: Option<&Revision>,
    ) -> Result<()> {
        let (cluster, rules) = (&site.cluster, &settings.rules);
        let failed = site.store().record(&self.0).await?.read_manifest()?;
        let mut earlier = HashSet::new();
        if let Some(base) = base {
            let entries = site.store().record(base).await?.read_manifest()?.headers(|_| true)?;
            earlier.extend(entries.into_iter().map(|entry| entry.object.id));
        }
        let ids: Vec<_> =
            failed.headers(|_| true)?.into_iter().map(|entry| entry.object.id).collect();
        // The release may have brought new kinds.
        cluster.api()?.forget_kinds().await;
        let mut created =
            locate(site, rules, ids.iter().filter(|id| !earlier.contains(id))).await?;
        // One that is older than the revision was adopted, not created.
        created.retain(|(_, live)| {
            live.created.zip(self.0.created).is_some_and(|(made, start)| made >= start)
        });

        let catalog = cluster.catalog(rules, &[]).await?;
        let written = failed.entries(|kind| rules.is_holder(kind))?;
        let nameable = Nameable::new(rules, written.iter().map(|entry| &entry.object));
        let kinds =
            || created.iter().map(|(id, _)| &id.kind).filter(|kind| nameable.contains(kind));
        let scopes: BTreeSet<_> =
            (written.iter().map(|entry| &entry.object.id).chain(created.iter().map(|(id, _)| id)))
                .filter(|_| kinds().next().is_some() && !settings.hold_all)
                .map(|id| Scope::Namespace(id.namespace.clone()))
                .collect();
        let live =
            cluster.list(holders::listings(&catalog, rules, &scopes, |_| false), rules).await?;
        let (clusters, caution) = holders::far_clusters(cluster, &catalog, rules, kinds()).await?;
        let release = &site.release;
        let subjects: Vec<_> = (created.iter())
            .map(|(id, live)| Subject {
                id,
                release: Some(release),
                standing: Standing::Leaving,
                live: Some(live),
                stored: None,
            })
            .collect();
        let deployments =
            earlier.iter().filter(|id| rules.role(&id.kind) == Role::MachineDeployment);
        let verdicts = decide(&Scene {
            rules,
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
    site: &Site,
    rules: &Rules,
    ids: impl Iterator<Item = &'a ObjectId>,
) -> Result<Vec<(ObjectId, Live)>> {
    let ids: Vec<_> = ids.collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let kinds: Vec<_> = ids.iter().map(|id| KindPattern::exactly(&id.kind)).collect();
    let catalog = site.cluster.catalog(rules, &kinds).await?;
    let listings = ids.iter().filter_map(|id| Some(Listing::around(catalog.get(&id.kind)?, id)));
    let live = site.cluster.list(listings.collect(), rules).await?;
    let index = LiveIndex::new(&live);
    let own = |id: &&ObjectId| {
        let live = index.get(id).filter(|live| live.release().as_ref() == Some(&site.release))?;
        Some(((*id).clone(), live.clone()))
    };
    Ok(ids.iter().filter_map(own).collect())
}
