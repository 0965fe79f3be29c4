//! What `hack/accuracy` runs: lints a list of charts, then plants faults in copies and lints those.

mod faults;
mod render;
mod subject;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde_json::Value;

use self::faults::FAULTS;
use self::subject::Subject;

/// Of the places where a fault could go, how many are tried until Helm shows that it took.
const TRIES: usize = 4;

#[derive(Default)]
struct Report {
    has_cluster_api: bool,
    /// One line each, for someone to judge.
    findings: Vec<String>,
    /// Each fault that took, and whether the linter found it.
    planted: Vec<(&'static str, bool)>,
}

fn main() -> Result<()> {
    let args: Vec<_> = env::args().skip(1).collect();
    let (binary, list, plants) = match args.as_slice() {
        [binary, list] => (binary, list, true),
        [binary, flag, list] if flag == "--no-planting" => (binary, list, false),
        _ => bail!("usage: hack/accuracy [--no-planting] LIST"),
    };
    let text = fs::read_to_string(list).with_context(|| format!("cannot read {list}"))?;
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let measure_line = |line: &&str| {
        let mut words = line.split_whitespace().map(str::to_owned);
        let chart = PathBuf::from(words.next().unwrap_or_default());
        let subject = Subject { binary: binary.into(), chart, flags: words.collect() };
        let report =
            measure(&subject, plants).inspect_err(|error| println!("unusable\t{line}\t{error:#}"));
        report.inspect(|report| print(&subject, report)).ok()
    };
    let reports: Vec<_> = lines.par_iter().with_max_len(1).filter_map(measure_line).collect();
    println!("\n{} of {} charts could be linted.", reports.len(), lines.len());
    for (title, has_cluster_api) in [("Cluster API", true), ("Other", false)] {
        let own: Vec<_> =
            reports.iter().filter(|one| one.has_cluster_api == has_cluster_api).collect();
        summarise(title, &own);
    }
    Ok(())
}

fn measure(subject: &Subject, plants: bool) -> Result<Report> {
    let known = subject.lint(&subject.chart, &[])?;
    let line = |found: &Value| {
        let text = |key| found[key].as_str().unwrap_or_default();
        let (severity, rule, file) = (text("severity"), text("rule"), text("file"));
        format!("{severity}\t{rule}\t{file}:{}\t{}", found["line"], text("message"))
    };
    let mut report = Report { findings: known.iter().map(line).collect(), ..Report::default() };
    let Some(original) = subject.original()? else { return Ok(report) };
    report.has_cluster_api = original.render.has_cluster_api();
    for (turn, fault) in FAULTS.iter().enumerate().filter(|_| plants) {
        let count = |all: &[Value]| all.iter().filter(|found| found["rule"] == fault.rule).count();
        let mut plantings = (fault.plant)(&original);
        // A fault at a place that is reported already would show nothing.
        plantings.retain(|planting| {
            !known.iter().any(|found| found["rule"] == fault.rule && planting.is_at(found))
        });
        let first = turn % plantings.len().max(1);
        plantings.rotate_left(first);
        for planting in plantings.iter().take(TRIES) {
            let copy = original.copy_with(planting)?;
            if (fault.has_taken)(&original, copy.path()) {
                let against = ["--against".to_owned(), subject.chart.display().to_string()];
                let flags = if fault.needs_old_chart { &against[..] } else { &[] };
                let found = subject.lint(copy.path(), flags)?;
                report.planted.push((fault.name, count(&found) > count(&known)));
                break;
            }
        }
    }
    Ok(report)
}

fn print(subject: &Subject, report: &Report) {
    let planted = report.planted.iter().map(|(fault, is_found)| {
        let verdict = if *is_found { "found" } else { "missed" };
        format!("{verdict}\t{fault}\t{}", subject.chart.display())
    });
    let lines = report.findings.iter().cloned().chain(planted);
    print!("{}", lines.map(|line| line + "\n").collect::<String>());
}

fn summarise(title: &str, reports: &[&Report]) {
    let mut findings: BTreeMap<_, usize> = BTreeMap::new();
    for line in reports.iter().flat_map(|report| &report.findings) {
        *findings.entry(line.split('\t').take(2).collect::<Vec<_>>().join(" ")).or_default() += 1;
    }
    println!("\n{title} charts: {}\n\n| Finding | Count |\n|---|---|", reports.len());
    findings.iter().for_each(|(what, count)| println!("| {what} | {count} |"));
    println!("\n| Fault | Planted | Found |\n|---|---|---|");
    for name in FAULTS.iter().map(|fault| Some(fault.name)).chain([None]) {
        let all = reports.iter().flat_map(|report| &report.planted);
        let own: Vec<_> = all.filter(|(fault, _)| name.is_none_or(|name| name == *fault)).collect();
        let found = own.iter().filter(|(_, is_found)| *is_found).count();
        println!("| {} | {} | {found} |", name.unwrap_or("All"), own.len());
    }
}
