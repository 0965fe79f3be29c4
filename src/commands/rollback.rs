//! `rollback`: Helm's rollback, to a revision that for the moment also has the held documents.
//! docs/rollback.md gives the reasons.

use std::collections::BTreeMap;

use anyhow::Result;

use super::plan::{Deployed, Proposed};
use super::wrapper::{ACCOUNT_LINES, ReleaseContext};
use super::{Settings, Wrapper, recovery};
use crate::helm::amendment::Amendments;
use crate::helm::{CommandLine, Helm, History, Record, Revision, SignalForwarder};
use crate::report;
use crate::report::account::{Account, Tense};
use holdfast_core::manifest::edit::splice;
use holdfast_core::manifest::{Document, Manifest, ObjectId, Source};
use holdfast_core::problem::{Exit, Problem};
use holdfast_core::release::amendment::{amend, as_written};
use holdfast_core::retention::{Nameable, StoredObjects};

pub async fn run(wrapper: &Wrapper) -> Result<Exit> {
    let context = wrapper.context().await?;
    context.require_records("a safe rollback")?;
    roll_back(
        &wrapper.helm,
        &context,
        &wrapper.settings,
        wrapper.line.clone(),
        &SignalForwarder::start()?,
    )
    .await
}

pub(super) async fn roll_back(
    helm: &Helm,
    context: &ReleaseContext,
    settings: &Settings,
    mut line: CommandLine,
    signals: &SignalForwarder,
) -> Result<Exit> {
    let history = context.store().history(&context.release).await?;
    let (last, target) = revisions(context, &history, &mut line)?;
    let prepared = prepare(context, settings, &history, last, target).await?;
    let clean_up = line.is_on("cleanup-on-fail");
    line.take(&["cleanup-on-fail"]);
    let run_helm = || signals.run(helm.command().args(line.args()));
    let tell = |tense| report::tell(&prepared.account.text(tense, ACCOUNT_LINES));
    if line.is_dry_run() {
        return run_helm().inspect(|_| tell(Tense::Planned));
    }

    let mut amendments = Amendments::new(context.store());
    let exit = async {
        for (revision, record, manifest) in &prepared.amended {
            amendments.write(revision, record, manifest).await?;
        }
        run_helm()
    };
    let exit = exit.await;
    context.put_back(amendments, true).await;
    let exit = exit?;
    tell(if exit == Exit::Fine { Tense::Done } else { Tense::Failed });
    if clean_up
        && matches!(exit, Exit::Helm(_))
        && let Some(failure) = recovery::Failure::since(context, &history).await?
    {
        failure.clean_up(context, settings, Some(last)).await?;
    }
    Ok(exit)
}

/// The last revision and the one to go back to, which `line` then names outright.
fn revisions<'a>(
    context: &ReleaseContext,
    history: &'a History,
    line: &mut CommandLine,
) -> Result<(&'a Revision, &'a Revision)> {
    let release = &context.release;
    let last = history.last().ok_or_else(|| {
        Problem::failure(
            format!("cannot find release {release}"),
            "check the name, -n and --kube-context",
        )
    })?;
    let given = line.arguments(2)?.get(1).map(|number| (*number).to_owned());
    let number = match given.as_deref().map(str::parse::<u32>) {
        None | Some(Ok(0)) => Some(last.number.saturating_sub(1)),
        Some(number) => number.ok(),
    };
    let target = number.and_then(|number| history.get(number)).ok_or_else(|| {
        let wanted = given.clone().unwrap_or_else(|| "before its last".to_owned());
        Problem::failure(
            format!("release {release} has no revision {wanted}"),
            "choose one that `helm history` lists",
        )
    })?;
    if given.is_none() {
        line.push_argument(target.number.to_string());
    }
    Ok((last, target))
}

struct Prepared<'a> {
    account: Account,
    /// Records, with the manifest that each must have while Helm runs.
    amended: Vec<(&'a Revision, Record, String)>,
}

async fn prepare<'a>(
    context: &ReleaseContext,
    settings: &Settings,
    history: &'a History,
    last: &'a Revision,
    target: &'a Revision,
) -> Result<Prepared<'a>> {
    if last.number == target.number {
        // Helm compares that manifest with itself, and deletes nothing.
        return Ok(Prepared { account: Account::default(), amended: Vec::new() });
    }
    let (kinds, namespace) = (&settings.kinds, &context.release.namespace);
    // A rollback compares with the last revision, whatever its status.
    let mut revisions = vec![last];
    revisions.extend(history.live().into_iter().filter(|revision| revision.number != last.number));
    let mut records = context.store().records(&revisions).await?;
    let target_record = context.store().record(target).await?;
    let sources =
        records.iter().zip(&revisions).map(|(record, revision)| as_written(record, revision));
    let sources: Vec<_> = sources.collect();
    let manifests: Vec<_> =
        sources.iter().map(|source| Manifest::read(source, namespace)).collect::<Result<_>>()?;
    let mut stored = StoredObjects::read(&manifests, kinds)?;
    let in_last: Vec<_> =
        stored.iter().filter(|s| s.tracked).map(|s| s.entry.object.id.clone()).collect();
    let last_lacks = |id: &ObjectId| in_last.binary_search(id).is_err();
    // Templates that a failed upgrade stopped tracking are decided on, too.
    stored.track(|id| kinds.is_template(&id.kind));

    // What the target held in its day is held again only if it is needed now.
    let target_source = as_written(&target_record, target);
    let once_held: Vec<_> = target_source.documents().filter(Document::is_held).collect();
    let charted =
        splice(target_source.text(), once_held.iter().map(|held| (held.range(), String::new())));
    let next = Proposed::new(
        Manifest::read(&Source::new(target_source.name(), charted), namespace)?,
        kinds,
    )?;
    let past = Deployed::Records(stored);
    let plan = context.planner(settings, "rollback").plan(&past, &next).await?;

    // Helm deletes only what the last manifest has, and Helm 3 fails on a live object that the
    // target has and the last manifest lacks. So the last manifest gets both sorts.
    let nameable = Nameable::new(kinds, next.charted());
    let returning =
        next.manifest.headers(|kind| kinds.is_holder(kind) || nameable.contains(kind))?;
    let mut lacking: BTreeMap<_, _> = plan.documents.clone();
    let dropped = plan.account.dropped.iter().filter_map(|id| past.records()?.get(id));
    for entry in
        dropped.map(|stored| &stored.entry).chain(&returning).filter(|e| last_lacks(&e.object.id))
    {
        lacking.insert(entry.object.id.clone(), entry.held_text()?);
    }
    lacking.retain(|id, _| last_lacks(id));
    let there = recovery::locate(context, kinds, lacking.keys()).await;
    let there = if settings.hold_all { there.unwrap_or_default() } else { there? };
    let lacking: String = there.iter().filter_map(|(id, _)| lacking.remove(id)).collect();

    let held: String = plan.documents.into_values().collect();
    let mut amended = Vec::new();
    for (revision, record, source, aside, added) in [
        (last, records.swap_remove(0), &sources[0], Vec::new(), lacking),
        (target, target_record, &target_source, once_held.iter().collect(), held),
    ] {
        if !aside.is_empty() || !added.is_empty() || source.text() != record.manifest.text() {
            amended.push((
                revision,
                record,
                amend(source.text(), revision.number, &aside, &added, jiff::Timestamp::now()),
            ));
        }
    }
    Ok(Prepared { account: plan.account, amended })
}
