//! Flags that several commands take.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::builder::BoolishValueParser;

use crate::cluster::{Cluster, Connection, Environment, Scope};
use crate::commands::Settings;
use crate::commands::survey::Query;
use crate::config::Config;
use crate::helm::Driver;
use holdfast_core::refs::Kinds;
use holdfast_core::retention::{ReleaseId, check_namespace};

#[derive(clap::Args)]
pub struct General {
    /// The config file [default: .holdfast.yaml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long one request to the cluster may take, retries included
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = timeout)]
    request_timeout: Duration,
}

#[derive(clap::Args)]
pub struct Holding {
    /// Allow a render that drops every template, or every worker pool
    #[arg(long, value_parser = BoolishValueParser::new())]
    allow_drop_all: bool,
    /// Hold everything superseded and read no holder: the way past a broken cluster
    #[arg(long, value_parser = BoolishValueParser::new())]
    hold_all: bool,
    /// Rename a template whose spec changes under the same name
    #[arg(long, value_parser = BoolishValueParser::new())]
    hash_names: bool,
    /// Append what was held and dropped, or the error, to this file
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    #[command(flatten)]
    general: General,
}

impl Holding {
    pub fn settings(&self) -> Result<Settings> {
        let config = Config::load(self.general.config.as_deref())?;
        Ok(Settings {
            kinds: config.kinds(),
            allow_drop_all: self.allow_drop_all,
            hold_all: self.hold_all,
            hash_names: self.hash_names || config.hash_names,
            request_timeout: self.general.request_timeout,
        })
    }
}

/// Where `status`, `prune` and `restore` look.
#[derive(clap::Args)]
pub struct ClusterArgs {
    /// The namespace of the release records, where it is not the release's own (Flux)
    #[arg(long, value_name = "NAMESPACE")]
    storage_namespace: Option<String>,
    #[command(flatten)]
    general: General,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Only this release [default: every release in the namespace]
    release: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "release")]
    all_namespaces: bool,
}

impl ScopeArgs {
    pub fn of_release(name: String) -> Self {
        Self { release: Some(name), all_namespaces: false }
    }
}

pub struct Opened {
    pub cluster: Cluster,
    pub kinds: Kinds,
    driver: Driver,
    scope: Scope,
    release: Option<ReleaseId>,
    storage_namespace: Option<String>,
}

impl ClusterArgs {
    pub async fn open(self, extent: ScopeArgs, live: Option<&Path>) -> Result<Opened> {
        let kinds = Config::load(self.general.config.as_deref())?.kinds();
        let environment = Environment::own();
        let target = self.connection.resolve(&environment)?;
        self.storage_namespace
            .iter()
            .chain([&target.namespace])
            .try_for_each(|name| check_namespace(name))?;
        let release =
            extent.release.map(|name| ReleaseId::new(&target.namespace, &name)).transpose()?;
        let cluster = target.open(live, &kinds, self.general.request_timeout).await?;
        let scope = if extent.all_namespaces {
            Scope::Everywhere
        } else {
            Scope::Namespace(target.namespace)
        };
        Ok(Opened {
            cluster,
            kinds,
            driver: Driver::of(&environment),
            scope,
            release,
            storage_namespace: self.storage_namespace,
        })
    }
}

impl Opened {
    /// For every template in scope.
    pub fn query(&self) -> Query<'_> {
        Query {
            cluster: &self.cluster,
            driver: self.driver,
            kinds: &self.kinds,
            scope: self.scope.clone(),
            release: self.release.clone(),
            storage_namespace: self.storage_namespace.as_deref(),
            wanted_kinds: Vec::new(),
            selector: None,
            policy: None,
        }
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
