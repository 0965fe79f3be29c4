//! `upgrade`: Helm's upgrade with the post-renderer wired in, and a safe way out if it fails.

use anyhow::Result;

use super::wrapper::{ACCOUNT_LINES, Purpose, ReleaseContext};
use super::{Settings, Wrapper, recovery, rollback};
use crate::helm::amendment::Amendments;
use crate::helm::{CommandLine, History, SignalForwarder};
use crate::report;
use crate::report::account::Tense;
use holdfast_core::manifest::{Entry, Manifest};
use holdfast_core::problem::{Exit, Problem};
use holdfast_core::release::amendment::{amend, as_written};

/// What Helm was asked to do after a failure. Helm would delete templates in use, so holdfast
/// takes these flags off its command line and does the work itself.
#[derive(Clone, Copy)]
struct OnFailure {
    roll_back: bool,
    clean_up: bool,
}

pub async fn run(wrapper: &Wrapper) -> Result<Exit> {
    let mut line = wrapper.line.clone();
    line.release_name()?;
    let on_failure = OnFailure {
        roll_back: line.rolls_back_on_failure(),
        clean_up: line.is_on("cleanup-on-fail"),
    };
    let recovers = on_failure.roll_back || on_failure.clean_up;
    let found = async {
        let context = wrapper.context().await?;
        if recovers {
            context.require_records("undoing a failed upgrade safely")?;
        }
        let history = context.store().history(&context.release).await?;
        anyhow::Ok((context, history))
    };
    let installed = match found.await {
        Err(error) if recovers => return Err(error),
        // Helm will meet the same fault, and the user gets Helm's words for it.
        found => found.ok().filter(|(_, history)| history.is_installed()),
    };

    let signals = SignalForwarder::start()?;
    let Some((context, history)) = installed else {
        return run_helm(wrapper, line, &signals);
    };
    line.take(&["cleanup-on-fail"]);
    if on_failure.roll_back {
        line.remove_rollback_on_failure(wrapper.major);
    }
    if line.is_dry_run() {
        return run_helm(wrapper, line, &signals);
    }

    let mut amendments = Amendments::new(context.store());
    let exit =
        match update_api_versions(&context, &history, &wrapper.settings, &mut amendments).await {
            Ok(()) => run_helm(wrapper, line.clone(), &signals),
            Err(error) => Err(error),
        };
    context.put_back(amendments, matches!(exit, Ok(Exit::Fine))).await;
    let exit = exit?;
    if recovers
        && matches!(exit, Exit::Helm(_))
        && let Err(error) = recover(wrapper, &context, &history, &line, on_failure, &signals).await
    {
        report::tell(&Problem::of(&error.context("the failed upgrade was not undone")).report());
    }
    Ok(exit)
}

fn run_helm(wrapper: &Wrapper, line: CommandLine, signals: &SignalForwarder) -> Result<Exit> {
    let dry_run = line.is_dry_run();
    let (exit, outcome) = wrapper.render(line, Purpose::Upgrade, signals)?;
    let tense = match exit {
        Exit::Fine if dry_run => Tense::Planned,
        Exit::Fine => Tense::Done,
        _ => Tense::Failed,
    };
    match outcome {
        Some(Ok(account)) if exit == Exit::Fine || !account.is_empty() => {
            report::tell(&account.text(tense, ACCOUNT_LINES));
        }
        Some(Err(problem)) => report::tell(&problem.report()),
        _ => {}
    }
    Ok(exit)
}

async fn recover(
    wrapper: &Wrapper,
    context: &ReleaseContext,
    before: &History,
    line: &CommandLine,
    on_failure: OnFailure,
    signals: &SignalForwarder,
) -> Result<()> {
    let Some(failure) = recovery::Failure::since(context, before).await? else { return Ok(()) };
    if on_failure.clean_up {
        failure.clean_up(context, &wrapper.settings, before.base()).await?;
    }
    if on_failure.roll_back {
        let revision =
            before.last_successful().map(|revision| revision.number).ok_or_else(|| {
                Problem::failure(
                    "no earlier revision succeeded",
                    "correct the fault, and upgrade again",
                )
            })?;
        report::tell(&format!(
            "holdfast: rolling {} back to revision {revision}\n",
            context.release
        ));
        // Going back is what the user asked for, even if the failed upgrade added the first pool.
        let settings = Settings { allow_drop_all: true, ..wrapper.settings.clone() };
        let line = line.rollback_to(&context.release.name, revision);
        if rollback::roll_back(&wrapper.helm, context, &settings, line, signals).await?
            != Exit::Fine
        {
            return Err(
                Problem::failure("the rollback failed too", "see Helm's message above").into()
            );
        }
    }
    Ok(())
}

/// Helm cannot upgrade from a manifest with an API version that is no longer served, whatever a
/// post-renderer prints. For this one run, the deployed record gets the served version.
async fn update_api_versions(
    context: &ReleaseContext,
    history: &History,
    settings: &Settings,
    amendments: &mut Amendments<'_>,
) -> Result<()> {
    let Some(base) = history.base() else { return Ok(()) };
    let record = context.store().record(base).await?;
    let source = as_written(&record, base);
    let manifest = Manifest::read(&source, &record.namespace)?;
    let entries = manifest.headers(|kind| settings.kinds.is_holder(kind))?;
    if entries.is_empty() {
        return Ok(());
    }
    // If discovery is broken, the post-renderer says so, or `--hold-all` gets past it.
    let catalog = context.cluster.catalog(&settings.kinds, &[]).await.unwrap_or_default();
    let (mut aside, mut added) = (Vec::new(), String::new());
    for entry in entries.iter().filter(|entry| entry.is_alone()) {
        if let Some(resource) =
            catalog.get(&entry.object.id.kind).filter(|r| !r.serves(entry.object.api_version()))
        {
            aside.push(&entry.document);
            added += &in_version(entry, resource.preferred())?;
        }
    }
    if aside.is_empty() {
        return Ok(());
    }
    amendments
        .write(
            base,
            &record,
            &amend(source.text(), base.number, &aside, &added, jiff::Timestamp::now()),
        )
        .await
}

fn in_version(entry: &Entry, api_version: &str) -> Result<String> {
    let mut object = entry.whole()?;
    object.body["apiVersion"] = api_version.into();
    if entry.document.is_held() { object.held_text() } else { object.text() }
}
