//! A name that changes over a spec that does not.

use super::{Rule, RuleId};
use crate::evidence::{Cause, Evidence, Variation};
use crate::finding::{Finding, Severity};
use crate::rendered::{Item, Rendering};
use crate::runner::Drift;

pub const RULE: Rule = Rule {
    id: "unstable-template-name",
    severity: Severity::Warning,
    summary: "A template whose name changes while its spec stays.",
    text: include_str!("unstable_template_name.md"),
    check,
};

fn check(evidence: &Evidence) -> Vec<Finding> {
    let mut findings = Vec::new();
    for case in &evidence.cases {
        for item in case.rendering.immutables() {
            let Some(when) = case
                .variations
                .iter()
                .find_map(|variation| renamed(&case.rendering, item, variation))
            else {
                continue;
            };
            let message = format!(
                "the name of {} changes {when} while its spec does not, which replaces every node for nothing",
                item.title()
            );
            let help = "build the name from the spec alone: {{ $prefix }}-{{ $spec | sha256sum | trunc 8 }}";
            findings.push(evidence.finding(
                RuleId::UnstableTemplateName,
                case,
                &item.name_position(),
                message,
                help,
            ));
        }
    }
    findings
}

/// When the name changes, if the variation has the same spec under another one.
fn renamed(
    own: &Rendering,
    item: &Item,
    Variation { cause, rendering }: &Variation,
) -> Option<&'static str> {
    if matches!(cause, Cause::Value(_)) || rendering.same_as(item).is_some() {
        return None;
    }
    let spec = item.object.shaping_spec();
    let is_twin = |other: &&Item| {
        other.object.id.kind == item.object.id.kind
            && own.same_as(other).is_none()
            && other.object.shaping_spec() == spec
    };
    let twins: Vec<_> = rendering.immutables().filter(is_twin).collect();
    let mut holders = twins.iter().flat_map(|twin| rendering.holders_of(twin));
    let keeps_holder =
        holders.any(|holder| own.holders_of(item).any(|same| same.object.id == holder.object.id));
    match cause {
        _ if twins.is_empty() => None,
        // Between two charts, a pool that is renamed is new anyway.
        Cause::OldChart => keeps_holder.then_some("since the old chart"),
        Cause::Drift(Drift::ChartVersion) => {
            (keeps_holder || !own.is_for_classes_only(item)).then_some("with the chart's version")
        }
        Cause::Drift(Drift::Chance) => Some("on every render"),
        Cause::Drift(Drift::Time) => Some("with the time"),
        Cause::Drift(Drift::Revision) => Some("with the release's revision"),
        Cause::Value(_) => None,
    }
}
