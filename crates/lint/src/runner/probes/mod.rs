//! Plans the renders that the linter makes up, the most telling first.

mod other_values;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

pub use other_values::next_text;

use self::other_values::OtherValues;
use crate::chart::{Chart, Place};
use crate::evidence::{Case, Evidence};
use crate::rendered::Item;
use crate::runner::{Drift, Override, Renderer};
use crate::template::{Depth, Line, Reads};
use crate::values::{Step, ValuesPath, children};
use holdfast_core::refs::Role;

pub struct Probe {
    /// Its index among the cases.
    pub case: usize,
    pub change: Change,
}

pub enum Change {
    /// The first of these that renders.
    Empty([Override; 2]),
    Drift(Drift),
    Value(Override),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Empty,
    Drift,
    /// In the spec, and nothing says that it is in the name.
    Suspect,
    Plain,
    /// The same value of the same template, for another pool or fixture.
    Repeat,
}

/// `values` has each case's, where Helm gave them.
pub fn plan(evidence: &Evidence, renderer: &Renderer, values: &[Option<Value>]) -> Vec<Probe> {
    let mut planner = Planner {
        evidence,
        chart: renderer.chart,
        others: OtherValues::new(renderer.chart),
        probes: Vec::new(),
        seen: HashSet::new(),
        tried: HashSet::new(),
    };
    let (mut drifted, mut specs) = (HashSet::new(), HashSet::new());
    for (index, (case, values)) in evidence.cases.iter().zip(values).enumerate() {
        let is_new = |item: &&Item| {
            specs.insert((item.object.id.clone(), item.object.shaping_spec().to_string()))
        };
        let items: Vec<_> = case.rendering.immutables().filter(is_new).collect();
        let kinds = items.iter().filter(|item| drifted.insert(planner.place(case, item))).count();
        for drift in [Drift::Chance, Drift::Time, Drift::Revision, Drift::ChartVersion] {
            // The first two also tell which fields change by themselves, so every probed case has them.
            let is_due =
                kinds > 0 || (!items.is_empty() && matches!(drift, Drift::Chance | Drift::Time));
            if is_due && renderer.feels(drift) {
                planner.probes.push((
                    Rank::Drift,
                    0,
                    Probe { case: index, change: Change::Drift(drift) },
                ));
            }
        }
        if let Some(values) = values {
            planner.empty(index, values);
            let is_checked =
                |item: &&Item| crate::rules::needs_new_name(evidence, &case.rendering, item);
            items.into_iter().filter(is_checked).for_each(|item| planner.vary(index, item, values));
        }
    }
    planner.probes.sort_by_key(|(rank, turn, _)| (*rank, *turn));
    let is_first = |probe: &Probe| match &probe.change {
        Change::Value(change) => planner.tried.insert((probe.case, change.path.clone())),
        _ => true,
    };
    planner.probes.into_iter().map(|(.., probe)| probe).filter(is_first).collect()
}

struct Planner<'a> {
    evidence: &'a Evidence<'a>,
    chart: &'a Chart,
    others: OtherValues<'a>,
    /// With their turn within a template, so that a cap is shared among the templates.
    probes: Vec<(Rank, usize, Probe)>,
    seen: HashSet<(Option<Place>, ValuesPath, Vec<Step>)>,
    tried: HashSet<(usize, ValuesPath)>,
}

impl<'a> Planner<'a> {
    fn line(&self, case: &Case, item: &Item, pointer: &str) -> Option<&'a Line> {
        self.evidence
            .locator
            .line(&case.rendering, &item.position(pointer))
            .map(|(outline, index)| &outline.lines[index])
    }

    fn place(&self, case: &Case, item: &Item) -> Option<Place> {
        self.line(case, item, "/metadata/name").map(|line| line.place)
    }

    fn empty(&mut self, index: usize, values: &Value) {
        let case = &self.evidence.cases[index];
        let lists = [
            "/spec/topology/workers/machineDeployments/0",
            "/spec/topology/workers/machinePools/0",
        ];
        let clusters = case
            .rendering
            .with_role(|role| role == Role::Cluster)
            .flat_map(|item| lists.map(|list| (item, list)));
        let pools = case
            .rendering
            .pools()
            .map(|item| (item, "/kind"))
            .chain(clusters.filter(|(item, list)| item.object.body.pointer(list).is_some()));
        let collections: BTreeSet<_> = pools
            .filter_map(|(item, pointer)| self.line(case, item, pointer))
            .flat_map(Line::collections)
            .collect();
        for path in collections
            .iter()
            .flat_map(|collection| collection.expand(values))
            .collect::<BTreeSet<_>>()
        {
            if children(path.get(values)).is_empty() {
                continue;
            }
            // Helm merges maps, so a map is empty only once each default key is null.
            let cleared = match path.get(values) {
                Value::Array(_) => json!([]),
                _ => Value::Object(
                    self.default_keys(&path).into_iter().map(|key| (key, Value::Null)).collect(),
                ),
            };
            let unset = path.overlay(values, Value::Null);
            let both = vec![unset.clone(), path.overlay(values, cleared.clone())];
            let ways = [
                Override { path: path.clone(), value: Value::Null, files: vec![unset] },
                Override { path, value: cleared, files: both },
            ];
            self.probes.push((Rank::Empty, 0, Probe { case: index, change: Change::Empty(ways) }));
        }
    }

    fn default_keys(&self, path: &ValuesPath) -> Vec<String> {
        let keys = self.chart.units.iter().filter_map(|unit| {
            let within = path
                .after(&unit.scope)?
                .iter()
                .fold(ValuesPath::default(), |path, step| path.join(step.clone()));
            let defaults = self.chart.yaml(&format!("{}values.yaml", unit.folder)).ok()?;
            Some(within.get(&defaults).as_object()?.keys().cloned().collect::<Vec<_>>())
        });
        keys.flatten().collect()
    }

    /// What the templates say flows into the spec, and into the name.
    fn reads(&self, case: &Case, item: &Item) -> (Reads, Reads) {
        let Some((outline, index)) =
            self.evidence.locator.line(&case.rendering, &item.name_position())
        else {
            return Default::default();
        };
        let (name, lines) = (&outline.lines[index], &outline.lines[outline.document(index)]);
        let spec = lines.iter().position(|line| {
            item.script().is_none() && line.indent == 0 && line.text.starts_with("spec:")
        });
        let around = name.reads();
        let of_line = |line: &Line| {
            line.reads().into_iter().filter(|read| !around.contains(read)).chain(line.written())
        };
        (lines[spec.unwrap_or(0)..].iter().flat_map(of_line).collect(), name.written())
    }

    fn vary(&mut self, index: usize, item: &Item, values: &Value) {
        let case = &self.evidence.cases[index];
        let ((reads, in_name), place) = (self.reads(case, item), self.place(case, item));
        let spec = item.object.shaping_spec().to_string();
        let shows = |leaf: &ValuesPath| match leaf.get(values) {
            Value::String(text) => text.len() > 2 && spec.contains(text.as_str()),
            Value::Number(number) => spec.contains(&number.to_string()),
            _ => false,
        };
        let mut leaves = BTreeMap::new();
        for (pattern, depth) in &reads {
            for path in pattern.expand(values) {
                let found = if *depth == Depth::Contents || children(path.get(values)).is_empty() {
                    path.leaves(values)
                } else {
                    Vec::new()
                };
                for leaf in found {
                    let tail =
                        leaf.steps().get(pattern.steps().len()..).unwrap_or_default().to_vec();
                    leaves.entry(leaf).or_insert((pattern.clone(), tail));
                }
            }
        }
        // The templates do not tell what comes by `tpl` or a script's environment; the spec does.
        for leaf in ValuesPath::default()
            .leaves(values)
            .into_iter()
            .filter(|leaf| leaf.get(values).is_string() && shows(leaf))
        {
            leaves.entry(leaf.clone()).or_insert((leaf, Vec::new()));
        }
        let mut leaves: Vec<_> = leaves.into_iter().collect();
        leaves.sort_by_cached_key(|(leaf, _)| (!shows(leaf), leaf.get(values).is_null()));
        let mut turns = BTreeMap::new();
        for (leaf, (pattern, tail)) in leaves {
            let Some(value) = self.others.at(&leaf, values, &reads) else { continue };
            let is_named = in_name.iter().any(|(read, depth)| {
                read.covers(&leaf)
                    && (*depth == Depth::Contents || read.steps().len() == leaf.steps().len())
            });
            let rank = match self.seen.insert((place, pattern, tail)) {
                // Any one value shows a hash that is cut off, and the name's length differs by pool.
                _ if turns.is_empty() => Rank::Suspect,
                false => Rank::Repeat,
                true if is_named => Rank::Plain,
                true => Rank::Suspect,
            };
            let turn = *turns.entry(rank).and_modify(|turn| *turn += 1).or_insert(0);
            let files = vec![leaf.overlay(values, value.clone())];
            self.probes.push((
                rank,
                turn,
                Probe { case: index, change: Change::Value(Override { path: leaf, value, files }) },
            ));
        }
    }
}
