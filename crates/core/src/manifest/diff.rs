//! Unified diffs of values, as YAML.

use anyhow::Result;
use serde_json::Value;
use similar::TextDiff;

use super::yaml;

/// The hunks that lead from `old` to `new`; empty if they are equal.
pub fn between(old: &Value, new: &Value) -> Result<String> {
    let (old, new) = (yaml::display(old)?, yaml::display(new)?);
    Ok(TextDiff::from_lines(&old, &new).unified_diff().context_radius(3).to_string())
}
