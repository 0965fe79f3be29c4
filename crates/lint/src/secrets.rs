//! Keeps secret values out of findings.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::values::{Step, ValuesPath, children};

const HIDDEN: &str = "<hidden>";
const HIDDEN_NEW: &str = "<hidden, changed>";
/// Shorter texts turn up everywhere by chance. They are still hidden by the key they stand under.
const MIN_LENGTH: usize = 5;
const WORDS: [&str; 8] =
    ["password", "passwd", "passphrase", "secret", "token", "credential", "private", "psk"];

/// The contents of Secrets, and the values whose keys say that they are secret.
#[derive(Default)]
pub struct Secrets {
    texts: BTreeSet<String>,
    /// Of files and values. They stay readable, whatever a secret has in common with them.
    paths: BTreeSet<String>,
}

/// `adminPassword` and `apiKey`, but not `secretName`, `sshKey` or a taint's `key`.
fn is_secret_key(key: &str) -> bool {
    let key = key.to_lowercase();
    let is_key =
        key.ends_with("key") && key != "key" && !key.contains("ssh") && !key.contains("public");
    !is_about_secret(&key) && (is_key || WORDS.iter().any(|word| key.contains(word)))
}

/// It says where a secret is, or only sounds like one.
fn is_about_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    let ends =
        ["name", "namespace", "kind", "type", "ref", "path", "file", "network", "ip", "subnet"];
    key.starts_with("existing") || ends.iter().any(|end| key.ends_with(end))
}

pub fn is_secret_path(path: &ValuesPath) -> bool {
    path.steps().iter().any(|step| matches!(step, Step::Key(key) if is_secret_key(key)))
}

impl Secrets {
    fn add(&mut self, text: &str) {
        let text = text.trim().trim_matches(['"', '\'', ',']);
        if text.len() >= MIN_LENGTH
            && !matches!(
                text,
                "false" | "default" | "required" | "optional" | "enabled" | "disabled"
            )
            && !WORDS.contains(&text)
        {
            self.texts.insert(text.to_owned());
        }
    }

    pub fn add_content(&mut self, content: &str) {
        self.add(content);
        if content.len() >= MIN_LENGTH {
            self.add(&BASE64_STANDARD.encode(content));
        }
        for line in content.lines() {
            match line.split_once([':', '=']) {
                Some((key, value)) if is_secret_key(key.trim_matches([' ', '"'])) => {
                    self.add(value)
                }
                None if line.len() >= 32 && !line.trim().contains(' ') => self.add(line),
                _ => {}
            }
        }
    }

    pub fn add_values(&mut self, values: &Value) {
        self.walk(values, false);
    }

    fn walk(&mut self, value: &Value, is_secret: bool) {
        match value {
            Value::String(text) if is_secret || text.contains("PRIVATE KEY") => {
                self.add_content(text)
            }
            Value::Number(number) if is_secret => self.add(&number.to_string()),
            _ => {
                for (step, inner) in children(value) {
                    let is_secret = match &step {
                        Step::Key(key) => {
                            is_secret_key(key)
                                || (is_secret && !is_about_secret(key))
                                || (&**key == "auth" && inner.is_string())
                        }
                        _ => is_secret,
                    };
                    self.walk(inner, is_secret);
                }
            }
        }
    }

    /// From `a=1,b.password=2`.
    pub fn add_assignments(&mut self, text: &str) {
        for (key, value) in text.split(',').filter_map(|pair| pair.split_once('=')) {
            if key.split('.').any(is_secret_key) {
                self.add_content(value);
            }
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.texts.extend(other.texts.iter().cloned());
    }

    /// A Secret may also hold public things, such as the cluster's name.
    pub fn except(&mut self, public: &str) {
        self.texts.retain(|secret| !public.contains(secret.as_str()));
    }

    pub fn add_path(&mut self, path: impl Into<String>) {
        self.paths.insert(path.into());
    }

    pub fn scrub(&self, text: &str) -> String {
        let spans = |part: &String| -> Vec<_> {
            text.match_indices(part.as_str()).map(|(at, found)| at..at + found.len()).collect()
        };
        let mut hidden: Vec<_> = self.texts.iter().flat_map(spans).collect();
        if !hidden.is_empty() {
            let in_expression = text.match_indices(".Values.").map(|(at, _)| {
                let is_end = |c: char| !c.is_alphanumeric() && !"._".contains(c);
                at..text[at..].find(is_end).map_or(text.len(), |length| at + length)
            });
            let paths: Vec<_> = self.paths.iter().flat_map(spans).chain(in_expression).collect();
            hidden.retain(|span| {
                !paths.iter().any(|path| path.start <= span.start && span.end <= path.end)
            });
        }
        hidden.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
        let (mut shown, mut at) = (String::new(), 0);
        for span in hidden {
            if let Some(before) = text.get(at..span.start) {
                shown.extend([before, HIDDEN]);
            }
            at = at.max(span.end);
        }
        shown + &text[at..]
    }

    /// Also hides what a line of YAML or shell assigns to a secret's key, unless it is a variable.
    pub fn scrub_line(&self, line: &str) -> String {
        let mut is_next = false;
        let words = line.split_inclusive([' ', '=']).map(|word| {
            let bare = word.trim_end_matches([' ', '=']);
            let is_hidden =
                is_next && !bare.is_empty() && !bare.contains(['$', '{', '|', '<', '>']);
            is_next = (is_next && bare.is_empty())
                || ((word.ends_with('=') || bare.ends_with(':') || bare.starts_with("--"))
                    && is_secret_key(bare.trim_matches([':', '"', '\''])));
            if is_hidden { word.replacen(bare, HIDDEN, 1) } else { word.to_owned() }
        });
        self.scrub(&words.collect::<String>())
    }

    fn touches(&self, text: &str) -> bool {
        let is_part = |secret: &String| text.len() >= 2 * MIN_LENGTH && secret.contains(text);
        text.contains("PRIVATE KEY")
            || self.scrub_line(text) != text
            || self.texts.iter().any(is_part)
    }

    /// Only the fields and lines in which two specs differ, so that nothing beside them can leak.
    pub fn differences(&self, old: &Value, new: &Value, is_secret: bool) -> (Value, Value) {
        match (old, new) {
            (Value::Object(_), Value::Object(_) | Value::Null)
            | (Value::Null, Value::Object(_)) => {
                let keys: BTreeSet<_> = [old, new]
                    .into_iter()
                    .filter_map(Value::as_object)
                    .flat_map(Map::keys)
                    .collect();
                let mut sides = (Map::new(), Map::new());
                for key in keys.into_iter().filter(|key| old[key] != new[key]) {
                    let (a, b) =
                        self.differences(&old[key], &new[key], is_secret || is_secret_key(key));
                    sides.0.extend((!old[key].is_null()).then(|| (key.clone(), a)));
                    sides.1.extend((!new[key].is_null()).then(|| (key.clone(), b)));
                }
                (sides.0.into(), sides.1.into())
            }
            (Value::Array(_), Value::Array(_) | Value::Null) | (Value::Null, Value::Array(_)) => {
                let length = [old, new]
                    .into_iter()
                    .filter_map(Value::as_array)
                    .map(Vec::len)
                    .max()
                    .unwrap_or(0);
                let mut sides = (Vec::new(), Vec::new());
                for index in (0..length).filter(|index| old[index] != new[index]) {
                    let is_named_secret = [old, new]
                        .iter()
                        .any(|list| list[index]["name"].as_str().is_some_and(is_secret_key));
                    let (a, b) =
                        self.differences(&old[index], &new[index], is_secret || is_named_secret);
                    sides.0.extend((!old[index].is_null()).then_some(a));
                    sides.1.extend((!new[index].is_null()).then_some(b));
                }
                (sides.0.into(), sides.1.into())
            }
            _ => {
                let (a, b) = (own_lines(old, new), own_lines(new, old));
                let touches = |side: &Value| {
                    side.as_str().map_or_else(
                        || self.touches(&side.to_string()),
                        |text| text.lines().any(|line| self.touches(line)),
                    )
                };
                let is_key = [old, new]
                    .iter()
                    .any(|side| side.as_str().is_some_and(|text| text.contains("PRIVATE KEY")));
                if is_secret || is_key || touches(&a) || touches(&b) {
                    (HIDDEN.into(), HIDDEN_NEW.into())
                } else {
                    (a, b)
                }
            }
        }
    }
}

/// Of a text of several lines, those that the other lacks.
fn own_lines(value: &Value, other: &Value) -> Value {
    let (Some(text), Some(other)) = (value.as_str(), other.as_str()) else { return value.clone() };
    if !text.contains('\n') && !other.contains('\n') {
        return value.clone();
    }
    let theirs: BTreeSet<_> = other.lines().collect();
    text.lines()
        .filter(|line| !theirs.contains(line))
        .flat_map(|line| [line, "\n"])
        .collect::<String>()
        .into()
}
