//! Values that Helm cannot render.

use super::{Rule, RuleId};
use crate::chart::Chart;
use crate::evidence::Evidence;
use crate::finding::{Finding, Location, Severity};
use crate::runner::{Failure, Fixture, values_fault};

pub const RULE: Rule = Rule {
    id: "render-failed",
    severity: Severity::Error,
    summary: "A fixture that does not render.",
    text: include_str!("render_failed.md"),
    check,
};

fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(templates) = evidence.templates else { return Vec::new() };
    let finding = |(fixture, Failure(error)): &(Fixture, Failure)| {
        let (what, help) = match &fixture.0 {
            Some(file) => (
                format!("{} does not render", file.name()),
                "correct the fixture, or the template that it fails in",
            ),
            None => (
                "the defaults do not render".to_owned(),
                "correct the chart, or give the values that it needs with -f or in ci/NAME-values.yaml",
            ),
        };
        let location = in_template(templates.chart, error)
            .unwrap_or_else(|| in_values(templates.chart, fixture, error));
        Finding::new(RuleId::RenderFailed, location, format!("{what}: {error}"), help)
            .shown_by(fixture.name())
    };
    evidence.failures.iter().map(finding).collect()
}

/// The last template that Helm names is the innermost.
fn in_template(chart: &Chart, error: &str) -> Option<Location> {
    error.rsplit([' ', '(', ')', '"']).find_map(|word| {
        let mut parts = word.split(':');
        let file = chart.rendered_as(parts.next()?)?;
        let line = parts.next().and_then(|line| line.parse().ok());
        // A YAML error counts the lines of the render, not those of the template.
        let is_yaml_error = error.starts_with("YAML parse error");
        line.map(|line| chart.line(file, line))
            .or_else(|| is_yaml_error.then(|| Location { snippet: None, ..chart.line(file, 1) }))
    })
}

/// Values may be secret, so there is no snippet.
fn in_values(chart: &Chart, fixture: &Fixture, error: &str) -> Location {
    let defaults = chart.find("values.yaml").and_then(|file| {
        holdfast_host::input::decode(&chart.shown("values.yaml"), chart.file(file).bytes().to_vec())
            .ok()
    });
    let broken =
        fixture.0.iter().chain(&defaults).find_map(|file| Some((file, values_fault(file)?.0)));
    let blamed = fixture.0.as_ref().or(defaults.as_ref()).filter(|_| !error.contains("Chart.yaml"));
    match broken.or(blamed.map(|file| (file, 1))) {
        Some((file, line)) => Location::bare(file.name().to_owned(), line),
        None => chart.top(),
    }
}
