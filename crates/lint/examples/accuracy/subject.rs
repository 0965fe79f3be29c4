//! A chart under test: running Helm and the linter on it, and changed copies of it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::faults::Hashed;
use crate::render::Render;
use crate::site::Files;
use holdfast_core::manifest::yaml;
use holdfast_lint::{RuleId, Severity};

pub struct Subject {
    binary: PathBuf,
    pub chart: PathBuf,
    /// For the linter: `--release`, and flags that `helm template` takes as well.
    flags: Vec<String>,
    /// Its place in the list, by which the charts get different faults.
    pub turn: usize,
}

/// The chart as it stands, with the first of its fixtures that shows what it is.
pub struct Original<'a> {
    pub subject: &'a Subject,
    fixture: Option<PathBuf>,
    pub render: Render,
    pub templates: Files,
    hashed: OnceCell<Option<Hashed>>,
}

#[derive(Deserialize)]
struct Outcome {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub rule: RuleId,
    pub severity: Severity,
    pub file: PathBuf,
    pub line: usize,
    pub snippet: Option<String>,
    message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, severity, file, line, message, .. } = self;
        write!(f, "{severity}\t{rule}\t{}:{line}\t{message}", file.display())
    }
}

impl Subject {
    pub fn new(binary: &str, line: &str, turn: usize) -> Self {
        let mut words = line.split_whitespace().map(str::to_owned);
        let chart = words.next().unwrap_or_default().into();
        Self { binary: binary.into(), chart, flags: words.collect(), turn }
    }

    pub fn lint(&self, chart: &Path, more: &[&str]) -> Result<Vec<Finding>> {
        let mut command = Command::new(&self.binary);
        command.args(["lint", "-o", "json"]).arg(chart).args(more).args(&self.flags);
        let output = command.output()?;
        match serde_json::from_slice::<Outcome>(&output.stdout) {
            Ok(outcome) => Ok(outcome.findings),
            Err(_) => bail!("{}", String::from_utf8_lossy(&output.stderr).replace('\n', " ")),
        }
    }

    /// What follows each flag of this name.
    fn given(&self, name: &str) -> impl Iterator<Item = &str> {
        self.flags
            .chunks(2)
            .filter(move |pair| pair[0] == name)
            .filter_map(|pair| Some(&**pair.get(1)?))
    }

    /// `more` may start with `--release` or `-n`, in place of the list's.
    fn render(&self, chart: &Path, fixture: Option<&Path>, more: &[&str]) -> Option<Render> {
        let (release, more) = match more {
            ["--release", name, rest @ ..] => (*name, rest),
            _ => (self.given("--release").last().unwrap_or("release-name"), more),
        };
        let namespace = match more {
            ["-n", name, ..] => *name,
            _ => self.given("-n").last().unwrap_or("default"),
        };
        let mut command = Command::new(env::var_os("HELM_BIN").unwrap_or("helm".into()));
        command.args(["template", release]).arg(chart);
        command.args(self.flags.chunks(2).filter(|pair| pair[0] != "--release").flatten());
        command.args(fixture.iter().flat_map(|file| [Path::new("-f"), file])).args(more);
        let output = command.output().ok().filter(|output| output.status.success())?;
        Some(Render::read(&String::from_utf8_lossy(&output.stdout), namespace))
    }

    /// `None` if Helm renders it with no values that it has.
    pub fn original(&self) -> Result<Option<Original<'_>>> {
        let mut templates = Files::new();
        for (path, file) in
            files(&self.chart)?.into_iter().filter(|(path, _)| path.contains("templates/"))
        {
            templates.extend(fs::read_to_string(file).ok().map(|text| (path, text)));
        }
        let has_cluster_api = templates.values().any(|text| text.contains("cluster.x-k8s.io"));
        let fixtures =
            glob::glob(&self.chart.join("ci/*-values.yaml").to_string_lossy())?.flatten();
        let mut best = None;
        for fixture in [None].into_iter().chain(fixtures.map(Some)) {
            let Some(render) = self.render(&self.chart, fixture.as_deref(), &[]) else { continue };
            let is_telling = !has_cluster_api || render.templates().next().is_some();
            if is_telling || best.is_none() {
                best = Some((fixture, render));
            }
            if is_telling {
                break;
            }
        }
        Ok(best.map(|(fixture, render)| Original {
            subject: self,
            fixture,
            render,
            templates,
            hashed: OnceCell::new(),
        }))
    }
}

impl Original<'_> {
    pub fn render(&self, chart: &Path, more: &[&str]) -> Option<Render> {
        self.subject.render(chart, self.fixture.as_deref(), more)
    }

    pub fn chart(&self) -> &Path {
        &self.subject.chart
    }

    pub fn has_namespace(&self) -> bool {
        self.subject.given("-n").next().is_some()
    }

    pub fn hashed(&self) -> Option<&Hashed> {
        self.hashed.get_or_init(|| Hashed::of(self)).as_ref()
    }

    /// Of each values file, those that win first.
    pub fn values(&self) -> Vec<Value> {
        let given = self.subject.given("-f").map(PathBuf::from);
        let files =
            self.fixture.clone().into_iter().chain(given).chain([self.chart().join("values.yaml")]);
        files.filter_map(|file| yaml::parse(&fs::read_to_string(file).ok()?).ok()).collect()
    }

    /// Its schemas take the values `global.planted` and `plantedPools`.
    pub fn copy_with(&self, changed: &Files) -> Result<TempDir> {
        let folder = TempDir::new()?;
        for (path, file) in files(self.chart())? {
            let mut bytes = fs::read(file)?;
            if path.ends_with("values.schema.json") {
                let mut schema: Value = serde_json::from_slice(&bytes)?;
                schema["properties"]["global"]["properties"]["planted"] = json!({});
                schema["properties"]["plantedPools"] = json!({});
                bytes = schema.to_string().into();
            }
            let path = folder.path().join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, bytes)?;
        }
        for (path, text) in changed {
            fs::create_dir_all(folder.path().join("templates"))?;
            fs::write(folder.path().join(path), text)?;
        }
        Ok(folder)
    }
}

/// Each with its path within the chart.
fn files(chart: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(chart).follow_links(true).into_iter().flatten() {
        if entry.file_type().is_file() {
            files
                .push((entry.path().strip_prefix(chart)?.display().to_string(), entry.into_path()));
        }
    }
    Ok(files)
}
