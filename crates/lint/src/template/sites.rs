//! The calls whose results differ between a laptop and an upgrade, and edits that stand in for that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use serde_json::{Value, json};

use super::output::Guard;
use super::syntax;
use super::value::FromLookup;
use crate::chart::{Chart, FileId, Place};
use crate::values::{Step, ValuesPath};

/// What a made-up answer of `lookup` has in each field. Charts often decode it, so it is base64.
pub const LOOKED_UP: &str = "bG9va3Vw";
/// Changes every field of a date.
const LATER: &str = "9625h1m1s";

pub struct Edit {
    pub file: FileId,
    pub range: Range<usize>,
    pub text: String,
}

#[derive(Default)]
pub struct Sites {
    pub has_lookup: bool,
    pub(super) clocks: BTreeSet<Place>,
    pub(super) revisions: BTreeSet<Place>,
    stops: BTreeMap<Place, Stop>,
    /// The fields that are read from each lookup.
    fields: BTreeMap<Place, BTreeSet<ValuesPath>>,
    /// The lookups that the chart cannot do without.
    needed: BTreeSet<Place>,
}

/// A `fail` or `required` that an empty lookup can set off.
struct Stop {
    /// Where `required` has its message.
    message: Option<usize>,
    /// It can fire while every lookup is empty.
    fires_offline: bool,
    /// It is a `required` of the lookup's own result.
    checks_result: bool,
}

impl Sites {
    pub(super) fn note_stop(
        &mut self,
        place: Place,
        message: Option<usize>,
        guards: &[Rc<Guard>],
        checked: Option<&FromLookup>,
    ) {
        let leading = guards.iter().filter(|guard| guard.is_taken_offline() == Some(true));
        let lookups: Vec<_> =
            leading.filter_map(|guard| guard.subject.lookup.as_ref()).chain(checked).collect();
        if lookups.is_empty() {
            return;
        }
        self.needed.extend(lookups.iter().flat_map(|lookup| &lookup.calls));
        let stop = Stop { message, fires_offline: false, checks_result: checked.is_some() };
        self.stops.entry(place).or_insert(stop).fires_offline |=
            guards.iter().all(|guard| guard.is_taken_offline() != Some(false));
    }

    pub(super) fn note_field(&mut self, call: Place, path: &ValuesPath, is_tested: bool) {
        self.fields.entry(call).or_default().insert(path.clone());
        if !is_tested && matches!(path.steps(), [Step::Key(_), Step::Key(_), ..]) {
            self.needed.insert(call);
        }
    }

    /// Disarms what stops a render only because the lookups are empty.
    pub fn disarm(&self, chart: &Chart) -> Vec<Edit> {
        let stops = self.stops.iter().filter(|(_, stop)| stop.fires_offline);
        stops.flat_map(|(place, stop)| disarm(chart, *place, stop)).collect()
    }

    /// Makes the lookups that the chart depends on find something, with the fields that it reads.
    pub fn answer(&self, chart: &Chart) -> Vec<Edit> {
        let answers = self.needed.iter().map(|call| {
            let mut found = json!({"kind": LOOKED_UP});
            self.fields
                .get(call)
                .into_iter()
                .flatten()
                .for_each(|path| grow(&mut found, path.steps()));
            let literal = Value::from(found.to_string());
            replace(chart, *call, |_| format!("coalesce (fromJson {literal})"))
        });
        let stops = self.stops.iter().filter(|(_, stop)| !stop.checks_result);
        answers.chain(stops.flat_map(|(place, stop)| disarm(chart, *place, stop))).collect()
    }

    pub fn later(&self, chart: &Chart) -> Vec<Edit> {
        let shift = |_: &str| format!("(dateModify \"{LATER}\" now)");
        self.clocks.iter().map(|place| replace(chart, *place, shift)).collect()
    }

    pub fn next_revision(&self, chart: &Chart) -> Vec<Edit> {
        self.revisions
            .iter()
            .map(|place| replace(chart, *place, |old| format!("(add1 {old})")))
            .collect()
    }
}

fn disarm(chart: &Chart, place: Place, stop: &Stop) -> Vec<Edit> {
    match stop.message {
        None => vec![replace(chart, place, |_| "and \"\"".to_owned())],
        Some(offset) => vec![
            replace(chart, place, |_| "default".to_owned()),
            replace(chart, Place { offset, ..place }, |_| format!("\"{LOOKED_UP}\"")),
        ],
    }
}

/// Lines stay where they were, so that Helm's errors still point into the user's file.
fn replace(chart: &Chart, place: Place, new: impl Fn(&str) -> String) -> Edit {
    let source = chart.file(place.file).text();
    let range = syntax::operand(source, place.offset);
    let old = source.get(range.clone()).unwrap_or_default();
    Edit { file: place.file, text: new(old) + &"\n".repeat(old.matches('\n').count()), range }
}

fn grow(value: &mut Value, steps: &[Step]) {
    match steps.split_first() {
        None if value.is_null() => *value = LOOKED_UP.into(),
        None => {}
        Some((Step::Key(key), rest)) => {
            if !value.is_object() {
                *value = json!({});
            }
            grow(&mut value[&**key], rest);
        }
        Some((Step::Index(_), rest)) => {
            if value.get(0).is_none() {
                *value = json!([null]);
            }
            grow(&mut value[0], rest);
        }
        Some((Step::Each, _)) if value.is_object() || value.is_array() => {}
        Some((Step::Each, _)) => *value = json!({}),
    }
}
