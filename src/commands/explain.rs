//! `explain`: what a lint rule reports, and how to fix it.

use anyhow::Result;

use crate::report;
use holdfast_core::problem::{Exit, Problem};
use holdfast_lint::{self as lint, RuleId};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  helm holdfast explain helper-bypass
  helm holdfast explain")]
pub struct Args {
    /// A rule's id, as a finding gives it; without one, every rule
    rule: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let unknown = |what| Problem::failure(what, "`helm holdfast explain` lists the rules");
    let rule = args.rule.map(RuleId::try_from).transpose().map_err(unknown)?;
    report::print(&rule.map_or_else(lint::manual, RuleId::explanation))?;
    Ok(Exit::Fine)
}
