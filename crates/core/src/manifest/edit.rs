//! Replaces strings in a stream and leaves every other byte as it was.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::Result;
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::{Document, Entry, Source, yaml};
use crate::problem::Problem;

/// A new value for the string at a JSON pointer.
#[derive(Clone, Debug)]
pub struct Edit {
    pointer: String,
    text: String,
}

impl Edit {
    pub fn new(pointer: &str, text: &str) -> Self {
        Self { pointer: pointer.to_owned(), text: text.to_owned() }
    }

    pub fn apply(&self, value: &mut Value) {
        if let Some(slot) = value.pointer_mut(&self.pointer) {
            *slot = self.text.as_str().into();
        }
    }
}

/// `source` with the edits made in its entries.
pub fn apply<'a>(
    source: &Source,
    edits: impl Iterator<Item = (&'a Entry, Vec<Edit>)>,
) -> Result<Source> {
    let mut by_document = BTreeMap::new();
    for (entry, edits) in edits.filter(|(_, edits)| !edits.is_empty()) {
        let document = &entry.document;
        let base = entry.pointer.as_ref().ok_or_else(|| cannot_edit(document))?;
        let (_, all) = by_document.entry(document.range().start).or_insert((document, Vec::new()));
        all.extend(edits.iter().map(|e| Edit::new(&format!("{base}{}", e.pointer), &e.text)));
    }
    let mut changes = Vec::new();
    for (document, edits) in by_document.into_values() {
        let mut expected = document.values()?.pop().unwrap_or_default();
        edits.iter().for_each(|edit| edit.apply(&mut expected));
        // Anchors and merge keys can tie places together, so the result is read back to be sure.
        let edited = edit_text(document.text(), &edits)
            .filter(|text| yaml::parse::<Value>(text).is_ok_and(|value| value == expected))
            .ok_or_else(|| cannot_edit(document))?;
        changes.push((document.range(), edited));
    }
    Ok(Source::new(source.name(), splice(source.text(), changes)))
}

/// `text` with each range replaced. The ranges are in order and apart.
pub fn splice(text: &str, changes: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let (mut spliced, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in changes {
        spliced.push_str(&text[done..range.start]);
        spliced.push_str(&replacement);
        done = range.end;
    }
    spliced + &text[done..]
}

fn cannot_edit(document: &Document) -> Problem {
    let help = "write each name and reference as a string of its own, one object a document";
    document.problem(1, "a name here cannot be changed without changing something else", help)
}

enum Open {
    Sequence {
        index: usize,
    },
    /// `key` is `None` until the next key has been read.
    Mapping {
        key: Option<String>,
    },
}

fn edit_text(text: &str, edits: &[Edit]) -> Option<String> {
    let mut open: Vec<Open> = Vec::new();
    let mut changes = Vec::new();
    let mut changed_anchors = HashMap::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        let pointer: Option<String> = open.iter().map(segment).collect();
        let new = edits.iter().find(|edit| Some(&edit.pointer) == pointer.as_ref());
        let mut key = String::new();
        match event {
            Event::SequenceStart { .. } => {
                open.push(Open::Sequence { index: 0 });
                continue;
            }
            Event::MappingStart { .. } => {
                open.push(Open::Mapping { key: None });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => drop(open.pop()),
            Event::Scalar { value, style, anchor_id, .. } => {
                if let Some(new) = new {
                    let range = span.byte_range()?;
                    let written = text.get(range.clone())?;
                    let replacement = match style {
                        ScalarStyle::Plain { .. } => plain_or_quoted(&new.text),
                        _ if written.contains(&*value) => written.replacen(&*value, &new.text, 1),
                        _ => quoted(&new.text),
                    };
                    changes.push((range, replacement));
                    changed_anchors.insert(anchor_id, (value.to_string(), &new.text));
                }
                key = value.into_owned();
            }
            Event::Alias { anchor_id, .. } => {
                let wanted = match (new, changed_anchors.get(&anchor_id)) {
                    (Some(new), Some((_, now))) if new.text == **now => None,
                    (Some(new), _) => Some(&new.text),
                    (None, anchor) => anchor.map(|(before, _)| before),
                };
                if let Some(wanted) = wanted {
                    changes.push((span.byte_range()?, quoted(wanted)));
                }
            }
            _ => continue,
        }
        match open.last_mut() {
            Some(Open::Sequence { index }) => *index += 1,
            Some(Open::Mapping { key: slot }) => *slot = slot.is_none().then_some(key),
            None => {}
        }
    }
    Some(splice(text, changes))
}

fn segment(open: &Open) -> Option<String> {
    match open {
        Open::Sequence { index } => Some(format!("/{index}")),
        Open::Mapping { key } => Some(format!("/{}", super::pointer_segment(key.as_ref()?))),
    }
}

fn plain_or_quoted(text: &str) -> String {
    let is_plain = yaml::parse::<Value>(text).is_ok_and(|value| value == text);
    if is_plain { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
