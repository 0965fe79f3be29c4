//! What `hack/accuracy` runs: lints a list of charts, then plants faults in copies and lints those.

mod faults;
mod measure;
mod render;
mod site;
mod subject;

use std::collections::BTreeMap;
use std::{env, fs};

use anyhow::{Context, Error, Result, bail};
use rayon::prelude::*;

use self::faults::Fault;
use self::measure::{Planted, Report};
use self::subject::Subject;
use holdfast_lint::RuleId;

const USAGE: &str = "usage: hack/accuracy [--forms N] [--rule RULE]... LIST";

fn main() -> Result<()> {
    let args: Vec<_> = env::args().skip(1).collect();
    let [binary, flags @ .., list] = args.as_slice() else { bail!(USAGE) };
    let (mut forms, mut rules) = (usize::MAX, Vec::new());
    for pair in flags.chunks(2) {
        match pair {
            [flag, count] if flag == "--forms" => forms = count.parse().context(USAGE)?,
            [flag, id] if flag == "--rule" => {
                rules.push(RuleId::try_from(id.clone()).map_err(Error::msg)?);
            }
            _ => bail!(USAGE),
        }
    }
    let text = fs::read_to_string(list).with_context(|| format!("cannot read {list}"))?;
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut faults = faults::all();
    faults.retain(|fault| rules.is_empty() || rules.contains(&fault.rule));
    let measure_line = |(turn, line): (usize, &&str)| {
        let subject = Subject::new(binary, line, turn);
        let report = measure::chart(&subject, &faults, forms)
            .inspect_err(|error| println!("unusable\t{line}\t{error:#}"));
        report.inspect(|report| print(&subject, report)).ok()
    };
    let reports: Vec<_> =
        lines.par_iter().enumerate().with_max_len(1).filter_map(measure_line).collect();
    println!("\n{} of {} charts could be linted.", reports.len(), lines.len());
    for (title, has_cluster_api) in [("Cluster API", true), ("Other", false)] {
        let own: Vec<_> =
            reports.iter().filter(|one| one.has_cluster_api == has_cluster_api).collect();
        summarise(title, &own, &faults);
    }
    Ok(())
}

fn print(subject: &Subject, report: &Report) {
    let findings = report.findings.iter().map(ToString::to_string);
    let of_rewrites = report.of_rewrites.iter().map(|found| format!("rewritten\t{found}"));
    let planted = report.planted.iter().map(|Planted { fault, is_found }| {
        let verdict = if *is_found { "found" } else { "missed" };
        format!("{verdict}\t{}\t{}\t{}", fault.rule, fault.name, subject.chart.display())
    });
    let lines = findings.chain(of_rewrites).chain(planted);
    print!("{}", lines.map(|line| line + "\n").collect::<String>());
}

fn summarise(title: &str, reports: &[&Report], faults: &[Fault]) {
    let mut findings: BTreeMap<_, usize> = BTreeMap::new();
    for found in reports.iter().flat_map(|report| &report.findings) {
        *findings.entry((found.severity, found.rule)).or_default() += 1;
    }
    println!("\n{title} charts: {}\n\n| Finding | Count |\n|---|---|", reports.len());
    for ((severity, rule), count) in findings {
        println!("| {severity} {rule} | {count} |");
    }
    let rewrites: usize = reports.iter().map(|report| report.rewrites).sum();
    let reported: usize = reports.iter().map(|report| report.of_rewrites.len()).sum();
    println!("\nCorrect rewrites: {rewrites}, with {reported} findings of their rule.");
    println!("\n| Rule | Fault | Planted | Found |\n|---|---|---|---|");
    let all: Vec<_> = reports.iter().flat_map(|report| &report.planted).collect();
    let counts = |planted: &[&Planted]| {
        format!("{} | {}", planted.len(), planted.iter().filter(|one| one.is_found).count())
    };
    for Fault { rule, name, .. } in faults {
        let own: Vec<_> = all.iter().copied().filter(|one| one.fault.name == *name).collect();
        println!("| {rule} | {name} | {} |", counts(&own));
    }
    println!("| All | | {} |", counts(&all));
}
