//! Save, look again, delete, look once more, and bring back what has become needed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use holdfast_core::manifest::ObjectId;
use holdfast_core::problem::{Exit, Problem};
use holdfast_core::retention::prune::{Failure, Outcome, Pruning, Spared};
use holdfast_core::retention::rebuild::Remake;
use holdfast_core::retention::survey::{Row, Surveying};
use holdfast_core::retention::{Catalog, Live};
use jiff::Timestamp;

use super::{Pruner, backup};
use crate::cluster::{Api, Deletion, Remade, concurrently};
use crate::helm::SignalForwarder;
use crate::report;

impl Pruner<'_> {
    /// Leaves in `pruning` what became of each object. An error means that nothing was deleted.
    pub(super) async fn delete(
        &mut self,
        pruning: &mut Pruning,
        backup: Option<&Path>,
    ) -> Result<Exit> {
        let (reader, catalog) = (&self.opened.reader, self.inventory.catalog().clone());
        let api = reader.api()?;
        let bodies =
            reader.cluster.objects(&catalog, pruning.pending().map(|c| (&c.row.id, None))).await?;
        let versions: BTreeMap<_, _> = bodies
            .iter()
            .map(|(id, object)| (id.clone(), object.body["metadata"]["resourceVersion"].clone()))
            .collect();
        let saved: BTreeMap<_, _> =
            bodies.into_iter().map(|(id, object)| (id, Remake::of_live(object))).collect();
        if let Some(path) = backup {
            backup::save(path, saved.values().map(|remake| &remake.object))?;
        }
        if pruning.pending().next().is_none() {
            return Ok(Exit::Fine);
        }

        api.forget_kinds().await;
        let is_saved = |live: &Live| {
            versions.get(&live.id).is_some_and(|version| *version == *live.resource_version)
        };
        pruning.confirm(self.look().await?.0, is_saved);

        // From here on a signal only stops further deletes: the last look must still happen.
        let signals = SignalForwarder::start()?;
        delete_in_order(api, &catalog, pruning, &signals).await?;
        let (mut exit, deleted) = (Exit::Fine, pruning.tried());
        if !deleted.is_empty() {
            let question = Surveying {
                kinds: &self.opened.kinds,
                query: &self.query,
                deleted: &deleted,
                now: Timestamp::now(),
            };
            let after = reader.answer_in(&question, &mut self.inventory).await.map_err(|error| {
                report::tell(
                    &Problem::of(&error.context("the last look failed, so the deletes are undone"))
                        .report(),
                );
                exit = Exit::CouldNotRun;
            });
            bring_back(api, &catalog, pruning, after.ok().map(|survey| survey.rows), &saved)
                .await?;
        }
        let failed =
            pruning.candidates().any(|candidate| matches!(candidate.outcome, Outcome::Failed(_)));
        Ok(signals.interrupted().unwrap_or(if failed && exit == Exit::Fine {
            Exit::Refused
        } else {
            exit
        }))
    }
}

async fn delete_in_order(
    api: &Api,
    catalog: &Catalog,
    pruning: &mut Pruning,
    signals: &SignalForwarder,
) -> Result<()> {
    loop {
        let wave = pruning.next_wave();
        if wave.is_empty() {
            return Ok(());
        }
        let outcomes = concurrently(wave.iter().map(async |live| {
            let Some(resource) =
                catalog.get(&live.id.kind).filter(|_| signals.interrupted().is_none())
            else {
                return Ok(Outcome::Spared(Spared::Interrupted));
            };
            Ok(
                match api.delete(resource, &live.id, &live.uid, Some(&live.resource_version)).await
                {
                    Ok(Deletion::Done) => Outcome::Deleted,
                    Ok(Deletion::Changed) => Outcome::Spared(Spared::Changed),
                    Err(error) => {
                        Outcome::Failed(Failure::NotDeleted { error: format!("{error:#}") })
                    }
                },
            )
        }));
        wave.iter().zip(outcomes.await?).for_each(|(live, outcome)| pruning.set(&live.id, outcome));
    }
}

async fn bring_back(
    api: &Api,
    catalog: &Catalog,
    pruning: &mut Pruning,
    after: Option<Vec<Row>>,
    saved: &BTreeMap<ObjectId, Remake>,
) -> Result<()> {
    let regrets = pruning.regrets(after);
    let made = concurrently(regrets.iter().map(async |(id, _)| {
        Ok(match saved.get(id) {
            Some(remake) => api.remake(catalog, remake).await,
            None => Err(anyhow::anyhow!("no copy of it was saved")),
        })
    }));
    for ((id, regret), made) in regrets.iter().zip(made.await?) {
        if let Ok(Remade::WithoutManagers(warning)) = &made {
            report::tell(&format!("warning: {warning}\n"));
        }
        pruning.remade(id, *regret, made.map(drop).map_err(|error| format!("{error:#}")));
    }
    Ok(())
}
