//! `restore`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::shared::{ClusterArgs, ScopeArgs};
use crate::cluster::block_on;
use crate::commands::restore;
use holdfast_core::problem::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  helm holdfast restore pool -n tenant | kubectl apply -f -")]
pub struct Args {
    /// The release whose missing templates to print
    release: String,
    /// Read the cluster from this file: what `kubectl get … -o yaml` or `-o json` printed
    #[arg(long, value_name = "FILE")]
    live: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    block_on(async {
        let opened =
            args.cluster.open(ScopeArgs::of_release(args.release), args.live.as_deref()).await?;
        let query = opened.query();
        restore::run(&query, query.release.as_ref().context("no release is named")?).await
    })
}
