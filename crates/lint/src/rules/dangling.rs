//! What the two rules about references share: which ones dangle, and in which renders.

use super::choice::Choice;
use super::{RuleId, dangling_secret_ref};
use crate::config::External;
use crate::evidence::{Case, Cause, Evidence};
use crate::finding::{Finding, Proof};
use crate::rendered::{Link, Rendering};
use crate::runner::Inputs;
use crate::template::LOOKED_UP;
use crate::wildcard;
use holdfast_core::problem::shell_word;

/// A reference that dangles, and the render in which it does.
pub struct Sighting<'a> {
    pub case: &'a Case,
    /// `None` for the case's own render.
    pub cause: Option<&'a Cause>,
    pub rendering: &'a Rendering,
    pub link: Link<'a>,
}

/// The references that nothing accounts for.
pub fn missing<'r>(evidence: &Evidence, rendering: &'r Rendering) -> Vec<Link<'r>> {
    let mut links = rendering.links(&evidence.kinds);
    links.retain(|link| {
        let target = link.reference.target();
        let is_elsewhere = |known: &External| {
            known.kind.matches(&target.kind)
                && wildcard::matches(&wildcard::from_stars(&known.name), &target.name)
        };
        link.target.is_none()
            && !target.name.contains(LOOKED_UP)
            && !evidence.config.lint.external_templates.iter().any(is_elsewhere)
    });
    links
}

/// The references that dangle in a made-up render by the chart's fault, and not in the case's own.
pub fn broken_by<'r>(
    evidence: &Evidence,
    case: &Case,
    cause: &Cause,
    other: &'r Rendering,
) -> Vec<Link<'r>> {
    let is_fair = match cause {
        Cause::OldChart | Cause::Drift(_) => false,
        // A name that the user gave may be the only one that their values fit.
        Cause::LongRelease => evidence.inputs.release == Inputs::RELEASE,
        Cause::Namespace => true,
        Cause::Values(changes) => !changes.iter().all(|change| change.picks_target),
    };
    let mut links = if is_fair { missing(evidence, other) } else { Vec::new() };
    let known = missing(evidence, &case.rendering);
    links.retain(|link| {
        let choice = Choice { evidence, case, link, other };
        let is_charts_own = match link.is_to_data() {
            true => dangling_secret_ref::near(other, link).is_some(),
            false => evidence.defines_kind(&link.reference.kind.kind),
        };
        is_charts_own
            && !known.iter().any(|old| old.is_like(link))
            && !cause.changes().iter().any(|change| choice.is_made_by(&change.to))
    });
    links
}

pub fn sightings<'a>(evidence: &'a Evidence) -> Vec<Sighting<'a>> {
    let mut sightings = Vec::new();
    for case in &evidence.cases {
        let rendering = &*case.rendering;
        let own = missing(evidence, rendering).into_iter();
        sightings.extend(own.map(|link| Sighting { case, cause: None, rendering, link }));
        for variation in &case.variations {
            let (cause, rendering) = (&variation.cause, &*variation.rendering);
            // Which of several values it was would decide whose fault it is.
            if !cause.changes().iter().any(|change| change.picks_target) {
                let links = broken_by(evidence, case, cause, rendering).into_iter();
                sightings.extend(links.map(|link| Sighting {
                    case,
                    cause: Some(cause),
                    rendering,
                    link,
                }));
            }
        }
    }
    sightings
}

impl Sighting<'_> {
    /// `Kind/name`.
    pub fn target(&self) -> String {
        let reference = self.link.reference;
        wildcard::shown(&format!("{}/{}", reference.kind.kind, reference.name))
    }

    /// Where the name would be right in a release of another name.
    pub fn release_help(&self, evidence: &Evidence) -> Option<String> {
        let (release, reference) = (evidence.inputs.release.as_str(), self.link.reference);
        let items = self.rendering.objects();
        let fitting = items
            .filter(|item| reference.kind.matches(&item.object.id.kind))
            .filter(|_| self.cause.is_none() && evidence.templates.is_some())
            .flat_map(|item| {
                [(&item.object.id.name, &reference.name), (&reference.name, &item.object.id.name)]
            })
            .filter_map(|(with, without)| {
                let (before, after) = with.split_once(release)?;
                without.strip_prefix(before)?.strip_suffix(after)
            })
            .find(|name| !name.is_empty() && !name.contains(release) && wildcard::is_known(name))?;
        Some(format!(
            "the names agree only in a release named {fitting}; if that is yours, lint with `--release {}`, or else build both from one helper",
            shell_word(fitting)
        ))
    }

    pub fn finding(
        &self,
        evidence: &Evidence,
        rule: RuleId,
        message: String,
        help: &str,
    ) -> (Proof, Finding) {
        let at = self.link.holder.position(self.link.reference.pointer());
        let help = wildcard::shown(help);
        let Some(cause) = self.cause else {
            return (Proof::Direct, evidence.finding(rule, self.case, &at, message, help));
        };
        let location = evidence.locator.location(self.rendering, &at);
        let finding = Finding {
            values: cause.changes().iter().map(|change| change.to.path.to_string()).collect(),
            ..Finding::new(rule, location, format!("{cause}, {message}"), help)
        };
        let proof = if cause.changes().len() > 1 { Proof::Batch } else { Proof::MadeUp };
        (proof, finding.shown_by(&format!("{} {cause}", self.case.name())))
    }
}
