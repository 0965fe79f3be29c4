//! Every chart in `testdata/`, over its fixtures.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::harness::{Run, Sighting, helms, holdfast};

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
}

/// From `{{/* expect: SEVERITY RULE */}}` comments.
fn expected(chart: &Path) -> BTreeSet<Sighting> {
    let mut marks = BTreeSet::new();
    for path in files(chart) {
        let name = path.strip_prefix(chart).unwrap().display().to_string();
        for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            let words: Vec<_> =
                line.split("/* expect: ").skip(1).flat_map(|mark| mark.split(' ')).collect();
            if let [severity, rule, ..] = words.as_slice() {
                marks.insert((name.clone(), number, (*severity).to_owned(), (*rule).to_owned()));
            }
        }
    }
    marks
}

#[test]
fn every_chart_in_testdata_has_exactly_its_expected_findings() {
    let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
    let charts: Vec<_> = files(&testdata)
        .filter(|path| path.ends_with("Chart.yaml"))
        .map(|path| path.parent().unwrap().to_owned())
        .collect();
    let roots = charts.iter().filter(|chart| {
        !chart.ancestors().skip(1).any(|above| charts.iter().any(|other| other == above))
    });
    let mut rules = BTreeSet::new();
    for chart in roots {
        for helm in helms() {
            let run =
                Run::of(holdfast(chart).env("HELM_BIN", helm).args(["lint", ".", "-o", "json"]));
            let mut has_error = false;
            if chart.starts_with(testdata.join("lint")) {
                let marks = expected(chart);
                assert_eq!(run.sightings(), marks, "{}: {}", chart.display(), run.stdout);
                has_error = marks.iter().any(|mark| mark.2 == "error");
                rules.extend(marks.into_iter().map(|mark| mark.3));
            }
            assert_eq!(run.code, i32::from(has_error), "{}: {run:?}", chart.display());
        }
    }
    assert_eq!(rules.len(), 10, "each rule about templates has a broken chart: {rules:?}");
}
