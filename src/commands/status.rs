//! `status`.

use std::path::PathBuf;

use anyhow::Result;
use holdfast_core::problem::Exit;
use holdfast_core::retention::survey::{Coverage, Query};

use super::args::{ClusterArgs, ScopeArgs};
use crate::cluster::block_on;
use crate::report;
use crate::report::templates::{self, Format};

const EXAMPLES: &str = "\
States: current (the chart renders it), held (superseded, and a holder needs it), unused
(superseded, no holder), missing (referenced, and not there).

Examples:
  helm holdfast status pool -n tenant
  helm holdfast status -A -o json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Read the cluster from this file: what `kubectl get … -o yaml` or `-o json` printed
    #[arg(long, value_name = "FILE")]
    live: Option<PathBuf>,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    block_on(async {
        let opened = args.cluster.open(args.scope, args.live.as_deref()).await?;
        let query = Query { coverage: Coverage::Shown, ..opened.query.clone() };
        let survey = opened.survey(&query, &mut opened.reader.inventory()).await?;
        survey.check_found(&query)?;
        let rows = survey.rows;
        if rows.is_empty() {
            report::tell(&format!("No templates found {}.\n", query.scope));
        }
        report::print(&templates::status(&rows, args.output)?)?;
        report::tell(&templates::restore_hint(&rows));
        Ok(Exit::Fine)
    })
}
