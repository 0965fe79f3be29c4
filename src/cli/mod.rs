//! Arguments and exit codes, one file a command.

mod post_render;
mod prune;
mod restore;
pub mod shared;
mod status;
mod wrappers;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{completion, explain, lint};
use crate::report;
use holdfast_core::problem::{Exit, Problem};

const EXAMPLES: &str = "\
Examples:
  helm upgrade pool ./chart -n tenant --post-renderer helm-holdfast
  helm holdfast upgrade pool ./chart -n tenant
  helm holdfast lint ./chart
  helm holdfast status -n tenant
  helm holdfast prune pool -n tenant --confirm

Exit codes: 0 fine; 1 a lint error, a refusal by a safety rule, or a failed delete; 2 could not run.";

/// Keeps the Cluster API templates that something live still references, and lets go of the rest.
#[derive(Parser)]
#[command(name = "helm-holdfast", version, after_help = EXAMPLES, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Pass a render through and append the templates still in use (the default)
    PostRender(post_render::Args),
    /// Run `helm upgrade` with the post-renderer wired in
    #[command(disable_help_flag = true)]
    Upgrade(wrappers::Args),
    /// Run `helm rollback` so that it deletes no template in use
    #[command(disable_help_flag = true)]
    Rollback(wrappers::Args),
    /// Show what an upgrade would create, hold, drop and roll
    #[command(disable_help_flag = true)]
    Diff(wrappers::Args),
    /// Check charts for every way that a node pool loses its template
    Lint(Box<lint::Args>),
    /// Describe a lint rule
    Explain(explain::Args),
    /// Show each template's state, and who holds it
    Status(status::Args),
    /// Delete the templates that nothing needs
    Prune(prune::Args),
    /// Print a release's missing templates from its history
    Restore(restore::Args),
    /// Print a shell's completion script
    Completion(completion::Args),
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    let args = with_default_command(std::env::args_os().collect());
    let parsed =
        command().try_get_matches_from(&args).and_then(|matches| Cli::from_arg_matches(&matches));
    let result = match parsed {
        Ok(cli) => dispatch(cli.command, &args),
        Err(error) if post_render::wants_errors_as_yaml(&args) => {
            post_render::fail_as_yaml(&error.to_string())
        }
        Err(error) => error.exit(),
    };
    let exit = result.unwrap_or_else(|error| {
        let problem = Problem::of(&error);
        report::tell(&problem.report());
        problem.exit
    });
    ExitCode::from(match exit {
        Exit::Fine => 0,
        Exit::Refused => 1,
        Exit::CouldNotRun => 2,
        Exit::Helm(code) => code,
        Exit::Signal(signal) => {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            128 + signal as u8
        }
    })
}

pub fn command() -> clap::Command {
    Cli::command().mut_subcommand("post-render", post_render::with_variables)
}

fn dispatch(command: Command, args: &[OsString]) -> Result<Exit> {
    // clap would swallow a leading `--`, which is Helm's to read.
    let helm_args = || args.iter().skip(2).map(|arg| arg.to_string_lossy().into_owned()).collect();
    match command {
        Command::PostRender(args) => post_render::run(&args),
        Command::Upgrade(_) => wrappers::upgrade(helm_args()),
        Command::Rollback(_) => wrappers::rollback(helm_args()),
        Command::Diff(_) => wrappers::diff(helm_args()),
        Command::Lint(args) => lint::run(*args),
        Command::Explain(args) => explain::run(args),
        Command::Status(args) => status::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Completion(args) => completion::run(&args),
    }
}

/// With no command it is a post-renderer, unless a person at a terminal is just looking.
fn with_default_command(mut args: Vec<OsString>) -> Vec<OsString> {
    let is_post_render = match args.get(1).map(|first| first.to_string_lossy()) {
        Some(first) => {
            first.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&&*first)
        }
        None => !std::io::stdin().is_terminal(),
    };
    if is_post_render {
        args.insert(args.len().min(1), "post-render".into());
    }
    args
}
