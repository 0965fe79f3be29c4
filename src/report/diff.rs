//! Unified diffs in colour.

use anstyle::{AnsiColor, Style};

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
