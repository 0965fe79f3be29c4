//! Reference paths from the config, for holders that name an object without giving its kind.

use serde::Deserialize;
use serde_json::Value;

use super::KindPattern;
use crate::manifest::pointer_segment;

/// In objects of kind `holder`, the value at `path` names an object of `kind`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathRule {
    pub holder: KindPattern,
    pub path: SpecPath,
    pub kind: KindPattern,
}

/// The keys under `spec`. Lists on the way are searched, whether or not `[]` marks them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct SpecPath(Vec<String>);

impl TryFrom<String> for SpecPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let keys = text.strip_prefix("spec.").unwrap_or_default().split('.');
        let keys: Vec<_> = keys.map(|key| key.trim_end_matches("[]").to_owned()).collect();
        if keys.iter().any(|key| key.is_empty() || key.contains(['[', ']', '*', ' '])) {
            return Err(format!("{text:?} is not a path; write it like spec.disks[].image.name"));
        }
        Ok(Self(keys))
    }
}

impl SpecPath {
    /// The values at this path, each with its JSON pointer.
    pub(super) fn find<'a>(&self, spec: &'a Value) -> Vec<(String, &'a Value)> {
        self.0.iter().fold(vec![("/spec".to_owned(), spec)], |level, key| {
            let open = |(pointer, value): (String, &'a Value)| {
                let pointer = format!("{pointer}/{}", pointer_segment(key));
                match value.get(key) {
                    Some(Value::Array(items)) => {
                        let items = items.iter().enumerate();
                        items.map(|(index, item)| (format!("{pointer}/{index}"), item)).collect()
                    }
                    Some(value) => vec![(pointer, value)],
                    None => Vec::new(),
                }
            };
            level.into_iter().flat_map(open).collect()
        })
    }
}
