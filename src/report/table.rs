//! Columns that fit a width, and keep names whole for as long as they can.

use comfy_table::{ColumnConstraint, ContentArrangement, Width, presets};

const GAP: usize = 2;
const INDENT: &str = "    ";
/// With less room than this beside the columns, a row's sentence goes under it.
const SENTENCE_WIDTH: usize = 40;
const NARROWEST: usize = 40;

/// Each row ends with a sentence.
pub struct Table {
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// The columns that become headings where the others leave them no room.
    pub groups: Vec<usize>,
}

/// `COLUMNS`, or else the terminal's width. A pipe has none.
pub fn width() -> Option<usize> {
    let given = std::env::var("COLUMNS").ok().and_then(|text| text.parse::<u16>().ok());
    let width = given.filter(|width| *width > 0).or_else(|| comfy_table::Table::new().width());
    width.filter(|width| *width > 0).map(|width| usize::from(width).max(NARROWEST))
}

impl Table {
    /// With no `width`, a row is one line.
    pub fn text(&self, width: Option<usize>) -> String {
        let header: Vec<_> = self.header.iter().map(|title| (*title).to_owned()).collect();
        let clean = |row: &Vec<String>| row.iter().map(|cell| one_line(cell)).collect::<Vec<_>>();
        let rows: Vec<_> = [header].into_iter().chain(self.rows.iter().map(clean)).collect();
        let longest =
            |column: usize| rows.iter().map(|row| length(&row[column])).max().unwrap_or(0);
        let mut widths: Vec<_> = (0..self.header.len()).map(longest).collect();
        let sentence = widths.pop().unwrap_or(0);
        let room = width.map_or(sentence, |width| width.saturating_sub(total(&widths) + GAP));
        match width.filter(|_| room < sentence.min(SENTENCE_WIDTH)) {
            Some(width) => self.stacked(&rows, &widths, width),
            None => {
                widths.push(room.min(sentence));
                rows.iter().map(|row| lines(row.iter(), &widths)).collect()
            }
        }
    }

    /// Each sentence under its row. The first row is the header.
    fn stacked(&self, rows: &[Vec<String>], widths: &[usize], width: usize) -> String {
        let groups = if total(widths) > width { self.groups.as_slice() } else { &[] };
        let columns: Vec<_> = (0..widths.len()).filter(|at| !groups.contains(at)).collect();
        let mut fitted: Vec<_> = columns.iter().map(|at| widths[*at]).collect();
        for _ in width..total(&fitted) {
            fitted.iter_mut().max().into_iter().for_each(|widest| *widest -= 1);
        }
        let (mut text, mut last_heading) = (String::new(), String::new());
        for (index, row) in rows.iter().enumerate() {
            let part = |at: &usize| format!("{} {}", self.header[*at].to_lowercase(), row[*at]);
            let heading = groups.iter().map(part).collect::<Vec<_>>().join(", ");
            if index > 0 && heading != last_heading {
                text += &format!("\n{}", lines([&format!("{heading}:")].into_iter(), &[width]));
                last_heading = heading;
            }
            text += &lines(columns.iter().map(|at| &row[*at]), &fitted);
            let sentence = row.last().filter(|sentence| !sentence.is_empty());
            if sentence.is_some() {
                let wrapped = lines(sentence.into_iter(), &[width - INDENT.len()]);
                text.extend(wrapped.lines().map(|line| format!("{INDENT}{line}\n")));
            }
        }
        text
    }
}

/// A line of prose, broken to fit.
pub fn paragraph(text: &str, width: Option<usize>) -> String {
    lines([&text.to_owned()].into_iter(), &[width.unwrap_or(length(text))])
}

fn lines<'a>(cells: impl Iterator<Item = &'a String>, widths: &[usize]) -> String {
    let mut table = comfy_table::Table::new();
    table.force_no_tty().load_style(presets::NOTHING);
    table.set_content_arrangement(ContentArrangement::Disabled);
    table.add_row(cells.zip(widths).map(|(cell, width)| by_phrase(cell, *width)));
    for (column, width) in table.column_iter_mut().zip(widths) {
        let padded = u16::try_from(width + GAP).unwrap_or(u16::MAX);
        column.set_padding((0, GAP as u16));
        column.set_constraint(ColumnConstraint::Absolute(Width::Fixed(padded)));
    }
    table.trim_fmt() + "\n"
}

/// Breaks after a comma or a semicolon, so that "MachineSet/x (3 replicas)" stays together.
fn by_phrase(text: &str, width: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for phrase in text.split_inclusive([',', ';']) {
        match lines.last_mut() {
            Some(line) if length(line) + length(phrase) <= width => *line += phrase,
            _ => lines.push(phrase.trim_start().to_owned()),
        }
    }
    lines.join("\n")
}

fn length(text: &str) -> usize {
    text.chars().count()
}

fn total(widths: &[usize]) -> usize {
    widths.iter().map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
}

pub fn one_line(text: &str) -> String {
    text.split(char::is_control).map(str::trim).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SET: &str = "MachineSet/kubernetes-prod-md0-x7k2p (3 replicas)";

    fn table(name: &str) -> Table {
        let sentence = format!("{SET}, 3 machines;\nterminating, finalizers: example.com/slow");
        let row = ["tenant-production", "KubevirtMachineTemplate", name, "held", &sentence];
        Table {
            header: vec!["NAMESPACE", "KIND", "NAME", "STATE", "HELD BY"],
            rows: vec![row.map(str::to_owned).to_vec(); 2],
            groups: vec![0],
        }
    }

    #[test]
    fn no_line_passes_any_width_and_nothing_is_cut() {
        for name in [20, 40, 63, 253].map(|length| "q".repeat(length)) {
            for width in (NARROWEST..200).step_by(5) {
                let text = table(&name).text(Some(width));
                assert!(text.lines().all(|line| length(line) <= width), "{width}\n{text}");
                assert_eq!(text.matches('q').count(), 2 * name.len(), "{width}\n{text}");
            }
        }
    }

    #[test]
    fn names_and_holders_stay_whole_at_80_columns() {
        let name = "kubernetes-production-gpu-large-413d6a";
        let text = table(name).text(Some(80));
        assert_eq!([name, SET].map(|part| text.matches(part).count()), [2, 2], "{text}");
        assert_eq!(text.matches("\nnamespace tenant-production:\n").count(), 1, "{text}");
    }

    #[test]
    fn a_pipe_gets_one_line_a_row() {
        assert_eq!(table(&"q".repeat(253)).text(None).lines().count(), 3);
    }
}
