//! The linter's findings, in each output format.

mod github;
mod human;
mod sarif;

use anyhow::Result;

use holdfast_lint::{Finding, Outcome};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
    Sarif,
    Github,
}

impl Format {
    pub fn write(self, outcome: &Outcome) -> Result<String> {
        Ok(match self {
            Self::Human => human::write(outcome),
            Self::Json => serde_json::to_string_pretty(outcome)? + "\n",
            Self::Sarif => serde_json::to_string_pretty(&sarif::log(outcome))? + "\n",
            Self::Github => github::write(outcome),
        })
    }
}

/// The renders that show a finding, if any does.
fn shown_by(finding: &Finding) -> Option<String> {
    (!finding.fixtures.is_empty())
        .then(|| format!("shown by {}", holdfast_lint::listed(&finding.fixtures)))
}

/// All that there is to say, for formats with one field of text.
fn full_text(finding: &Finding) -> String {
    let diff = finding.diff.as_ref().map(|diff| diff.trim_end().to_owned());
    let parts = [
        Some(finding.message.clone()),
        shown_by(finding),
        diff,
        Some(format!("help: {}", finding.help)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
