//! `diff`: a dry run of the upgrade, told in templates and pools.

use anyhow::Result;
use holdfast_core::problem::{Exit, Problem};

use super::args::Holding;
use super::wrapper::handoff::Purpose;
use super::wrapper::{Expected, Manual, ReleaseContext, Wrapper};
use crate::cluster::block_on;
use crate::helm::{SignalForwarder, Verb};
use crate::report;

pub const MANUAL: Manual = Manual {
    verb: Verb::Upgrade,
    flags: <Holding as clap::Args>::augment_args,
    usage: "helm holdfast diff RELEASE CHART [flags of `helm upgrade`] [OPTIONS]",
    about: "Show which templates an upgrade would create, hold and drop, which pools would roll, and why.\n\
        It changes nothing, and shows no Secret's data.",
    examples: "Examples:\n  helm holdfast diff pool ./chart -n tenant -f values.yaml",
};

pub fn run(args: Vec<String>) -> Result<Exit> {
    let (wrapper, holding) = Wrapper::read::<Holding>(&MANUAL, args)?;
    wrapper.warn_of_chart_config(&holding.settings()?);
    block_on(async {
        let context = ReleaseContext::open(&wrapper, &wrapper.line, &holding.general).await?;
        context.require_records("a comparison")?;
        let mut line = wrapper.line.clone();
        // `--debug` would print the manifests, Secrets and all, when one does not parse.
        line.take(&["dry-run", "cleanup-on-fail", "debug", "hide-secret"]);
        line.push("--dry-run=server");
        line.push("--debug=false");
        let expected = Expected { release: &context.release, run: None };
        let (exit, outcome) =
            wrapper.render(line, Purpose::Diff, Some(expected), &SignalForwarder::start()?).await?;
        if let Some(outcome) = outcome {
            report::print(&report::account::preview(&outcome?)?)?;
        }
        match exit {
            Exit::Helm(_) => Err(Problem::failure(
                "Helm's dry run of this upgrade failed",
                "see Helm's message above",
            )
            .into()),
            exit => Ok(exit),
        }
    })
}
