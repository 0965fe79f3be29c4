//! What `upgrade`, `rollback` and `diff` share: Helm's arguments, and running Helm with them.

use std::process::Stdio;

use anyhow::Result;
use jiff::Timestamp;

use super::Settings;
use super::handoff::{self, Order, Outcome};
use super::plan::Planner;
use crate::cluster::{Cluster, Environment, Target};
use crate::helm::amendment::{self, Amendments};
use crate::helm::post_renderer::{self, Program};
use crate::helm::{CommandLine, Driver, Helm, Major, SignalForwarder, Store};
use crate::report;
use holdfast_core::problem::{Exit, Problem};
use holdfast_core::retention::ReleaseId;
use holdfast_host::temporary;

/// How many objects the closing account lists under each verb.
pub(super) const ACCOUNT_LINES: usize = 20;

pub struct Wrapper {
    pub helm: Helm,
    pub major: Major,
    /// Without holdfast's flags and the post-renderer's.
    pub line: CommandLine,
    pub settings: Settings,
    /// holdfast's flags, to hand on to the post-renderer.
    pub own_flags: Vec<String>,
    pub before: Option<Program>,
}

/// The release that the command line names, and its cluster.
pub(super) struct ReleaseContext {
    pub release: ReleaseId,
    pub cluster: Cluster,
    pub driver: Driver,
    target: Target,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Upgrade,
    /// Helm's own output, which shows Secrets, is discarded.
    Diff,
}

impl Wrapper {
    pub(super) async fn context(&self) -> Result<ReleaseContext> {
        let environment = Environment::own();
        let name = self.line.release_name()?.ok_or_else(|| {
            Problem::failure("no release is named", "give the release's name first, as to Helm")
        })?;
        let target = self.line.connection().resolve(&environment)?;
        Ok(ReleaseContext {
            release: ReleaseId::new(&target.namespace, name)?,
            cluster: target.connect(self.settings.request_timeout).await?,
            driver: Driver::of(&environment),
            target,
        })
    }

    /// Runs `line` with the post-renderer wired in, and returns what that had to say.
    pub(super) fn render(
        &self,
        line: CommandLine,
        purpose: Purpose,
        signals: &SignalForwarder,
    ) -> Result<(Exit, Option<Outcome>)> {
        let scratch = temporary::folder()?;
        let describe_changes = purpose == Purpose::Diff;
        Order { major: self.major, before: self.before.clone(), describe_changes }
            .write(scratch.path())?;
        let mut args =
            vec!["post-render".to_owned(), format!("--wrapper={}", scratch.path().display())];
        args.extend(self.own_flags.iter().cloned());
        let mut command =
            post_renderer::wired(&self.helm, self.major, line, &args, scratch.path())?;
        if purpose == Purpose::Diff {
            command.stdout(Stdio::null());
        }
        Ok((signals.run(&mut command)?, handoff::read_outcome(scratch.path())))
    }
}

impl ReleaseContext {
    pub fn store(&self) -> Store<'_> {
        Store { cluster: &self.cluster, driver: self.driver }
    }

    pub fn planner<'a>(&'a self, settings: &'a Settings, operation: &'static str) -> Planner<'a> {
        let kubectl_flags = self.target.kubectl_flags();
        Planner {
            cluster: &self.cluster,
            release: &self.release,
            settings,
            operation,
            kubectl_flags,
        }
    }

    pub fn require_records(&self, purpose: &str) -> Result<(), Problem> {
        if self.driver != Driver::Other {
            return Ok(());
        }
        Err(Problem::refusal(
            format!(
                "{purpose} needs the release's records, and holdfast cannot read those of this HELM_DRIVER"
            ),
            "use the secret or configmap driver, or go back with an upgrade to the earlier chart and values",
        ))
    }

    /// Undoes this run's amendments and, with `leftovers`, any that a killed run left. Helm has
    /// done its work by now and an amendment is harmless, so a failure is only a warning.
    pub async fn put_back(&self, amendments: Amendments<'_>, leftovers: bool) {
        let mut result = amendments.undo().await;
        if leftovers {
            let settled = async {
                let history = self.store().history(&self.release).await?;
                amendment::settle_all(self.store(), &history, Timestamp::MAX).await
            };
            result = result.and(settled.await);
        }
        warn_unsettled(&self.release, result);
    }
}

pub(super) fn warn_unsettled(release: &ReleaseId, result: Result<()>) {
    if let Err(error) = result {
        report::tell(&format!(
            "warning: cannot tidy the records of release {release}; the next `helm holdfast upgrade` will: {error:#}\n"
        ));
    }
}
