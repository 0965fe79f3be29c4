//! `status`.

use std::path::PathBuf;

use anyhow::Result;

use super::shared::{ClusterArgs, ScopeArgs};
use crate::cluster::block_on;
use crate::commands::survey::Surveyor;
use crate::report;
use crate::report::templates::{self, Format};
use holdfast_core::problem::Exit;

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
    extent: ScopeArgs,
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
        let opened = args.cluster.open(args.extent, args.live.as_deref()).await?;
        let query = opened.query();
        let rows = Surveyor::new(&query).survey(&[]).await?.rows;
        if rows.is_empty() {
            report::tell(&format!("No templates found {}.\n", query.scope));
        }
        report::print(&templates::render(&rows, args.output)?)?;
        Ok(Exit::Fine)
    })
}
