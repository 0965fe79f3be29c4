//! A spec that changes under a name that does not.

use serde_json::Value;

use super::{Rule, RuleId};
use crate::evidence::{Case, Cause, Evidence, Variation};
use crate::finding::{Finding, Severity, listed};
use crate::rendered::{Item, Rendering};
use crate::runner::Drift;
use crate::secrets::is_secret_path;
use crate::wildcard;
use holdfast_core::manifest::diff;

pub const RULE: Rule = Rule {
    id: "stale-template-name",
    severity: Severity::Error,
    summary: "A template whose spec changes while its name stays.",
    text: include_str!("stale_template_name.md"),
    check,
};

/// The chart itself has to rename this immutable object when its spec changes.
pub fn needs_new_name(evidence: &Evidence, rendering: &Rendering, item: &Item) -> bool {
    let is_renamed =
        evidence.config.hash_names && item.script().is_none() && !item.object.is_hook();
    // The ClusterClass controller makes a new copy of a bootstrap template that has changed.
    let is_rotated =
        item.object.id.kind.group.starts_with("bootstrap.") && rendering.is_for_classes_only(item);
    !is_renamed && !is_rotated
}

fn check(evidence: &Evidence) -> Vec<Finding> {
    let mut findings = Vec::new();
    for case in &evidence.cases {
        for item in case
            .rendering
            .immutables()
            .filter(|item| needs_new_name(evidence, &case.rendering, item))
        {
            findings.extend(stale(evidence, case, item));
        }
    }
    findings
}

fn stale(evidence: &Evidence, case: &Case, item: &Item) -> Option<Finding> {
    let spec = item.object.shaping_spec();
    let in_other =
        |rendering: &Rendering| rendering.same_as(item).map(|other| other.object.shaping_spec());
    let noise = [Drift::Chance, Drift::Time]
        .map(|drift| case.varied_by(&Cause::Drift(drift)).and_then(in_other));
    // With a cluster, `lookup` may keep what is random here.
    let is_noise_real =
        evidence.templates.is_some_and(|templates| !templates.facts.sites.has_lookup);
    let changes = case.variations.iter().filter_map(|Variation { cause, rendering }| {
        let mut other = in_other(rendering)?;
        if !(is_noise_real && matches!(cause, Cause::Drift(Drift::Chance | Drift::Time))) {
            noise.iter().flatten().for_each(|noisy| calm(&mut other, &spec, noisy));
        }
        (other != spec).then_some((cause, other))
    });
    let changes: Vec<_> = changes.collect();
    let (cause, other) = changes.first()?;
    let values = changes.iter().filter_map(|(cause, _)| match cause {
        Cause::Value(path) => Some(path.to_string()),
        _ => None,
    });
    let values: Vec<_> = values.collect();
    let when = match cause {
        Cause::OldChart => "since the old chart".to_owned(),
        Cause::Drift(Drift::Chance) => "on every render".to_owned(),
        Cause::Drift(Drift::Time) => "with the time".to_owned(),
        Cause::Drift(Drift::Revision) => "with the release's revision".to_owned(),
        Cause::Drift(Drift::ChartVersion) => "with the chart's version".to_owned(),
        Cause::Value(_) => format!("with {}", listed(&values)),
    };
    let also = if matches!(cause, Cause::Value(_)) || values.is_empty() {
        String::new()
    } else {
        format!(", and with {}", listed(&values))
    };
    let message =
        format!("the spec of {} changes {when}{also}, and its name does not", item.title());
    let help = match item.script() {
        Some(_) => {
            "put a hash of everything that goes into this spec in the name, here and in each reference"
        }
        None => {
            "end the name in a hash of the whole spec, after any `trunc`: {{ $prefix | trunc 54 }}-{{ $spec | sha256sum | trunc 8 }}"
        }
    };
    let (old, new) = if **cause == Cause::OldChart { (other, &spec) } else { (&spec, other) };
    let (old, new) = evidence.secrets.differences(
        old,
        new,
        matches!(cause, Cause::Value(path) if is_secret_path(path)),
    );
    let [old, new] = [old, new].map(|spec| serde_json::json!({ "spec": spec }));
    let shown =
        |value: Value| serde_json::from_str(&wildcard::shown(&value.to_string())).unwrap_or(value);
    let diff =
        diff::between(&shown(old), &shown(new)).ok().map(|diff| evidence.secrets.scrub(&diff));
    Some(Finding {
        values,
        diff,
        ..evidence.finding(RuleId::StaleTemplateName, case, &item.name_position(), message, help)
    })
}

/// Takes back, in `other`, the fields that differ between `spec` and `noisy` for no reason.
fn calm(other: &mut Value, spec: &Value, noisy: &Value) {
    match other {
        _ if spec == noisy => {}
        Value::Object(fields) if spec.is_object() => {
            fields.iter_mut().for_each(|(key, field)| calm(field, &spec[key], &noisy[key]))
        }
        Value::Array(items) if spec.is_array() => items
            .iter_mut()
            .enumerate()
            .for_each(|(index, item)| calm(item, &spec[index], &noisy[index])),
        _ => other.clone_from(spec),
    }
}
