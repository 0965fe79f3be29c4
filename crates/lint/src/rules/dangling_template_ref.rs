//! A reference to a template that nothing creates.

use super::{Rule, RuleId};
use crate::evidence::{Case, Evidence};
use crate::finding::{Finding, Severity};
use crate::rendered::{Item, Rendering};
use crate::template::LOOKED_UP;
use crate::wildcard;
use holdfast_core::problem::closest;
use holdfast_core::refs::Reference;

pub const RULE: Rule = Rule {
    id: "dangling-template-ref",
    severity: Severity::Error,
    summary: "A reference to a template that the render neither contains nor creates.",
    text: include_str!("dangling_template_ref.md"),
    check,
};

fn check(evidence: &Evidence) -> Vec<Finding> {
    let mut findings = Vec::new();
    for case in &evidence.cases {
        for holder in case.rendering.items.iter().filter(|holder| !holder.is_secret()) {
            findings.extend(
                missing(evidence, &case.rendering, holder)
                    .map(|reference| finding(evidence, case, holder, reference)),
            );
        }
    }
    findings
}

/// The templates that `holder` references and that nothing accounts for.
pub fn missing<'a>(
    evidence: &'a Evidence,
    rendering: &'a Rendering,
    holder: &'a Item,
) -> impl Iterator<Item = &'a Reference> {
    holder.references.iter().filter(|reference| {
        let target = reference.target();
        let is_elsewhere = |known: &crate::config::External| {
            known.kind.matches(&target.kind)
                && wildcard::matches(&wildcard::from_stars(&known.name), &target.name)
        };
        evidence.kinds.is_template(&target.kind)
            && !reference.name.contains(LOOKED_UP)
            && !rendering.items.iter().any(|item| item.may_be(reference))
            && !evidence.config.lint.external_templates.iter().any(is_elsewhere)
    })
}

fn finding(evidence: &Evidence, case: &Case, holder: &Item, reference: &Reference) -> Finding {
    let kind = &reference.kind.kind;
    let target = wildcard::shown(&format!("{kind}/{}", reference.name));
    let message = format!(
        "{} references {target}, which the render neither contains nor creates",
        holder.title()
    );
    let same_kind = || {
        case.rendering.items.iter().map(|item| &item.object.id).filter(|id| id.kind.kind == *kind)
    };
    let is_defined = evidence.defines_kind(kind);
    let is_in_doubt = case.rendering.may_create_unseen(kind);
    let help = if let Some(id) = same_kind().find(|id| id.name == reference.name) {
        format!(
            "the render has it as {} in namespace {}; make the reference's group and namespace agree",
            id.kind, id.namespace
        )
    } else if is_in_doubt {
        "a script that could not be followed may create it; if so, list it under lint.external-templates in .holdfast.yaml".to_owned()
    } else if !is_defined {
        format!(
            "the chart defines no {kind}; if a parent chart does, list it under lint.external-templates in .holdfast.yaml"
        )
    } else if let Some(near) = closest(&reference.name, same_kind().map(|id| id.name.as_str())) {
        format!(
            "the render has {kind}/{near}; build the name and the reference from one helper, in loops over the same collection"
        )
    } else {
        format!(
            "make the {kind} under the same conditions as its holder, in a loop over the same collection"
        )
    };
    let at = holder.position(reference.pointer());
    evidence
        .finding(RuleId::DanglingTemplateRef, case, &at, message, wildcard::shown(&help))
        .warning_if(!is_defined || is_in_doubt)
}
