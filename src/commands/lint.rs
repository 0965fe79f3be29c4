//! `lint`: checks charts, or rendered YAML, without a cluster.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{self, Config};
use crate::helm::Helm;
use crate::report;
use crate::report::findings::Format;
use holdfast_core::problem::{Exit, Problem};
use holdfast_host::input;
use holdfast_lint::{self as lint, Inputs, Options, Outcome, Severity};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  helm holdfast lint charts/pools
  helm holdfast lint charts/pools -n tenant -f common.yaml --fixtures 'tests/*.yaml'
  helm holdfast lint charts/pools --against pools-1.4.0.tgz --strict -o sarif
  helm holdfast lint charts/pools -- --kube-version 1.34.0
  helm template charts/pools | helm holdfast lint -")]
pub struct Args {
    /// Chart folders or .tgz files, or - for rendered YAML on stdin
    #[arg(required = true, value_name = "CHART")]
    charts: Vec<PathBuf>,
    /// A values file for every render
    #[arg(short = 'f', long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A value for every render
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Values files that are one render each, within the chart or else from here [default: ci/*-values.yaml]
    #[arg(long, value_name = "GLOB")]
    fixtures: Vec<String>,
    /// The chart's previous version, to compare with
    #[arg(long, value_name = "CHART")]
    against: Option<PathBuf>,
    /// The release's name in every render
    #[arg(long, value_name = "NAME", default_value = "release-name")]
    release: String,
    /// The release's namespace in every render
    #[arg(short, long, env = "HELM_NAMESPACE", default_value = "default")]
    namespace: String,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// The form of the report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// The most renders to make up for one chart
    #[arg(long, value_name = "N", default_value_t = 128)]
    max_renders: usize,
    /// The config [default: .holdfast.yaml, here or else in the chart]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    // Every command takes these; this one contacts no cluster.
    #[arg(long, hide = true)]
    request_timeout: Option<String>,
    #[arg(long, hide = true)]
    kube_context: Option<String>,
    #[arg(long, hide = true)]
    kubeconfig: Option<String>,
    /// Flags for `helm template`
    #[arg(last = true, value_name = "FLAGS")]
    helm_flags: Vec<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    args.check()?;
    let sets = args.set.iter().flat_map(|set| ["--set".to_owned(), set.clone()]);
    let inputs = Inputs {
        release: args.release.clone(),
        namespace: args.namespace().to_owned(),
        values: args
            .values
            .iter()
            .map(|path| if is_stdin(path) { input::stdin_as_file() } else { input::file(path) })
            .collect::<Result<_>>()?,
        flags: sets.chain(args.helm_flags.iter().cloned()).collect(),
    };
    let mut all = Outcome::default();
    for chart in &args.charts {
        let own = Some(chart.join(config::DEFAULT_PATH))
            .filter(|own| own.is_file() && !Path::new(config::DEFAULT_PATH).exists());
        let config = Config::load(args.config.as_deref().or(own.as_deref()))?.for_lint();
        let options = Options {
            inputs: &inputs,
            config: &config,
            fixtures: &args.fixtures,
            against: args.against.as_deref(),
            max_renders: args.max_renders,
        };
        let outcome = match is_stdin(chart) {
            true => lint::rendered(input::stdin_as_file()?, &options)?,
            false => lint::chart(chart, Helm::find()?.path(), &options)?,
        };
        all.findings.extend(outcome.findings);
        all.skipped.extend(outcome.skipped);
    }
    all.merge();
    report::print(&args.output.write(&all)?)?;
    let fails = all.count(Severity::Error) > 0 || (args.strict && all.count(Severity::Warning) > 0);
    Ok(if fails { Exit::Refused } else { Exit::Fine })
}

impl Args {
    fn check(&self) -> Result<(), Problem> {
        let renders = !(self.values.is_empty()
            && self.set.is_empty()
            && self.fixtures.is_empty()
            && self.helm_flags.is_empty()
            && self.against.is_none());
        if self.charts.iter().any(|chart| is_stdin(chart)) && (renders || self.charts.len() > 1) {
            let what = "`lint -` reads YAML that is already rendered, so it takes no chart, values or --against";
            return Err(Problem::failure(
                what,
                "give those to `helm template`, or lint the chart itself",
            ));
        }
        if self.against.is_some() && self.charts.len() > 1 {
            return Err(Problem::failure(
                "--against is the old version of one chart",
                "lint each chart in a run of its own",
            ));
        }
        Ok(())
    }

    /// Helm would obey one among its own flags, so that one counts.
    fn namespace(&self) -> &str {
        let flags = &self.helm_flags;
        let own = flags.iter().enumerate().rev().find_map(|(index, flag)| match flag.as_str() {
            "-n" | "--namespace" => flags.get(index + 1).map(String::as_str),
            flag => flag.strip_prefix("--namespace=").or(flag.strip_prefix("-n=")),
        });
        Some(own.unwrap_or(&self.namespace))
            .filter(|namespace| !namespace.is_empty())
            .unwrap_or("default")
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}
