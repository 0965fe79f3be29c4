//! Finds objects in the text of a chart's templates, and edits their lines.

use std::collections::BTreeMap;

/// Texts, by their paths within a chart.
pub type Files = BTreeMap<String, String>;

/// An object as a template writes it. The numbers are indexes of the file's lines.
#[derive(Clone)]
pub struct Site {
    pub path: String,
    pub lines: Vec<String>,
    pub start: usize,
    pub kind: usize,
    pub name: usize,
    pub spec: usize,
    /// Past the last line of the spec.
    pub end: usize,
}

pub fn templates(files: &Files) -> Vec<Site> {
    sites(files, &["MachineTemplate", "ConfigTemplate"])
}

pub fn pools(files: &Files) -> Vec<Site> {
    sites(files, &[" MachineDeployment", " MachinePool"])
}

fn sites(files: &Files, kind_endings: &[&str]) -> Vec<Site> {
    let is_wanted = |line: &str| {
        line.starts_with("kind:") && kind_endings.iter().any(|end| line.trim_end().ends_with(end))
    };
    let mut sites = Vec::new();
    for (path, text) in files {
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        let kinds = (0..lines.len()).filter(|at| is_wanted(&lines[*at]));
        sites.extend(kinds.filter_map(|kind| Site::at(path, &lines, kind)));
    }
    sites
}

impl Site {
    fn at(path: &str, lines: &[String], kind: usize) -> Option<Self> {
        let next = |start: &str| (kind..lines.len()).find(|at| lines[*at].starts_with(start));
        let (name, spec) = next("  name:").zip(next("spec:")).filter(|(name, spec)| name < spec)?;
        let start = kind.checked_sub(1).filter(|at| lines[*at].starts_with("apiVersion:"));
        let (start, end) = (start.unwrap_or(kind), spec + 1 + length_of_body(&lines[spec + 1..]));
        Some(Self { path: path.to_owned(), lines: lines.to_vec(), start, kind, name, spec, end })
    }

    /// Without quotes, so that more can be put around it.
    pub fn name_text(&self) -> String {
        bare_value(&self.lines[self.name])
    }

    pub fn rename(&mut self, name: &str) {
        self.lines[self.name] = format!("  name: {name}");
    }

    /// No index changes, here or in `prepend`.
    pub fn append(&mut self, line: usize, text: &str) {
        self.lines[line] += &format!("\n{text}");
    }

    pub fn prepend(&mut self, line: usize, text: &str) {
        self.lines[line].insert_str(0, &format!("{text}\n"));
    }

    /// The line of its metadata that starts so.
    pub fn metadata(&self, start: &str) -> Option<usize> {
        (self.kind..self.spec).find(|at| self.lines[*at].starts_with(start))
    }

    pub fn file(&self) -> (String, String) {
        (self.path.clone(), self.lines.join("\n") + "\n")
    }

    /// A file for helpers beside its own, in the same chart or subchart.
    pub fn helpers(&self, text: String) -> (String, String) {
        (format!("{}templates/_planted.tpl", self.chart_folder()), text)
    }

    pub fn chart_folder(&self) -> &str {
        self.path.split("templates/").next().unwrap_or_default()
    }
}

pub fn bare_value(line: &str) -> String {
    let value = line.split_once(':').unwrap_or_default().1;
    value.trim().trim_matches(['"', '\'']).replace("| quote", "")
}

/// Up to the next key or document, or the end of a block that was open before.
fn length_of_body(lines: &[String]) -> usize {
    let (mut depth, mut length) = (0, 0);
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("---") || (depth == 0 && line.starts_with(char::is_alphabetic)) {
            break;
        }
        for action in line.split("{{").skip(1) {
            let word = action.trim_start_matches(['-', ' ']).split([' ', '}', '-', '(']).next();
            match word.unwrap_or_default() {
                "define" => return length,
                "end" | "else" if depth == 0 => return length,
                "if" | "range" | "with" => depth += 1,
                "end" => depth -= 1,
                _ => {}
            }
        }
        if depth == 0 {
            length = index + 1;
        }
    }
    length
}
