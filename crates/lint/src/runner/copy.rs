//! Temporary copies of a chart, each changed in one way. The user's chart is never touched.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::chart::{Chart, FileId};
use crate::template::{Edit, Sites};

/// Makes Helm print the values that it worked out.
const VALUES_TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: values\ndata:\n  values: {{ toJson .Values | b64enc }}\n";

/// How far a render goes to get past lookups that find nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lookups {
    #[default]
    Empty,
    /// What stops the render for that reason is taken out.
    Disarmed,
    Answered,
}

/// What differs between two upgrades with the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Drift {
    /// Nothing but chance.
    Chance,
    Time,
    Revision,
    ChartVersion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Variant {
    #[default]
    Original,
    /// A changed value is made up, and need not fit a pattern in the schema.
    WithoutSchema,
    Drifted(Drift),
    ValuesOnly,
}

pub struct Edits {
    disarm: Vec<Edit>,
    answer: Vec<Edit>,
    later: Vec<Edit>,
    next_revision: Vec<Edit>,
}

impl Edits {
    pub fn new(chart: &Chart, sites: &Sites) -> Self {
        Self {
            disarm: sites.disarm(chart),
            answer: sites.answer(chart),
            later: sites.later(chart),
            next_revision: sites.next_revision(chart),
        }
    }

    pub fn for_lookups(&self, lookups: Lookups) -> &[Edit] {
        match lookups {
            Lookups::Empty => &[],
            Lookups::Disarmed => &self.disarm,
            Lookups::Answered => &self.answer,
        }
    }

    pub fn for_variant(&self, variant: Variant) -> &[Edit] {
        match variant {
            Variant::Drifted(Drift::Time) => &self.later,
            Variant::Drifted(Drift::Revision) => &self.next_revision,
            _ => &[],
        }
    }
}

/// Whether the variant is any different from the chart as it stands.
pub fn is_needed(chart: &Chart, variant: Variant) -> bool {
    match variant {
        Variant::Original | Variant::Drifted(Drift::Chance) => false,
        Variant::WithoutSchema => chart
            .units
            .iter()
            .any(|unit| chart.find(&format!("{}values.schema.json", unit.folder)).is_some()),
        _ => true,
    }
}

pub fn write<'a>(
    chart: &Chart,
    variant: Variant,
    edits: impl Iterator<Item = &'a Edit>,
    folder: &Path,
) -> Result<()> {
    let mut by_file: BTreeMap<FileId, Vec<&Edit>> = BTreeMap::new();
    edits.for_each(|edit| by_file.entry(edit.file).or_default().push(edit));
    let mut last_folder = None;
    let mut put = |path: &str, bytes: &[u8]| {
        // Helm would take a folder named like an archive for one.
        let path = folder.join(path.replace(".tgz/", "-tgz/"));
        let parent = path.parent().map(Path::to_owned);
        if parent != last_folder {
            parent.iter().try_for_each(fs::create_dir_all)?;
            last_folder = parent;
        }
        fs::write(path, bytes)
    };
    for id in chart.under("") {
        let file = chart.file(id);
        let own_name = chart
            .units
            .iter()
            .rev()
            .find_map(|unit| file.path.strip_prefix(&unit.folder))
            .unwrap_or_default();
        match (own_name, variant) {
            (".helmignore", _)
            | (
                "values.schema.json",
                Variant::WithoutSchema | Variant::ValuesOnly | Variant::Drifted(_),
            ) => {}
            ("Chart.yaml" | "requirements.yaml", Variant::Drifted(Drift::ChartVersion)) => {
                put(&file.path, next_version(chart.yaml(&file.path)?).to_string().as_bytes())?;
            }
            ("Chart.yaml" | "requirements.yaml" | "values.yaml", _) => {
                put(&file.path, file.bytes())?
            }
            (_, Variant::ValuesOnly) => {}
            _ => match by_file.get_mut(&id) {
                Some(edits) => put(&file.path, edited(file.text(), edits).as_bytes())?,
                None => put(&file.path, file.bytes())?,
            },
        }
    }
    if variant == Variant::ValuesOnly {
        put("templates/values.yaml", VALUES_TEMPLATE.as_bytes())?;
    }
    Ok(())
}

fn edited(text: &str, edits: &mut [&Edit]) -> String {
    edits.sort_by_key(|edit| edit.range.start);
    let (mut new, mut at) = (String::new(), 0);
    for edit in edits {
        // An edit inside another's range has been replaced along with it.
        if let Some(before) = text.get(at..edit.range.start) {
            new.extend([before, &edit.text]);
            at = edit.range.end;
        }
    }
    new + text.get(at..).unwrap_or_default()
}

/// Subcharts get a new version too, so the constraints on them are opened.
fn next_version(mut metadata: Value) -> Value {
    if let Some(version) = metadata.get_mut("version") {
        let old = version.as_str().map_or_else(|| version.to_string(), str::to_owned);
        let (core, rest) = old.split_at(old.find(['-', '+']).unwrap_or(old.len()));
        let bumped: Vec<_> = core.split('.').map(crate::runner::probes::next_text).collect();
        *version = format!("{}{rest}", bumped.join(".")).into();
    }
    for dependency in
        metadata.get_mut("dependencies").and_then(Value::as_array_mut).into_iter().flatten()
    {
        dependency.get_mut("version").into_iter().for_each(|version| *version = ">=0.0.0-0".into());
    }
    metadata
}
