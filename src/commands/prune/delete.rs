//! Save, look again, delete, look once more, and bring back what has become needed.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::backup;
use crate::cluster::{Api, Catalog, Deletion, concurrently};
use crate::commands::survey::{Survey, Surveyor};
use crate::helm::SignalForwarder;
use crate::report;
use crate::report::templates::{Action, Row, State};
use holdfast_core::manifest::{Object, ObjectId};
use holdfast_core::problem::{Exit, Problem};
use holdfast_core::retention::{Live, rebuild};

/// Leaves in each row what became of it. An error means that nothing was deleted.
pub async fn run(
    surveyor: &mut Surveyor<'_>,
    survey: &mut Survey,
    backup: Option<&Path>,
) -> Result<Exit> {
    let (cluster, catalog) = (surveyor.query.cluster, &survey.catalog);
    let api = cluster.api()?;
    let mut rows: BTreeMap<_, _> = survey
        .rows
        .iter_mut()
        .filter(|row| row.is_prunable())
        .map(|row| (row.id.clone(), row))
        .collect();
    let mut saved = cluster.objects(catalog, rows.keys().map(|id| (id, None))).await?;
    let versions: HashMap<_, _> = (saved.iter())
        .map(|(id, object)| (id.clone(), object.body["metadata"]["resourceVersion"].clone()))
        .collect();
    saved = saved.into_iter().map(|(id, object)| (id, rebuild::for_recreation(object))).collect();
    if let Some(path) = backup {
        backup::save(path, saved.values())?;
    }
    if rows.is_empty() {
        return Ok(Exit::Fine);
    }

    api.forget_kinds().await;
    let mut fresh: HashMap<_, _> =
        surveyor.survey(&[]).await?.rows.into_iter().map(|row| (row.id.clone(), row)).collect();
    let mut doomed = Vec::new();
    for (id, row) in &mut rows {
        match fresh.remove(id).filter(|now| now.live.is_some()) {
            None => row.action = Some(spared("it is gone already")),
            Some(now) if !now.is_prunable() => **row = Row { action: Some(Action::Left), ..now },
            // What is deleted must be exactly what was saved.
            Some(now) => {
                row.action = Some(spared(CHANGED));
                doomed.extend(
                    now.live.filter(|live| {
                        versions.get(id).is_some_and(|v| *v == *live.resource_version)
                    }),
                );
            }
        }
    }

    // From here on a signal only stops further deletes: the last look must still happen.
    let signals = SignalForwarder::start()?;
    let tried = delete_in_order(api, catalog, doomed, &mut rows, &signals).await?;
    let mut exit = Exit::Fine;
    if !tried.is_empty() {
        let needed = match surveyor.survey(&tried).await {
            Ok(after) => needed_again(&tried, after),
            Err(error) => {
                report::tell(
                    &Problem::of(&error.context("the last look failed, so the deletes are undone"))
                        .report(),
                );
                exit = Exit::CouldNotRun;
                tried.iter().map(|live| (live.id.clone(), Need::Unknown)).collect()
            }
        };
        bring_back(api, catalog, needed, &saved, &mut rows).await?;
    }
    let failed = rows.values().any(|row| matches!(row.action, Some(Action::Failed(_))));
    Ok(signals.interrupted().unwrap_or(if failed && exit == Exit::Fine {
        Exit::Refused
    } else {
        exit
    }))
}

const CHANGED: &str = "it changed during the run; the next run decides";

fn spared(why: &str) -> Action {
    Action::Spared(why.to_owned())
}

/// Deletes no object while another that references it is still there, so that a run that is
/// killed leaves nothing dangling. Returns those that may be gone.
async fn delete_in_order(
    api: &Api,
    catalog: &Catalog,
    mut waiting: Vec<Live>,
    rows: &mut BTreeMap<ObjectId, &mut Row>,
    signals: &SignalForwarder,
) -> Result<Vec<Live>> {
    let mut tried = Vec::new();
    loop {
        let standing = rows.values().filter(|row| row.action != Some(Action::Deleted));
        let mut named: HashMap<_, Vec<_>> = HashMap::new();
        for live in standing.filter_map(|row| row.live.as_ref()) {
            for reference in live.references.iter().filter(|reference| !reference.names(&live.id)) {
                named.entry(reference.name.clone()).or_default().push(reference.clone());
            }
        }
        let is_named =
            |id: &ObjectId| named.get(&id.name).into_iter().flatten().any(|r| r.names(id));
        let free: Vec<_> = waiting.extract_if(.., |live| !is_named(&live.id)).collect();
        if free.is_empty() {
            break;
        }
        let actions = concurrently(free.iter().map(async |live| {
            let Some(resource) =
                catalog.get(&live.id.kind).filter(|_| signals.interrupted().is_none())
            else {
                return Ok(spared("the run was interrupted"));
            };
            Ok(
                match api.delete(resource, &live.id, &live.uid, Some(&live.resource_version)).await
                {
                    Ok(Deletion::Done) => Action::Deleted,
                    Ok(Deletion::Changed) => spared(CHANGED),
                    Err(error) => Action::Failed(format!("{error:#}")),
                },
            )
        }));
        let actions = actions.await?;
        for (live, action) in free.into_iter().zip(actions) {
            // A delete that seemed to fail may have happened all the same.
            let may_be_gone = !matches!(action, Action::Spared(_));
            rows.entry(live.id.clone()).and_modify(|row| row.action = Some(action));
            tried.extend(may_be_gone.then_some(live));
        }
    }
    for live in waiting {
        rows.entry(live.id)
            .and_modify(|row| row.action = Some(spared("a template that stays references it")));
    }
    Ok(tried)
}

enum Need {
    /// The row says who needs it.
    Known(Box<Row>),
    Unknown,
}

fn needed_again(tried: &[Live], after: Survey) -> Vec<(ObjectId, Need)> {
    let mut rows: HashMap<_, _> = after.rows.into_iter().map(|row| (row.id.clone(), row)).collect();
    let needed = |live: &Live| {
        let row = rows.remove(&live.id).filter(|row| row.state != State::Unused)?;
        Some((live.id.clone(), Need::Known(Box::new(row))))
    };
    tried.iter().filter_map(needed).collect()
}

async fn bring_back(
    api: &Api,
    catalog: &Catalog,
    needed: Vec<(ObjectId, Need)>,
    saved: &BTreeMap<ObjectId, Object>,
    rows: &mut BTreeMap<ObjectId, &mut Row>,
) -> Result<()> {
    let made = concurrently(needed.iter().map(async |(id, _)| {
        Ok(match catalog.get(&id.kind).zip(saved.get(id)) {
            Some((resource, object)) => api.create(resource, object).await,
            None => Err(anyhow::anyhow!("no copy of it was saved")),
        })
    }));
    let made = made.await?;
    for ((id, need), made) in needed.into_iter().zip(made) {
        let Some(row) = rows.get_mut(&id) else { continue };
        let why = match need {
            Need::Known(now) => {
                **row = Row { action: row.action.take(), ..*now };
                Row { action: None, ..row.clone() }.reason()
            }
            Need::Unknown => "the last look failed".to_owned(),
        };
        let cure = "apply the backup, or the output of `helm holdfast restore`";
        row.action = Some(match made {
            Err(error) => Action::Failed(format!("deleted, then {why}, but {error:#}; {cure}")),
            Ok(()) if row.live.as_ref().is_some_and(|live| live.terminating) => {
                Action::Failed(format!("{why}, but it is terminating; once it is gone, {cure}"))
            }
            Ok(()) if row.action == Some(Action::Deleted) => Action::Restored(why),
            Ok(()) => continue,
        });
    }
    Ok(())
}
