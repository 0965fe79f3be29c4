//! The rules, one file each. A rule's text serves both `explain` and `docs/rules.md`.

pub mod choice;
pub mod dangling;
mod dangling_secret_ref;
mod dangling_template_ref;
mod drops_all_templates;
mod helper_bypass;
mod readonly_rootfs_write;
mod render_failed;
mod stale;
mod stale_secret_name;
mod stale_template_name;
mod templates_never_pruned;
mod unordered_teardown;
mod unstable_template_name;

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::evidence::Evidence;
use super::finding::{Finding, Severity};
use holdfast_core::problem::closest;

pub struct Rule {
    pub id: &'static str,
    /// The highest that it reports.
    pub severity: Severity,
    pub summary: &'static str,
    /// Markdown.
    pub text: &'static str,
    pub(super) check: fn(&Evidence) -> Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum RuleId {
    HelperBypass,
    DanglingTemplateRef,
    DropsAllTemplates,
    StaleTemplateName,
    UnstableTemplateName,
    ReadonlyRootfsWrite,
    TemplatesNeverPruned,
    RenderFailed,
    StaleSecretName,
    DanglingSecretRef,
    UnorderedTeardown,
}

impl RuleId {
    pub const ALL: [Self; 11] = [
        Self::HelperBypass,
        Self::DanglingTemplateRef,
        Self::DropsAllTemplates,
        Self::StaleTemplateName,
        Self::UnstableTemplateName,
        Self::ReadonlyRootfsWrite,
        Self::TemplatesNeverPruned,
        Self::RenderFailed,
        Self::StaleSecretName,
        Self::DanglingSecretRef,
        Self::UnorderedTeardown,
    ];

    pub fn rule(self) -> &'static Rule {
        match self {
            Self::HelperBypass => &helper_bypass::RULE,
            Self::DanglingTemplateRef => &dangling_template_ref::RULE,
            Self::DropsAllTemplates => &drops_all_templates::RULE,
            Self::StaleTemplateName => &stale_template_name::RULE,
            Self::UnstableTemplateName => &unstable_template_name::RULE,
            Self::ReadonlyRootfsWrite => &readonly_rootfs_write::RULE,
            Self::TemplatesNeverPruned => &templates_never_pruned::RULE,
            Self::RenderFailed => &render_failed::RULE,
            Self::StaleSecretName => &stale_secret_name::RULE,
            Self::DanglingSecretRef => &dangling_secret_ref::RULE,
            Self::UnorderedTeardown => &unordered_teardown::RULE,
        }
    }

    /// Its section of the manual.
    pub fn explanation(self) -> String {
        let rule = self.rule();
        format!("## {}\n\n{} Severity: {}.\n\n{}", rule.id, rule.summary, rule.severity, rule.text)
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rule().id)
    }
}

impl Serialize for RuleId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let ids = Self::ALL.map(|rule| rule.rule().id);
        Self::ALL.into_iter().find(|rule| rule.rule().id == text).ok_or_else(|| {
            let has_words =
                |id: &&str| text.split('-').all(|word| id.split('-').any(|own| own == word));
            let mut meant: Vec<_> = ids.into_iter().filter(has_words).collect();
            if meant.is_empty() {
                meant.extend(closest(&text, ids));
            }
            match meant.is_empty() {
                false => {
                    format!("{text:?} is not a rule; did you mean `{}`?", meant.join("` or `"))
                }
                true => format!("{text:?} is not a rule; the rules are {}", ids.join(", ")),
            }
        })
    }
}

/// `docs/rules.md`.
pub fn manual() -> String {
    let rows = RuleId::ALL.map(RuleId::rule).map(|Rule { id, severity, summary, .. }| {
        format!("| [`{id}`](#{id}) | {severity} | {summary} |\n")
    });
    format!(
        "# Lint rules\n\n`helm holdfast explain RULE` prints one section of this page, and \
         `helm holdfast explain` all of it.\nThe text is kept in `crates/lint/src/rules/`.\n\n\
         | Rule | Severity | Reports |\n|---|---|---|\n{}\n{}",
        rows.concat(),
        RuleId::ALL.map(RuleId::explanation).join("\n"),
    )
}
