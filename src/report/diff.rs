//! Unified diffs of values, as YAML.

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde_json::Value;
use similar::TextDiff;

use crate::manifest::yaml;

/// The hunks that lead from `old` to `new`; empty if they are equal.
pub fn between(old: &Value, new: &Value) -> Result<String> {
    let (old, new) = (yaml::display(old)?, yaml::display(new)?);
    Ok(TextDiff::from_lines(&old, &new).unified_diff().context_radius(3).to_string())
}

/// `diff` with each line indented and coloured.
pub fn coloured(diff: &str, indent: &str) -> String {
    let paint = |line: &str| {
        let style = match line.as_bytes().first() {
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        format!("{indent}{style}{line}{style:#}\n")
    };
    diff.lines().map(paint).collect()
}
