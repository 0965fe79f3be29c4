//! `prune`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::shared::{ClusterArgs, ScopeArgs, duration};
use crate::cluster::block_on;
use crate::commands::prune::{self, Options};
use crate::commands::survey::Query;
use crate::report::templates::Format;
use holdfast_core::problem::Exit;
use holdfast_core::refs::KindPattern;
use holdfast_core::retention::prunable::Policy;

const EXAMPLES: &str = "\
Examples:
  helm holdfast prune pool -n tenant                  list what would go, and why the rest stays
  helm holdfast prune pool -n tenant --wait 30m --confirm
  helm holdfast prune -A --include-kept --backup pruned.yaml --confirm
  helm holdfast prune -n tenant --kind TalosConfigTemplate --owner-kind KamajiControlPlane --confirm";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    extent: ScopeArgs,
    /// Delete; without it, only list
    #[arg(long)]
    confirm: bool,
    /// Leave anything younger than this
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    min_age: Duration,
    /// First wait up to this long for rollouts to drain
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
    /// Also delete what is marked `helm.sh/resource-policy: keep`
    #[arg(long)]
    include_kept: bool,
    /// First append what will be deleted to this file, for `kubectl apply`
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,
    /// Only this kind; with -l or --owner-kind, also its objects that no release owns
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Only what this label selector matches
    #[arg(short = 'l', long, value_parser = selector)]
    selector: Option<String>,
    /// Only what an object of this kind owns, even as its controller
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = owner_kind)]
    owner_kind: Vec<KindPattern>,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    block_on(async {
        let opened = args.cluster.open(args.extent, None).await?;
        let query = Query {
            wanted_kinds: prune::resolve_kinds(&opened.cluster, &opened.kinds, &args.kind).await?,
            selector: args.selector.as_deref(),
            policy: Some(Policy {
                min_age: args.min_age,
                include_kept: args.include_kept,
                owner_kinds: args.owner_kind,
            }),
            ..opened.query()
        };
        let options = Options {
            confirm: args.confirm,
            min_age: args.min_age,
            wait: args.wait,
            backup: args.backup.as_deref(),
            format: args.output,
        };
        prune::run(&query, &options).await
    })
}

/// An unset shell variable must not turn into a selector that matches everything.
fn selector(text: &str) -> Result<String, &'static str> {
    Some(text.to_owned())
        .filter(|text| !text.trim().is_empty())
        .ok_or("an empty selector would match everything")
}

fn owner_kind(text: &str) -> Result<KindPattern, String> {
    text.to_owned().try_into()
}
