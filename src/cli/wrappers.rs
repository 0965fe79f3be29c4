//! `upgrade`, `rollback` and `diff`, which take Helm's own arguments.

use anyhow::Result;
use clap::{Args as _, FromArgMatches};

use super::post_render::with_variables;
use super::shared::Holding;
use crate::cluster::block_on;
use crate::commands::{self, Wrapper};
use crate::helm::post_renderer::{Program, Requested};
use crate::helm::{CommandLine, Helm, Verb};
use holdfast_core::problem::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Helm's own arguments, and holdfast's flags; `--help` lists those
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::AnyPath)]
    helm_arguments: Vec<String>,
}

struct Manual {
    usage: &'static str,
    about: &'static str,
    examples: &'static str,
}

const UPGRADE: Manual = Manual {
    usage: "helm holdfast upgrade RELEASE CHART [flags of `helm upgrade`] [OPTIONS]",
    about: "Run `helm upgrade` with the post-renderer wired in, after any --post-renderer of your own.\n\
        --atomic, --rollback-on-failure and --cleanup-on-fail spare the templates in use.",
    examples: "Examples:\n  helm holdfast upgrade pool ./chart -n tenant --install\n  \
        helm holdfast upgrade pool ./chart -n tenant --atomic --hash-names",
};
const ROLLBACK: Manual = Manual {
    usage: "helm holdfast rollback RELEASE [REVISION] [flags of `helm rollback`] [OPTIONS]",
    about: "Run `helm rollback` so that it deletes no template in use.",
    examples: "Examples:\n  helm holdfast rollback pool -n tenant\n  helm holdfast rollback pool 3 -n tenant --dry-run",
};
const DIFF: Manual = Manual {
    usage: "helm holdfast diff RELEASE CHART [flags of `helm upgrade`] [OPTIONS]",
    about: "Show which templates an upgrade would create, hold and drop, which pools would roll, and why.\n\
        It changes nothing, and shows no Secret's data.",
    examples: "Examples:\n  helm holdfast diff pool ./chart -n tenant -f values.yaml",
};

pub fn upgrade(args: Vec<String>) -> Result<Exit> {
    block_on(commands::upgrade::run(&read(Verb::Upgrade, args, &UPGRADE)?))
}

pub fn rollback(args: Vec<String>) -> Result<Exit> {
    block_on(commands::rollback::run(&read(Verb::Rollback, args, &ROLLBACK)?))
}

pub fn diff(args: Vec<String>) -> Result<Exit> {
    block_on(commands::diff::run(&read(Verb::Upgrade, args, &DIFF)?))
}

fn read(verb: Verb, args: Vec<String>, manual: &Manual) -> Result<Wrapper> {
    let mut command = with_variables(Holding::augment_args(clap::Command::new("helm holdfast")))
        .no_binary_name(true)
        .args_override_self(true)
        .override_usage(manual.usage)
        .about(manual.about)
        .after_help(manual.examples);
    let mut line = CommandLine::of(verb, args);
    let mut own_flags = line.take_own_flags();
    own_flags.extend(line.take(&["help"]));
    let requested = Requested::take(&mut line)?;
    if let Requested::Holdfast(args) = &requested {
        own_flags.extend(args.iter().cloned());
    }
    let holding = command
        .try_get_matches_from_mut(&own_flags)
        .and_then(|matches| Holding::from_arg_matches(&matches));
    let holding = holding.unwrap_or_else(|error| error.exit());
    if line.arguments(1)?.is_empty() {
        command
            .error(clap::error::ErrorKind::MissingRequiredArgument, "no release is named")
            .exit();
    }

    let helm = Helm::find()?;
    let major = helm.major()?;
    let before = match requested {
        Requested::Holdfast(_) => None,
        Requested::Other { name, args } => Some(Program::find(&helm, major, &name, args)?),
    };
    Ok(Wrapper { helm, major, line, settings: holding.settings()?, own_flags, before })
}
