//! `completion`.

use anyhow::Result;
use clap_complete::Shell;

use crate::problem::Exit;
use crate::report;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(helm-holdfast completion bash)")]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::command(), "helm-holdfast", &mut script);
    report::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Fine)
}
