//! `version`.

use anyhow::Result;
use holdfast_core::problem::Exit;

use crate::report;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  helm holdfast version --short")]
pub struct Args {
    /// Print the number alone
    #[arg(long)]
    short: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let name = if args.short { "" } else { "helm-holdfast " };
    report::print(&format!("{name}{}\n", env!("CARGO_PKG_VERSION")))?;
    Ok(Exit::Fine)
}
