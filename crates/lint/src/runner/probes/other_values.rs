//! Makes up a value that differs from the given one, and that the chart is likely to accept.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::chart::Chart;
use crate::template::Reads;
use crate::values::{Step, ValuesPath};

/// For a value that is not set. It passes for a word, a number and a true condition.
const INVENTED: &str = "7357";

pub struct OtherValues<'a> {
    chart: &'a Chart,
    /// By folder.
    schemas: BTreeMap<&'a str, Value>,
}

impl<'a> OtherValues<'a> {
    pub fn new(chart: &'a Chart) -> Self {
        Self { chart, schemas: BTreeMap::new() }
    }

    /// `None` where no other value makes sense.
    pub fn at(&mut self, leaf: &ValuesPath, values: &Value, reads: &Reads) -> Option<Value> {
        let old = leaf.get(values);
        if let Some(allowed) = self.allowed(leaf) {
            return allowed
                .into_iter()
                .find(|other| other != old && !other.is_null() && *other != "");
        }
        let below: Vec<_> = reads
            .iter()
            .filter_map(|(read, _)| read.after(leaf))
            .filter(|rest| !rest.is_empty())
            .collect();
        Some(match old {
            _ if leaf.is_root() => return None,
            Value::Bool(truth) => json!(!truth),
            Value::Number(number) => number.as_i64().map_or_else(
                || json!(number.as_f64().unwrap_or_default() + 1.0),
                |number| json!(number.wrapping_add(1)),
            ),
            Value::String(text) => next_text(text).into(),
            // Its fields are probed one by one.
            _ if below.iter().any(|rest| matches!(rest, [Step::Key(_), ..])) => return None,
            Value::Object(_) => {
                json!({"holdfast": invent(&below.iter().map(|rest| &rest[1..]).collect::<Vec<_>>())})
            }
            Value::Array(_) if below.is_empty() => json!([INVENTED]),
            _ => invent(&below),
        })
    }

    /// The values that the schema lists for this one.
    fn allowed(&mut self, leaf: &ValuesPath) -> Option<Vec<Value>> {
        let chart = self.chart;
        chart.units.iter().find_map(|unit| {
            let steps = leaf.after(&unit.scope)?;
            let file = chart.file(chart.find(&format!("{}values.schema.json", unit.folder))?);
            let root = &*self
                .schemas
                .entry(&unit.folder)
                .or_insert_with(|| serde_json::from_slice(file.bytes()).unwrap_or_default());
            let schema = steps.iter().fold(root, |schema, step| {
                let inner = match step {
                    Step::Key(key) => schema["properties"]
                        .get(&**key)
                        .or_else(|| schema["patternProperties"].as_object()?.values().next())
                        .unwrap_or(&schema["additionalProperties"]),
                    _ => &schema["items"],
                };
                inner["$ref"]
                    .as_str()
                    .and_then(|target| root.pointer(target.strip_prefix('#')?))
                    .unwrap_or(inner)
            });
            schema["enum"].as_array().cloned().or_else(|| Some(vec![schema.get("const")?.clone()]))
        })
    }
}

/// A value that has everything that is read from it.
fn invent(paths: &[&[Step]]) -> Value {
    let mut below: BTreeMap<&Step, Vec<&[Step]>> = BTreeMap::new();
    paths
        .iter()
        .filter_map(|path| path.split_first())
        .for_each(|(step, rest)| below.entry(step).or_default().push(rest));
    let fields = below.iter().filter_map(|(step, rest)| match step {
        Step::Key(key) => Some((key.to_string(), invent(rest))),
        _ => None,
    });
    let fields: serde_json::Map<_, _> = fields.collect();
    match below.values().next() {
        None => INVENTED.into(),
        Some(rest) if fields.is_empty() => json!([invent(rest)]),
        Some(_) => fields.into(),
    }
}

/// Another text of the same form, so that a size stays a size and a version a version.
pub fn next_text(text: &str) -> String {
    let Some(last) = text.rfind(|c: char| c.is_ascii_digit()) else {
        let body = text.trim_end();
        return if body.is_empty() {
            INVENTED.to_owned()
        } else {
            format!("{body}x{}", &text[body.len()..])
        };
    };
    let digit = match text.as_bytes()[last] {
        b'9' => '8',
        digit => char::from(digit + 1),
    };
    format!("{}{digit}{}", &text[..last], &text[last + 1..])
}
