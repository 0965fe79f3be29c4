//! Templates that Helm will never delete.

use serde_json::Value;

use super::{Rule, RuleId};
use crate::evidence::Evidence;
use crate::finding::{Finding, Severity};
use crate::rendered::Item;
use crate::wildcard;
use holdfast_core::problem::shell_word;

pub const RULE: Rule = Rule {
    id: "templates-never-pruned",
    severity: Severity::Note,
    summary: "Templates that are marked `keep` or made by a script, and so pile up.",
    text: include_str!("templates_never_pruned.md"),
    check,
};

fn check(evidence: &Evidence) -> Vec<Finding> {
    let mut findings = Vec::new();
    for case in &evidence.cases {
        for item in case.rendering.templates().filter(|item| !item.is_secret()) {
            let namespace =
                Some(&item.object.id.namespace).filter(|namespace| wildcard::is_known(namespace));
            let namespace = shell_word(namespace.unwrap_or(&evidence.inputs.namespace));
            let (pointer, why, arguments, help) = if item.script().is_some() {
                let (selection, help) = selection(item);
                ("/kind", "is made by a script", format!("-n {namespace} {selection}"), help)
            } else if item.object.is_kept() {
                let arguments = format!(
                    "{} -n {namespace} --include-kept",
                    shell_word(&evidence.inputs.release)
                );
                let help = "add --confirm to delete; or drop the annotation, since the post-renderer holds what is in use";
                (
                    "/metadata/annotations/helm.sh~1resource-policy",
                    "is marked `keep`",
                    arguments,
                    help,
                )
            } else {
                continue;
            };
            let message = format!(
                "{} {why}, so old ones stay until `helm holdfast prune {arguments}` cleans them up",
                item.title()
            );
            findings.push(evidence.finding(
                RuleId::TemplatesNeverPruned,
                case,
                &item.position(pointer),
                message,
                help,
            ));
        }
    }
    findings
}

/// The flags by which `prune` finds a template that Helm did not make, and what else to do.
fn selection(item: &Item) -> (String, &'static str) {
    let metadata = &item.object.body["metadata"];
    let owners = metadata["ownerReferences"].as_array().into_iter().flatten();
    let owner = owners
        .max_by_key(|owner| owner["controller"] == true)
        .and_then(|owner| owner["kind"].as_str());
    let labels = metadata["labels"].as_object().into_iter().flatten();
    let label = labels
        .filter_map(|(key, value)| Some(format!("{key}={}", Value::as_str(value)?)))
        .find(|label| wildcard::is_known(label));
    let kind = format!("--kind {}", shell_word(&item.object.id.kind.kind));
    let kept = if item.object.is_kept() { " --include-kept" } else { "" };
    match (owner, label) {
        (Some(owner), _) => {
            (format!("{kind} --owner-kind {}{kept}", shell_word(owner)), "add --confirm to delete")
        }
        (None, Some(label)) => {
            (format!("{kind} -l {}{kept}", shell_word(&label)), "add --confirm to delete")
        }
        (None, None) => (
            format!("{kind} -l KEY=VALUE{kept}"),
            "give the template a label to select it by, and add --confirm to delete",
        ),
    }
}
