//! Runs `helm template`.

mod copy;
mod gather;
mod inputs;
mod parallel;
mod probes;
mod scratch;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub use copy::{Drift, Lookups, Variant};
pub use gather::Gatherer;
pub use inputs::{Fixture, Inputs, fixtures};
pub use parallel::in_parallel;

use self::copy::Edits;
use self::scratch::Scratch;
use super::chart::Chart;
use super::template::Templates;
use super::values::{Step, ValuesPath};
use holdfast_core::manifest::{Source, yaml};
use holdfast_core::problem::{Problem, shell_word};

/// One value put in place of another.
#[derive(Clone)]
pub struct Override {
    pub path: ValuesPath,
    pub value: Value,
    /// Values files that do it, in order.
    pub files: Vec<Value>,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub fixture: &'a Fixture,
    pub change: Option<&'a Override>,
    pub variant: Variant,
    /// Where to start; a render that fails goes further.
    pub lookups: Lookups,
}

impl<'a> Request<'a> {
    pub fn of(fixture: &'a Fixture) -> Self {
        Self { fixture, change: None, variant: Variant::Original, lookups: Lookups::Empty }
    }
}

pub struct Rendered {
    pub source: Source,
    pub lookups: Lookups,
}

/// Helm's error, which may quote values.
pub struct Failure(pub String);

impl Failure {
    /// The chart called `fail` or `required`.
    fn is_deliberate(&self) -> bool {
        self.0.contains("execution error at")
    }
}

pub struct Renderer<'a> {
    helm: &'a Path,
    pub chart: &'a Chart,
    inputs: &'a Inputs,
    edits: Edits,
    scratch: Scratch,
    copies: Mutex<HashMap<(Variant, Lookups), PathBuf>>,
}

impl<'a> Renderer<'a> {
    pub fn new(helm: &'a Path, templates: &Templates<'a>, inputs: &'a Inputs) -> Result<Self> {
        let (chart, edits) = (templates.chart, Edits::new(templates.chart, &templates.facts.sites));
        Ok(Self { helm, chart, inputs, edits, scratch: Scratch::new()?, copies: Mutex::default() })
    }

    /// Whether this drift could change anything.
    pub fn feels(&self, drift: Drift) -> bool {
        matches!(drift, Drift::Chance | Drift::ChartVersion)
            || !self.edits.for_variant(Variant::Drifted(drift)).is_empty()
    }

    pub fn render(&self, mut request: Request) -> Result<Result<Rendered, Failure>> {
        let mut earlier = Vec::new();
        loop {
            let failure = match self.run(request)? {
                Ok(source) => return Ok(Ok(Rendered { source, lookups: request.lookups })),
                Err(failure) => failure,
            };
            let can = |lookups| !self.edits.for_lookups(lookups).is_empty();
            request.lookups = match request.lookups {
                Lookups::Empty if failure.is_deliberate() && can(Lookups::Disarmed) => {
                    Lookups::Disarmed
                }
                Lookups::Empty | Lookups::Disarmed
                    if !failure.is_deliberate()
                        && failure.0.contains("templates/")
                        && can(Lookups::Answered) =>
                {
                    Lookups::Answered
                }
                // An error that only the made-up answers bring on would mislead.
                Lookups::Answered
                    if !failure.is_deliberate()
                        && !earlier.contains(&failure.0)
                        && let Some(first) = earlier.first() =>
                {
                    return Ok(Err(Failure(format!(
                        "{first} (made-up results for `lookup` did not help)"
                    ))));
                }
                _ => return Ok(Err(failure)),
            };
            earlier.push(failure.0);
        }
    }

    /// The values that the templates see, as Helm merges them.
    pub fn values(&self, fixture: &Fixture) -> Result<Result<Value, Failure>> {
        let rendered =
            self.run(Request { variant: Variant::ValuesOnly, ..Request::of(fixture) })?;
        Ok(rendered.and_then(|source| {
            let encoded = source.text().lines().find_map(|line| line.strip_prefix("  values: "));
            let json = encoded.and_then(|encoded| {
                BASE64_STANDARD.decode(encoded.trim().trim_matches(['"', '\''])).ok()
            });
            json.and_then(|json| serde_json::from_slice(&json).ok())
                .ok_or_else(|| Failure("Helm did not print them".to_owned()))
        }))
    }

    fn folder(&self, mut variant: Variant, lookups: Lookups) -> Result<PathBuf> {
        if !copy::is_needed(self.chart, variant) {
            if lookups == Lookups::Empty {
                return Ok(std::path::absolute(&self.chart.path)?);
            }
            variant = Variant::Original;
        }
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(folder) = copies.get(&(variant, lookups)) {
            return Ok(folder.clone());
        }
        let edits = self.edits.for_lookups(lookups).iter().chain(self.edits.for_variant(variant));
        let folder = self.scratch.add("", |folder| {
            copy::write(self.chart, variant, edits, folder)
                .with_context(|| format!("cannot copy the chart to {}", folder.display()))
        })?;
        copies.insert((variant, lookups), folder.clone());
        Ok(folder)
    }

    fn run(&self, request: Request) -> Result<Result<Source, Failure>> {
        let mut command = std::process::Command::new(self.helm);
        command.arg("template").arg(format!("--namespace={}", self.inputs.namespace));
        // Helm gets the values as UTF-8, under names without the commas that `-f` splits at.
        let mut files = Vec::new();
        let mut values_flag = |source: &Source| -> Result<[std::ffi::OsString; 2]> {
            let path = self.scratch.add("-values.yaml", |path| {
                fs::write(path, source.text())
                    .with_context(|| format!("cannot write {}", path.display()))
            })?;
            files.push((path.display().to_string(), source.clone()));
            Ok(["-f".into(), path.into()])
        };
        for source in self.inputs.values.iter().chain(&request.fixture.0) {
            command.args(values_flag(source)?);
        }
        match request.change {
            Some(change) if change.value.is_array() || change.value.is_object() => {
                command.args(without_sets(&self.inputs.flags, &change.path))
            }
            _ => command.args(&self.inputs.flags),
        };
        if let Some(change) = request.change {
            let flag = self.set_flag(change);
            // Helm cannot `--set` a key under a null.
            let is_in_list = change.path.steps().iter().any(|step| matches!(step, Step::Index(_)));
            for file in change.files.iter().filter(|_| flag.is_none() || is_in_list) {
                command.args(values_flag(&Source::new("made-up values", file.to_string()))?);
            }
            command.args(flag);
        }
        let folder = self.folder(request.variant, request.lookups)?;
        command.arg("--").arg(&self.inputs.release).arg(&folder);
        let output = command.stdin(Stdio::null()).output().context("cannot run helm")?;
        if output.status.success() {
            let text = String::from_utf8(output.stdout)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
            return Ok(Ok(Source::new("the render", text)));
        }
        let mut message = error_of(&String::from_utf8_lossy(&output.stderr))
            .unwrap_or_else(|| format!("helm ended with {}", output.status));
        for (index, (path, source)) in files.iter().enumerate() {
            if message.contains(path) && index < self.inputs.values.len() {
                return Err(broken_values(source).into());
            }
            message = message.replace(path, source.name());
        }
        if request.change.is_none() && request.variant == Variant::Original {
            self.check_usage(&message)?;
        }
        Ok(Err(Failure(
            message.replace(&*folder.to_string_lossy(), &self.chart.path.to_string_lossy()),
        )))
    }

    /// The user's `--set` beats any file, so where it may touch the value it takes a later `--set`.
    fn set_flag(&self, change: &Override) -> Option<String> {
        let key = change.path.steps().iter().rev().find_map(|step| match step {
            Step::Key(key) => Some(key),
            _ => None,
        })?;
        self.inputs.flags.iter().find(|flag| flag.contains(&**key))?;
        Some(match &change.value {
            Value::String(text) => format!(
                "--set-string={}={}",
                change.path,
                text.replace('\\', "\\\\").replace(',', "\\,").replace('{', "\\{")
            ),
            Value::Array(_) | Value::Object(_) => return None,
            scalar => format!("--set={}={scalar}", change.path),
        })
    }

    /// Some errors are no fault of the chart's templates or of one fixture.
    fn check_usage(&self, message: &str) -> Result<(), Problem> {
        let chart = self.chart.path.display().to_string();
        let is_usage = [
            "unknown flag",
            "unknown shorthand flag",
            "flag needs an argument",
            "failed parsing --set",
            "invalid argument",
            "release name",
            "expected at most two",
        ];
        if message.contains("missing in charts/ directory") {
            let help = format!("run `helm dependency build {}`", shell_word(&chart));
            Err(Problem::failure(format!("{chart} lacks dependencies: {message}"), help))
        } else if is_usage.iter().any(|start| message.starts_with(start)) {
            Err(Problem::failure(
                format!("helm template refuses its arguments: {message}"),
                "correct --release, --set or the flags after `--`",
            ))
        } else {
            Ok(())
        }
    }
}

/// The flags, less each `--set` that sets nothing but what is under `path`.
fn without_sets<'a>(flags: &'a [String], path: &ValuesPath) -> impl Iterator<Item = &'a String> {
    let path = path.to_string();
    let is_under = move |pair: &str| {
        pair.split_once('=').is_none()
            || pair.strip_prefix(&path).is_some_and(|rest| rest.starts_with(['.', '[', '=']))
    };
    let is_dropped = move |at: usize| matches!(flags.get(at..at + 2), Some([flag, value]) if flag.starts_with("--set") && !flag.contains('=') && value.split(',').all(&is_under));
    flags
        .iter()
        .enumerate()
        .filter(move |(at, _)| !is_dropped(*at) && !at.checked_sub(1).is_some_and(&is_dropped))
        .map(|(_, flag)| flag)
}

/// Without the warnings before it and the advice after it.
fn error_of(stderr: &str) -> Option<String> {
    let start = if stderr.starts_with("Error: ") { Some(0) } else { stderr.find("\nError: ") };
    let error = stderr[start.unwrap_or(0)..].trim().trim_start_matches("Error: ");
    let error = error.split("Use --debug flag").next().unwrap_or_default();
    Some(error.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|error| !error.is_empty())
}

/// The first fault of a values file, with its line.
pub fn values_fault(source: &Source) -> Option<(usize, String)> {
    source.documents().find_map(|document| match yaml::parse::<Value>(document.text()) {
        Ok(Value::Object(_) | Value::Null) => None,
        Ok(_) => Some((document.line(), "values are a map of keys".to_owned())),
        Err(fault) => Some((document.line() + fault.line - 1, fault.what)),
    })
}

fn broken_values(source: &Source) -> Problem {
    let (line, what) =
        values_fault(source).unwrap_or((1, "Helm cannot read it as values".to_owned()));
    Problem::failure(format!("{}, line {line}: {what}", source.name()), "correct the YAML there")
}
