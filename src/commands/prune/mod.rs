//! `prune`: deletes the templates that nothing needs. It keeps no state between runs.

mod backup;
mod delete;
mod kinds;
mod wait;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

pub use kinds::resolve as resolve_kinds;

use super::survey::{Query, Release, Survey, Surveyor};
use super::wrapper::warn_unsettled;
use crate::helm::amendment;
use crate::report;
use crate::report::templates::{self, Action, Format, Row, State};
use holdfast_core::problem::{Exit, Problem, count};
use holdfast_core::retention::ReleaseId;

pub struct Options<'a> {
    pub confirm: bool,
    pub min_age: Duration,
    pub wait: Option<Duration>,
    pub backup: Option<&'a Path>,
    pub format: Format,
}

pub async fn run(query: &Query<'_>, options: &Options<'_>) -> Result<Exit> {
    let mut surveyor = Surveyor::new(query);
    let (mut survey, undrained) = match options.wait {
        Some(limit) => wait::for_rollouts(&mut surveyor, limit).await?,
        None => (surveyor.survey(&[]).await?, None),
    };
    survey.rows.retain(|row| row.state != State::Missing);
    for row in &mut survey.rows {
        row.action = Some(if row.is_prunable() { Action::WouldDelete } else { Action::Left });
    }

    let mut exit = Exit::Fine;
    if options.confirm {
        exit = delete::run(&mut surveyor, &mut survey, options.backup).await?;
        tidy_records(&surveyor, &survey, options.min_age).await;
    }
    report::print(&templates::render(&survey.rows, options.format)?)?;
    report::tell(&summary(&survey.rows, options.confirm));
    match (exit, undrained) {
        (Exit::Fine, Some(problem)) => Err(problem.into()),
        (exit, _) => Ok(exit),
    }
}

/// Removes what a killed `rollback` left in the records. A young amendment may belong to a
/// rollback that is about to start.
async fn tidy_records(surveyor: &Surveyor<'_>, survey: &Survey, min_age: Duration) {
    let until = Timestamp::now().checked_sub(min_age).unwrap_or(Timestamp::MIN);
    let query = surveyor.query;
    let is_due = |id: &ReleaseId, release: &Release| match &query.release {
        Some(named) => named == id,
        // Reading every revision of every release would cost far more than the prune itself.
        None => query.scope.contains(&id.namespace) && release.history.iter().any(|r| r.edited),
    };
    for (id, release) in survey.releases.iter().filter(|(id, r)| is_due(id, r) && !r.busy) {
        warn_unsettled(id, amendment::settle_all(query.store(), &release.history, until).await);
    }
}

fn summary(rows: &[Row], confirm: bool) -> String {
    let with = |wanted: fn(&Action) -> bool| {
        rows.iter().filter(|row| row.action.as_ref().is_some_and(wanted)).count()
    };
    let going = with(|action| matches!(action, Action::WouldDelete | Action::Deleted));
    let failed = with(|action| matches!(action, Action::Failed(_)));
    let (objects, left) = (count(going, "object"), rows.len() - going - failed);
    match (confirm, going, failed) {
        (false, 0, _) => format!("Nothing to delete; {left} left.\n"),
        (false, ..) => {
            format!("Would delete {objects} and leave {left}. Rerun with --confirm to do it.\n")
        }
        (true, _, 0) => format!("Deleted {objects}; {left} left.\n"),
        (true, ..) => {
            let what = format!("deleted {objects} and left {left}, but failed on {failed}");
            Problem::refusal(what, "see each one's reason, and rerun").report()
        }
    }
}
