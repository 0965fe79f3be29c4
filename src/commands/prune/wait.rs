//! `--wait`: lets rollouts drain first.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::ProgressBar;

use crate::commands::survey::{Survey, Surveyor};
use crate::report::templates::{Row, State};
use crate::report::{self};
use holdfast_core::problem::{Problem, count};
use holdfast_core::refs::{Kinds, Role};
use holdfast_core::retention::Holder;
use holdfast_core::retention::prunable::KeepReason;

const POLL: Duration = Duration::from_secs(2);

/// The last survey, and a refusal to end with if the time ran out first.
pub async fn for_rollouts(
    surveyor: &mut Surveyor<'_>,
    limit: Duration,
) -> Result<(Survey, Option<Problem>)> {
    let (start, kinds) = (Instant::now(), surveyor.query.kinds);
    let spinner = if std::io::stderr().is_terminal() {
        ProgressBar::new_spinner()
    } else {
        ProgressBar::hidden()
    };
    spinner.enable_steady_tick(Duration::from_millis(120));
    let mut told = String::new();
    let result = loop {
        let survey = match surveyor.survey(&[]).await {
            Ok(survey) => survey,
            Err(error) => break Err(error),
        };
        let draining: Vec<_> = survey.rows.iter().filter(|row| is_draining(row, kinds)).collect();
        let Some(first) = draining.first() else { break Ok((survey, None)) };
        let progress =
            format!("{}; {}: {}", count(draining.len(), "template"), first.id, first.reason());
        let left = limit.saturating_sub(start.elapsed());
        if left.is_zero() {
            // Up to Cluster API 1.10 one empty MachineSet stays for good, and that is no failure.
            let is_empty_set = |holder: &Holder| {
                kinds.role(&holder.id.kind) == Role::MachineSet && holder.replicas == Some(0)
            };
            let is_drained = |row: &&Row| {
                !row.verdict.holders().is_empty() && row.verdict.holders().iter().all(is_empty_set)
            };
            let what = format!(
                "after {}, rollouts still hold {progress}",
                humantime::format_duration(limit)
            );
            let problem = (!draining.iter().all(is_drained))
                .then(|| Problem::refusal(what, "wait longer, or see why the rollout is stuck"));
            break Ok((survey, problem));
        }
        if spinner.is_hidden() && progress != told {
            report::tell(&format!("Waiting for {progress}\n"));
        }
        spinner.set_message(format!("Waiting for {progress}"));
        told = progress;
        tokio::time::sleep(POLL.min(left)).await;
    };
    spinner.finish_and_clear();
    result
}

/// It will be pruned once a rollout or a Helm operation ends. A pool that references it now will
/// go on doing so.
fn is_draining(row: &Row, kinds: &Kinds) -> bool {
    let passes = |bar: &KeepReason| matches!(bar, KeepReason::Busy(_) | KeepReason::Young { .. });
    let stays = |holder: &Holder| {
        let role = kinds.role(&holder.id.kind);
        !holder.terminating
            && (role.is_pool()
                || matches!(role, Role::Cluster | Role::ClusterClass | Role::Template))
    };
    row.bars.iter().all(passes)
        && match row.state {
            State::Held => !row.verdict.holders().iter().any(stays),
            State::Unused => row.bars.iter().any(|bar| matches!(bar, KeepReason::Busy(_))),
            State::Current | State::Missing => false,
        }
}
