//! Writes YAML that Helm reads back the same. A library quotes by its own idea of a number, and
//! writes block scalars, which Helm 4 changes as they pass.

use std::fmt::Write;

use serde_json::Value;

use super::scalar::Plain;

/// A longer key needs `?` before it.
const MAX_SIMPLE_KEY: usize = 1000;

pub fn document(value: &Value) -> String {
    let mut text = String::new();
    node(&mut text, value, 0);
    text + "\n"
}

/// Continues a line that has reached the column `indent`.
fn node(text: &mut String, value: &Value, indent: usize) {
    let new_line = |text: &mut String, indent| text.push_str(&format!("\n{:indent$}", ""));
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    new_line(text, indent);
                }
                text.push_str("- ");
                node(text, item, indent + 2);
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            for (index, (key, field)) in fields.iter().enumerate() {
                if index > 0 {
                    new_line(text, indent);
                }
                let key = string(key);
                if key.len() > MAX_SIMPLE_KEY {
                    text.push_str(&format!("? {key}"));
                    new_line(text, indent);
                } else {
                    text.push_str(&key);
                }
                text.push(':');
                let inner = if field.is_array() { indent } else { indent + 2 };
                match field {
                    Value::Array(items) if !items.is_empty() => new_line(text, inner),
                    Value::Object(fields) if !fields.is_empty() => new_line(text, inner),
                    _ => text.push(' '),
                }
                node(text, field, inner);
            }
        }
        Value::String(value) => text.push_str(&string(value)),
        other => text.push_str(&other.to_string()),
    }
}

/// Without quotes only where no reader takes it for anything but text.
pub fn string(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-./_".contains(&byte))
        && Plain::of(text) == Plain::Text;
    if is_plain { text.to_owned() } else { quoted(text) }
}

/// As in JSON, with escapes also for what YAML forbids or takes for a line break.
pub fn quoted(text: &str) -> String {
    let mut escaped = String::new();
    for c in Value::from(text).to_string().chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                let _ = write!(escaped, "\\u{:04x}", u32::from(c));
            }
            _ => escaped.push(c),
        }
    }
    escaped
}
