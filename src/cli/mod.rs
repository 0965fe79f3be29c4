//! Arguments and exit codes, one file a command.

mod explain;
mod lint;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::problem::{Exit, Problem};
use crate::report;

#[derive(Parser)]
#[command(name = "helm-holdfast", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check charts for every way that a node pool loses its template
    Lint(Box<lint::Args>),
    /// Describe a lint rule
    Explain(explain::Args),
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Lint(args) => lint::run(*args),
        Command::Explain(args) => explain::run(args),
    }
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    let exit = dispatch(Cli::parse().command).unwrap_or_else(|error| {
        let problem = Problem::of(&error);
        report::tell(&problem.report());
        problem.exit
    });
    match exit {
        Exit::Fine => ExitCode::SUCCESS,
        Exit::Refused => ExitCode::from(1),
        _ => ExitCode::from(2),
    }
}
