//! Renders a chart: for the user's values, for made-up ones, and as the old chart would.

use std::collections::HashSet;

use anyhow::Result;

use super::probes::{self, Change, Probe};
use crate::evidence::{Case, Cause, Evidence, Variation};
use crate::finding::Outcome;
use crate::rendered::Rendering;
use crate::runner::{
    Drift, Failure, Fixture, Lookups, Rendered, Renderer, Request, Variant, in_parallel,
};
use crate::secrets::is_secret_path;
use holdfast_core::manifest::Source;
use holdfast_core::problem::{Problem, count};
use holdfast_core::refs::Kinds;

pub struct Gatherer<'a, 'e> {
    pub renderer: &'a Renderer<'a>,
    pub evidence: &'a mut Evidence<'e>,
    pub outcome: &'a mut Outcome,
}

/// What a worker needs to read a render.
#[derive(Clone, Copy)]
struct Reader<'a> {
    namespace: &'a str,
    kinds: &'a Kinds,
}

impl Reader<'_> {
    fn read(self, rendered: Rendered) -> (Rendering, Lookups) {
        (Rendering::read(rendered.source, self.namespace, self.kinds), rendered.lookups)
    }

    /// Gives the way of emptying that rendered, along with the render.
    fn probe(
        self,
        renderer: &Renderer,
        case: &Case,
        change: &Change,
    ) -> Result<Result<(usize, Rendering, Lookups), Failure>> {
        let request = Request { lookups: case.lookups, ..Request::of(&case.fixture) };
        let (mut way, mut rendered) = (
            0,
            match change {
                Change::Empty([unset, _]) => {
                    renderer.render(Request { change: Some(unset), ..request })?
                }
                Change::Drift(drift) => {
                    renderer.render(Request { variant: Variant::Drifted(*drift), ..request })?
                }
                Change::Value(change) => renderer.render(Request {
                    change: Some(change),
                    variant: Variant::WithoutSchema,
                    ..request
                })?,
            },
        );
        match (change, &mut rendered) {
            (Change::Empty([_, cleared]), Err(_)) => {
                (way, rendered) =
                    (1, renderer.render(Request { change: Some(cleared), ..request })?)
            }
            // A render that is the same shows nothing, and need not be read again.
            (Change::Drift(_), Ok(rendered))
                if rendered.source.text() == case.rendering.source.text() =>
            {
                rendered.source = Source::new(rendered.source.name(), "");
            }
            (Change::Value(_), Ok(rendered)) => {
                let kinds: HashSet<_> = case
                    .rendering
                    .immutables()
                    .map(|item| item.object.id.kind.kind.as_str())
                    .collect();
                rendered.source = case.rendering.changes_in(&rendered.source, &kinds);
            }
            _ => {}
        }
        Ok(rendered
            .map(|rendered| self.read(rendered))
            .map(|(rendering, lookups)| (way, rendering, lookups)))
    }
}

impl Gatherer<'_, '_> {
    fn reader(&self) -> Reader<'_> {
        Reader { namespace: &self.evidence.inputs.namespace, kinds: &self.evidence.kinds }
    }

    fn skip(&mut self, what: String, reason: impl Into<String>) {
        self.outcome.skip(&self.renderer.chart.path.display().to_string(), what, reason);
    }

    pub fn fixtures(&mut self, fixtures: Vec<Fixture>) -> Result<()> {
        let (renderer, reader) = (self.renderer, self.reader());
        let results = in_parallel("fixtures", &fixtures, |fixture| {
            Ok(renderer.render(Request::of(fixture))?.map(|rendered| reader.read(rendered)))
        })?;
        let some_render = results.iter().any(Result::is_ok);
        for (fixture, result) in fixtures.into_iter().zip(results) {
            match result {
                Ok((rendering, lookups)) => {
                    self.evidence.cases.push(Case::new(fixture, rendering, lookups))
                }
                Err(Failure(error)) if some_render && fixture.0.is_none() => {
                    self.skip("the defaults".to_owned(), error)
                }
                Err(failure) => self.evidence.failures.push((fixture, failure)),
            }
        }
        Ok(())
    }

    pub fn made_up(&mut self, cap: usize) -> Result<()> {
        let (renderer, cases) = (self.renderer, &self.evidence.cases);
        let has_use = |case: &Case| !case.rendering.items.is_empty();
        let results = in_parallel("values", cases, |case| {
            has_use(case).then(|| renderer.values(&case.fixture)).transpose()
        })?;
        let mut values = Vec::new();
        for (index, result) in results.into_iter().enumerate() {
            if let Some(Err(Failure(error))) = &result {
                self.skip(
                    format!("changing the values of {}", self.evidence.cases[index].name()),
                    error,
                );
            }
            values.push(
                result
                    .and_then(Result::ok)
                    .inspect(|values| self.evidence.secrets.add_values(values)),
            );
        }
        let mut probes = probes::plan(self.evidence, renderer, &values);
        if probes.len() > cap {
            let what =
                format!("{} of {}", probes.len() - cap, count(probes.len(), "made-up render"));
            self.skip(
                what,
                format!("the cap is {cap}; --max-renders {} runs them all", probes.len()),
            );
            probes.truncate(cap);
        }
        let (reader, cases) = (self.reader(), &self.evidence.cases);
        let results = in_parallel("made-up values", &probes, |probe| {
            reader.probe(renderer, &cases[probe.case], &probe.change)
        })?;
        probes.into_iter().zip(results).for_each(|(probe, result)| self.record(probe, result));
        Ok(())
    }

    fn record(
        &mut self,
        Probe { case, change }: Probe,
        result: Result<(usize, Rendering, Lookups), Failure>,
    ) {
        let case = &mut self.evidence.cases[case];
        match (change, result) {
            (Change::Empty(ways), Ok((way, rendering, lookups))) => {
                let emptied = Case {
                    emptied: ways.into_iter().nth(way),
                    ..Case::new(case.fixture.clone(), rendering, lookups)
                };
                self.evidence.cases.push(emptied);
            }
            (Change::Drift(drift), Ok((_, rendering, _))) => {
                case.variations.push(Variation { cause: Cause::Drift(drift), rendering })
            }
            (Change::Value(change), Ok((_, rendering, _))) => {
                case.variations.push(Variation { cause: Cause::Value(change.path), rendering })
            }
            (change, Err(Failure(mut error))) => {
                let how = match change {
                    Change::Empty([unset, _]) => format!("with {} empty", unset.path),
                    Change::Drift(Drift::Chance) => "a second time".to_owned(),
                    Change::Drift(Drift::Time) => "at a later time".to_owned(),
                    Change::Drift(Drift::Revision) => "as the next revision".to_owned(),
                    Change::Drift(Drift::ChartVersion) => "with another chart version".to_owned(),
                    Change::Value(change) => {
                        // The made-up value differs from the real one by a single character.
                        if let Some(text) = change
                            .value
                            .as_str()
                            .filter(|text| text.len() > 4 || is_secret_path(&change.path))
                        {
                            error = error.replace(text, "<made up>");
                        }
                        format!("with {} changed", change.path)
                    }
                };
                let what = format!("{} {how}", case.name());
                self.skip(what, error);
            }
        }
    }

    pub fn old_chart(&mut self, old: &Renderer) -> Result<()> {
        let reader = self.reader();
        let results = in_parallel("old chart", &self.evidence.cases, |case| {
            Ok(old
                .render(Request { change: case.emptied.as_ref(), ..Request::of(&case.fixture) })?
                .map(|rendered| reader.read(rendered).0))
        })?;
        let (name, none_render) = (old.chart.path.display(), results.iter().all(Result::is_err));
        for (index, result) in results.into_iter().enumerate() {
            let case = &mut self.evidence.cases[index];
            match result {
                Ok(rendering) => {
                    case.variations.insert(0, Variation { cause: Cause::OldChart, rendering })
                }
                Err(Failure(error)) if none_render => {
                    let error = self.evidence.secrets.scrub(&error);
                    let what =
                        format!("the old chart {name} renders with none of these values: {error}");
                    return Err(
                        Problem::failure(what, "give values that both charts accept").into()
                    );
                }
                Err(Failure(error)) => {
                    let what = format!("the old chart {name} with {}", case.name());
                    self.skip(what, error);
                }
            }
        }
        Ok(())
    }
}
