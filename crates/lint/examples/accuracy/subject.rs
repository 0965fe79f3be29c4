//! A chart under test: running Helm and the linter on it, and changed copies of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::render::Render;
use holdfast_core::manifest::yaml;

pub struct Subject {
    pub binary: PathBuf,
    pub chart: PathBuf,
    /// For the linter: `--release`, and flags that `helm template` takes as well.
    pub flags: Vec<String>,
}

/// The chart as it stands, with the first of its fixtures that shows what it is.
pub struct Original<'a> {
    subject: &'a Subject,
    fixture: Option<PathBuf>,
    pub render: Render,
    /// The templates, by their path within the chart.
    pub templates: BTreeMap<String, String>,
}

/// Files to write over those of the chart.
pub struct Planting {
    pub files: Vec<(String, String)>,
    pub reach: Reach,
}

/// Which findings of the fault's rule would be about the same thing.
pub enum Reach {
    Line(String, usize),
    All,
    /// It is in lines of its own.
    None,
}

impl Planting {
    pub fn is_at(&self, finding: &Value) -> bool {
        match &self.reach {
            Reach::Line(file, line) => {
                finding["file"].as_str().is_some_and(|path| path.ends_with(file))
                    && finding["line"] == *line
            }
            Reach::All => true,
            Reach::None => false,
        }
    }
}

impl Subject {
    pub fn lint(&self, chart: &Path, more: &[String]) -> Result<Vec<Value>> {
        let mut command = Command::new(&self.binary);
        command.args(["lint", "-o", "json"]).arg(chart).args(more).args(&self.flags);
        let output = command.output()?;
        match serde_json::from_slice::<Value>(&output.stdout) {
            Ok(report) => Ok(report["findings"].as_array().cloned().unwrap_or_default()),
            Err(_) => bail!("{}", String::from_utf8_lossy(&output.stderr).replace('\n', " ")),
        }
    }

    fn flag(&self, name: &str) -> Option<&str> {
        self.flags.iter().skip_while(|flag| *flag != name).nth(1).map(String::as_str)
    }

    fn render(&self, chart: &Path, fixture: Option<&Path>, more: &[&str]) -> Option<Render> {
        let mut command = Command::new(env::var_os("HELM_BIN").unwrap_or("helm".into()));
        command.arg("template").arg(self.flag("--release").unwrap_or("release-name")).arg(chart);
        command.args(self.flags.chunks(2).filter(|pair| pair[0] != "--release").flatten());
        command.args(fixture.iter().flat_map(|file| [Path::new("-f"), file])).args(more);
        let output = command.output().ok().filter(|output| output.status.success())?;
        let namespace = more.iter().copied().skip_while(|flag| *flag != "-n").nth(1);
        let namespace = namespace.or(self.flag("-n")).unwrap_or("default");
        Some(Render::read(&String::from_utf8_lossy(&output.stdout), namespace))
    }

    /// `None` if Helm renders it with no values that it has.
    pub fn original(&self) -> Result<Option<Original<'_>>> {
        let mut templates = BTreeMap::new();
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
        Ok(best.map(|(fixture, render)| Original { subject: self, fixture, render, templates }))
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
        self.subject.flag("-n").is_some()
    }

    /// The defaults, and the fixture's.
    pub fn values(&self) -> Vec<Value> {
        let files = [self.chart().join("values.yaml")].into_iter().chain(self.fixture.clone());
        files.filter_map(|file| yaml::parse(&fs::read_to_string(file).ok()?).ok()).collect()
    }

    /// Its schemas take the value `global.planted`.
    pub fn copy_with(&self, planting: &Planting) -> Result<TempDir> {
        let folder = TempDir::new()?;
        for (path, file) in files(self.chart())? {
            let mut bytes = fs::read(file)?;
            if path.ends_with("values.schema.json") {
                let mut schema: Value = serde_json::from_slice(&bytes)?;
                schema["properties"]["global"]["properties"]["planted"] = json!({});
                bytes = schema.to_string().into();
            }
            let path = folder.path().join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, bytes)?;
        }
        for (path, text) in &planting.files {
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
