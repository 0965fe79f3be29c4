//! Flags that several commands take.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::builder::BoolishValueParser;
use holdfast_core::problem::count;
use holdfast_core::refs::{KindPattern, Kinds};
use holdfast_core::retention::survey::Query;
use holdfast_core::retention::{ReleaseId, Scope, check_namespace};

use super::opened::Opened;
use crate::cluster::{Connection, Driver, Environment, Reader, Target};
use crate::config::Config;
use crate::report;

#[derive(clap::Args)]
pub struct General {
    /// The config file [default: .holdfast.yaml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long one request to the cluster may take, retries included
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = timeout)]
    request_timeout: Duration,

    /// A kind whose CRD has been removed, so that discovery is right to lack it
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind)]
    gone_kind: Vec<KindPattern>,
}

impl General {
    pub fn config(&self) -> Result<Config> {
        Config::load(self.config.as_deref())
    }

    /// For the snapshot in `live` if there is one, and else the server. Sends no request yet.
    pub async fn reader(
        &self,
        target: &Target,
        driver: Driver,
        live: Option<&Path>,
        kinds: &Kinds,
    ) -> Result<Reader> {
        let (timeout, gone_kinds) = (self.request_timeout, self.gone_kind.clone());
        Ok(Reader {
            cluster: target.open(live, kinds, timeout).await?,
            driver,
            gone_kinds,
            timeout,
        })
    }
}

#[derive(clap::Args)]
pub struct Holding {
    /// Allow a render that drops every template, or every worker pool
    #[arg(long, value_parser = BoolishValueParser::new())]
    allow_drop_all: bool,
    /// Hold everything superseded and read no holder: the way past a broken cluster
    #[arg(long, value_parser = BoolishValueParser::new())]
    hold_all: bool,
    /// Rename a template whose spec changes under the same name [default: only if it was on before]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    hash_names: Option<bool>,

    /// Append what was held and dropped, or the error, to this file
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    #[command(flatten)]
    pub general: General,
}

/// What the flags and the config say about holding.
#[derive(Clone)]
pub struct Settings {
    pub kinds: Kinds,
    pub allow_drop_all: bool,
    pub hold_all: bool,
    pub hash_names: HashNames,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashNames {
    On,
    Off,
    /// On for a release that has been renamed: the chart's names would replace every node.
    AsBefore,
}

impl HashNames {
    pub fn is_on(self) -> bool {
        self == Self::On
    }
}

impl Holding {
    pub fn settings(&self) -> Result<Settings> {
        let config = self.general.config()?;
        // Only the flag itself overrules a config that turns it on; a variable may be left over.
        let is_flag =
            || std::env::args_os().any(|arg| arg.to_string_lossy().contains("--hash-names="));
        let hash_names = match (self.hash_names, config.hash_names) {
            (Some(false), Some(true)) if !is_flag() => HashNames::On,
            (Some(true), _) | (None, Some(true)) => HashNames::On,
            (Some(false), _) | (None, Some(false)) => HashNames::Off,
            (None, None) => HashNames::AsBefore,
        };
        Ok(Settings {
            kinds: config.kinds(),
            allow_drop_all: self.allow_drop_all,
            hold_all: self.hold_all,
            hash_names,
        })
    }
}

/// Where `status`, `prune`, `restore` and the guard look.
#[derive(clap::Args)]
pub struct ClusterArgs {
    /// Another namespace that has release records; Flux's are found without it
    #[arg(long, value_name = "NAMESPACE")]
    storage_namespace: Option<String>,
    /// Argo CD's namespace: its Applications then say which templates are still rendered
    #[arg(long, value_name = "NAMESPACE")]
    argocd_namespace: Option<String>,
    #[command(flatten)]
    general: General,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Default, clap::Args)]
pub struct ScopeArgs {
    /// Only this release [default: every release in the namespace]
    release: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "release")]
    all_namespaces: bool,
}

impl ClusterArgs {
    pub async fn open(self, scope: ScopeArgs, live: Option<&Path>) -> Result<Opened> {
        let kinds = self.general.config()?.kinds();
        let environment = Environment::own();
        let target = self.connection.resolve(&environment)?;
        self.storage_namespace
            .iter()
            .chain(&self.argocd_namespace)
            .chain([&target.namespace])
            .try_for_each(|name| check_namespace(name))?;
        let release =
            scope.release.map(|name| ReleaseId::new(&target.namespace, &name)).transpose()?;
        let reader = self.general.reader(&target, Driver::of(&environment), live, &kinds).await?;
        let scope = if scope.all_namespaces {
            Scope::Everywhere
        } else {
            Scope::Namespace(target.namespace)
        };
        let query = Query {
            release,
            storage_namespace: self.storage_namespace,
            argocd_namespace: self.argocd_namespace,
            ..Query::of_scope(scope)
        };
        Ok(Opened { reader, kinds, query })
    }
}

/// The variable that stands for a flag of the post-renderer, with or without its dashes.
pub fn variable_for(flag: &str) -> String {
    format!("HOLDFAST_{}", flag.trim_start_matches('-').to_uppercase().replace('-', "_"))
}

/// Lets `HOLDFAST_FOO_BAR` stand for `--foo-bar`. An empty variable is unset.
pub fn with_variables(command: clap::Command) -> clap::Command {
    command.mut_args(|arg| {
        let variable = arg.get_long().filter(|_| !arg.is_hide_set()).map(variable_for);
        match variable.filter(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
        {
            Some(name) => arg.env(name).hide_env(true),
            None => arg,
        }
    })
}

pub fn kind(text: &str) -> Result<KindPattern, String> {
    text.to_owned().try_into()
}

/// An unset shell variable must not turn into a selector that matches everything.
pub fn selector(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("an empty selector would match everything"),
        _ => Ok(text.to_owned()),
    }
}

/// `90s`, `10m` or `1h30m`; a bare number is seconds, as in kubectl.
pub fn duration(text: &str) -> Result<Duration, String> {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed
        .ok()
        .filter(|length| *length <= CENTURY)
        .ok_or_else(|| "write a duration such as 90s, 10m or 1h30m".to_owned())
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|limit| !limit.is_zero())
        .ok_or_else(|| "it must be more than zero, such as 30s".to_owned())
}

/// A duration that is usually minutes or hours, so that a bare number is likely a slip.
#[derive(Clone, Copy)]
pub struct Age {
    length: Duration,
    is_bare: bool,
}

impl Age {
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self { length: duration(text)?, is_bare: text.parse::<u64>().is_ok() })
    }

    /// Warns of a bare number.
    pub fn given_as(self, flag: &str) -> Duration {
        if let number @ 1.. = self.length.as_secs()
            && self.is_bare
        {
            let seconds = count(number as usize, "second");
            report::tell(&format!(
                "warning: {flag} {number} means {seconds}; write {number}s, {number}m or {number}h\n"
            ));
        }
        self.length
    }
}
