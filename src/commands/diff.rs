//! `diff`: a dry run of the upgrade, told in templates and pools.

use anyhow::Result;

use super::Wrapper;
use super::wrapper::Purpose;
use crate::helm::SignalForwarder;
use crate::report;
use holdfast_core::problem::{Exit, Problem};

pub async fn run(wrapper: &Wrapper) -> Result<Exit> {
    wrapper.context().await?.require_records("a comparison")?;
    let mut line = wrapper.line.clone();
    // `--debug` would print the manifests, Secrets and all, when one does not parse.
    line.take(&["dry-run", "cleanup-on-fail", "debug"]);
    line.push("--dry-run=server");
    line.push("--debug=false");
    let (exit, outcome) = wrapper.render(line, Purpose::Diff, &SignalForwarder::start()?)?;
    if let Some(outcome) = outcome {
        report::print(&outcome?.preview()?)?;
    }
    match exit {
        Exit::Helm(_) => Err(Problem::failure(
            "Helm's dry run of this upgrade failed",
            "see Helm's message above",
        )
        .into()),
        exit => Ok(exit),
    }
}
