//! Faults that part a reference from its template.

use super::{Copies, Fault, Planting, SET, VALUE, edited, suffixed};
use crate::subject::Original;
use holdfast_lint::RuleId;

pub fn faults() -> Vec<Fault> {
    let fault = |name, plant: fn(&Original) -> Vec<Planting>, flags: &'static [&'static str]| {
        let proof = move |chart: &Original, copies: &Copies| dangles(chart, copies, flags);
        Fault::new(RuleId::DanglingTemplateRef, name, plant, proof)
    };
    vec![
        fault("A template is renamed", |chart| suffixed(chart, "-x"), &[]),
        fault("Its name reads another value", one_sided, &SET),
        fault("It is under another condition", gated, &SET),
        fault("Its namespace is fixed", fixed_namespace, &["-n", "tenant"]),
    ]
}

fn one_sided(chart: &Original) -> Vec<Planting> {
    suffixed(chart, &format!("{{{{ with {VALUE} }}}}-{{{{ . }}}}{{{{ end }}}}"))
}

fn gated(chart: &Original) -> Vec<Planting> {
    edited(chart, |site| {
        site.append(site.end - 1, "{{- end }}");
        site.prepend(site.start, &format!("{{{{ if not {VALUE} }}}}"));
    })
}

fn fixed_namespace(chart: &Original) -> Vec<Planting> {
    if chart.has_namespace() {
        return Vec::new();
    }
    let line = "  namespace: default";
    edited(chart, |site| match site.metadata("  namespace:") {
        Some(at) => line.clone_into(&mut site.lines[at]),
        None => site.append(site.name, line),
    })
}

fn dangles(chart: &Original, copies: &Copies, flags: &[&str]) -> bool {
    let count = |folder| chart.render(folder, flags).map(|render| render.dangling());
    let is_whole = || match flags {
        ["-n", _] => count(copies.sound) == Some(0),
        _ => chart.render.dangling() == 0,
    };
    is_whole() && count(copies.broken).is_some_and(|after| after > 0)
}
