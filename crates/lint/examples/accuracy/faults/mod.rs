//! The faults, each as an edit to a chart's own templates and a proof by Helm that it took.

mod hashes;
mod others;
mod pools;
mod references;

use std::path::Path;

pub use hashes::Hashed;

use crate::site::{self, Files, Site};
use crate::subject::{Finding, Original};
use holdfast_lint::RuleId;

/// A value that no chart has, and that every subchart sees.
const VALUE: &str = "($.Values.global).planted";
const SET: [&str; 2] = ["--set", "global.planted=north"];

type Plant = dyn Fn(&Original) -> Vec<Planting> + Sync;
type Proof = dyn Fn(&Original, &Copies) -> bool + Sync;

pub struct Fault {
    pub name: &'static str,
    pub rule: RuleId,
    pub takes: Takes,
    /// Each place where it could go.
    pub plant: Box<Plant>,
    pub has_taken: Box<Proof>,
}

/// The renders that the linter needs to see a fault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    OwnValues,
    OldChart,
    MadeUp,
}

/// Files to write over those of the chart.
pub struct Planting {
    pub files: Files,
    /// The same without the fault, where the chart had to be given a form that can have it.
    pub rewrite: Option<Files>,
    pub reach: Reach,
}

/// Which findings of the fault's rule would be about the same thing.
pub enum Reach {
    Line(String, usize),
    All,
    /// It is in lines of its own.
    None,
}

pub struct Copies<'a> {
    /// The rewrite, or else the chart itself.
    pub sound: &'a Path,
    pub broken: &'a Path,
}

/// Those of one rule stand together.
pub fn all() -> Vec<Fault> {
    [references::faults, hashes::faults, pools::faults, others::faults]
        .into_iter()
        .flat_map(|faults| faults())
        .collect()
}

impl Fault {
    fn new(
        rule: RuleId,
        name: &'static str,
        plant: impl Fn(&Original) -> Vec<Planting> + Sync + 'static,
        has_taken: impl Fn(&Original, &Copies) -> bool + Sync + 'static,
    ) -> Self {
        let takes = match rule {
            RuleId::DropsAllTemplates => Takes::OldChart,
            RuleId::DanglingTemplateRef
            | RuleId::StaleTemplateName
            | RuleId::UnstableTemplateName
            | RuleId::StaleSecretName => Takes::MadeUp,
            _ => Takes::OwnValues,
        };
        Self { name, rule, takes, plant: Box::new(plant), has_taken: Box::new(has_taken) }
    }
}

impl Reach {
    pub fn covers(&self, finding: &Finding) -> bool {
        match self {
            Self::Line(file, line) => finding.file.ends_with(file) && finding.line == *line,
            Self::All => true,
            Self::None => false,
        }
    }
}

impl Planting {
    fn of(files: impl Into<Files>) -> Self {
        Self { files: files.into(), rewrite: None, reach: Reach::None }
    }
}

fn added(text: &str) -> (String, String) {
    ("templates/planted.yaml".to_owned(), text.to_owned())
}

/// One planting for each template of the chart.
fn edited(chart: &Original, edit: impl Fn(&mut Site)) -> Vec<Planting> {
    let planting = |mut site: Site| {
        edit(&mut site);
        Planting {
            reach: Reach::Line(site.path.clone(), site.name + 1),
            ..Planting::of([site.file()])
        }
    };
    site::templates(&chart.templates).into_iter().map(planting).collect()
}

fn suffixed(chart: &Original, suffix: &str) -> Vec<Planting> {
    edited(chart, |site| site.rename(&(site.name_text() + suffix)))
}

/// One planting that makes a change in every template file.
fn everywhere(chart: &Original, edit: impl Fn(&str) -> String) -> Vec<Planting> {
    let files = chart.templates.iter().map(|(path, text)| (path.clone(), edit(text)));
    let files: Files =
        files.filter(|(path, text)| chart.templates[path].trim_end() != text.trim_end()).collect();
    Vec::from_iter(
        (!files.is_empty()).then(|| Planting { reach: Reach::All, ..Planting::of(files) }),
    )
}
