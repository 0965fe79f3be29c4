//! Lints one chart, then each copy of it that has a fault.

use std::path::Path;

use anyhow::Result;

use crate::faults::{Copies, Fault, Planting, Takes};
use crate::site::Files;
use crate::subject::{Finding, Original, Subject};

/// Of the places where a fault could go, how many are tried until Helm shows that it took.
const TRIES: usize = 3;
const NO_MADE_UP: &str = "--max-renders=0";

#[derive(Default)]
pub struct Report<'f> {
    pub has_cluster_api: bool,
    /// For someone to judge.
    pub findings: Vec<Finding>,
    /// How many correct rewrites were linted, and what the rule that each keeps to said of them.
    pub rewrites: usize,
    pub of_rewrites: Vec<Finding>,
    pub planted: Vec<Planted<'f>>,
}

/// A fault that took.
pub struct Planted<'f> {
    pub fault: &'f Fault,
    pub is_found: bool,
}

struct Trials<'a, 'f> {
    original: &'a Original<'a>,
    report: Report<'f>,
    /// The rewrites that have been linted, and whether each was clean.
    linted: Vec<(Files, bool)>,
}

/// Plants up to `forms` faults of each rule. Each chart of a list starts at another one.
pub fn chart<'f>(subject: &Subject, faults: &'f [Fault], forms: usize) -> Result<Report<'f>> {
    let mut report = Report { findings: subject.lint(&subject.chart, &[])?, ..Report::default() };
    let Some(original) = subject.original()? else { return Ok(report) };
    report.has_cluster_api = original.render.has_cluster_api();
    let mut trials = Trials { original: &original, report, linted: Vec::new() };
    for of_rule in faults.chunk_by(|a, b| a.rule == b.rule) {
        let enough = trials.report.planted.len().saturating_add(forms);
        let first = subject.turn.wrapping_mul(forms) % of_rule.len();
        for fault in of_rule[first..].iter().chain(&of_rule[..first]) {
            if trials.report.planted.len() < enough {
                trials.plant(fault)?;
            }
        }
    }
    Ok(trials.report)
}

impl<'f> Trials<'_, 'f> {
    fn plant(&mut self, fault: &'f Fault) -> Result<()> {
        let mut plantings = (fault.plant)(self.original);
        // A fault at a place that is reported already would show nothing.
        plantings.retain(|planting| {
            let mut known = self.report.findings.iter();
            !known.any(|found| found.rule == fault.rule && planting.reach.covers(found))
        });
        let first = self.report.planted.len() % plantings.len().max(1);
        plantings.rotate_left(first);
        for Planting { rewrite, files, .. } in plantings.iter().take(TRIES) {
            let broken = self.original.copy_with(files)?;
            let sound = rewrite.as_ref().map(|files| self.original.copy_with(files)).transpose()?;
            let sound = sound.as_ref().map_or(self.original.chart(), |folder| folder.path());
            let copies = Copies { sound, broken: broken.path() };
            if !(fault.has_taken)(self.original, &copies) {
                continue;
            }
            if let Some(rewrite) = rewrite
                && !self.is_clean(fault, rewrite, &copies)?
            {
                continue;
            }
            let is_found = self.is_found(fault, &copies)?;
            self.report.planted.push(Planted { fault, is_found });
            break;
        }
        Ok(())
    }

    fn is_clean(&mut self, fault: &Fault, rewrite: &Files, copies: &Copies) -> Result<bool> {
        if let Some((_, is_clean)) = self.linted.iter().find(|(known, _)| known == rewrite) {
            return Ok(*is_clean);
        }
        let flags: &[_] = if fault.takes == Takes::MadeUp { &[] } else { &[NO_MADE_UP] };
        let found = self.new_findings(fault, copies.sound, flags)?;
        let is_clean = found.is_empty();
        self.linted.push((rewrite.clone(), is_clean));
        self.report.rewrites += 1;
        self.report.of_rewrites.extend(found);
        Ok(is_clean)
    }

    /// A low cap comes first, to save time: the linter makes its most telling renders first.
    fn is_found(&self, fault: &Fault, copies: &Copies) -> Result<bool> {
        let against = format!("--against={}", self.original.chart().display());
        let flags = Vec::from_iter((fault.takes == Takes::OldChart).then_some(against.as_str()));
        let cap = if fault.takes == Takes::MadeUp { "--max-renders=16" } else { NO_MADE_UP };
        let capped = [flags.as_slice(), &[cap]].concat();
        Ok(!self.new_findings(fault, copies.broken, &capped)?.is_empty()
            || !self.new_findings(fault, copies.broken, &flags)?.is_empty())
    }

    /// Those of the fault's rule, at lines where the chart itself has none.
    fn new_findings(&self, fault: &Fault, copy: &Path, flags: &[&str]) -> Result<Vec<Finding>> {
        let mut findings = self.original.subject.lint(copy, flags)?;
        findings.retain(|found| found.rule == fault.rule);
        for known in self.report.findings.iter().filter(|known| known.rule == fault.rule) {
            let is_same = |found: &Finding| {
                found.file.strip_prefix(copy).ok()
                    == known.file.strip_prefix(self.original.chart()).ok()
                    && found.snippet == known.snippet
            };
            if let Some(index) = findings.iter().position(is_same) {
                findings.remove(index);
            }
        }
        Ok(findings)
    }
}
