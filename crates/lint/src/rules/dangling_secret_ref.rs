//! A template that names a Secret or ConfigMap which the chart seems to mean to render, and does not.

use super::dangling::{self, Sighting};
use super::{Rule, RuleId};
use crate::evidence::{Cause, Evidence};
use crate::finding::{Finding, Proof, Severity, best_proven};
use crate::rendered::{Item, Link, Rendering};
use crate::wildcard;

pub const RULE: Rule = Rule {
    id: "dangling-secret-ref",
    severity: Severity::Warning,
    summary: "A template that names a Secret or ConfigMap which the render lacks, but nearly has.",
    text: include_str!("dangling_secret_ref.md"),
    check,
};

fn check(evidence: &Evidence) -> Vec<Finding> {
    let sightings = dangling::sightings(evidence);
    let own = sightings.iter().filter(|sighting| sighting.link.is_to_data());
    best_proven(own.filter_map(|sighting| finding(evidence, sighting)))
}

fn finding(evidence: &Evidence, sighting: &Sighting) -> Option<(Proof, Finding)> {
    let (link, old) = (&sighting.link, sighting.case.varied_by(&Cause::OldChart));
    let help = match near(sighting.rendering, link) {
        Some(near) if near.object.id.name == link.reference.name => format!(
            "the render has it in namespace {}; make the two agree",
            near.object.id.namespace
        ),
        Some(_) if let Some(help) = sighting.release_help(evidence) => help,
        Some(near) => {
            format!(
                "the render has {}; build the name and the reference from one helper",
                near.title()
            )
        }
        None => {
            old?.named(link.reference)?;
            "the old chart rendered it, so the upgrade deletes it; render it again, or name another"
                .to_owned()
        }
    };
    let message =
        format!("{} names {}, which the render lacks", link.holder.title(), sighting.target());
    let help = format!(
        "{help}. If it is made elsewhere, list it under lint.external-templates in .holdfast.yaml"
    );
    Some(sighting.finding(evidence, RuleId::DanglingSecretRef, message, &help))
}

/// The object of the render that the reference most likely means.
pub fn near<'r>(rendering: &'r Rendering, link: &Link) -> Option<&'r Item> {
    let reference = link.reference;
    let file = link.holder.files.iter().find(|file| file.source == *reference);
    let key = file.and_then(|file| file.key.as_deref());
    let is_near = |item: &&Item| {
        let (id, body) = (&item.object.id, &item.object.body);
        let has =
            |key| ["data", "stringData", "binaryData"].iter().any(|at| body[at].get(key).is_some());
        let is_named = || {
            let files =
                rendering.items.iter().flat_map(|item| &item.files).map(|file| &file.source);
            let stated = rendering.items.iter().flat_map(|item| &item.references);
            files.chain(stated).any(|other| other.names(id))
        };
        let likeness = likeness(&id.name, &reference.name);
        reference.kind.matches(&id.kind)
            && wildcard::is_known(&id.name)
            && key.is_none_or(has)
            && (likeness == Likeness::Close
                || (likeness == Likeness::Loose && key.is_some() && !is_named()))
    };
    rendering
        .data
        .iter()
        .filter(is_near)
        .min_by_key(|item| likeness(&item.object.id.name, &reference.name))
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// They differ in a number, a hash or a slip of the pen.
    Close,
    /// They differ at one place, and agree in a word. Many names of one chart do.
    Loose,
    None,
}

fn likeness(a: &str, b: &str) -> Likeness {
    let [a, b] = [a, b].map(|name| name.split(['-', '.']).collect::<Vec<_>>());
    let start = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let ends = a[start..].iter().rev().zip(b[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let [own, theirs] = [&a, &b].map(|words| &words[start..words.len() - end]);
    let is_mark = |word: &&str| {
        let bare = word.trim_start_matches('v');
        !bare.is_empty()
            && bare.bytes().all(|byte| byte.is_ascii_hexdigit())
            && (bare.len() >= 5 || bare.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let [own_text, their_text] = [own, theirs].map(|words| words.concat());
    let is_slip = own_text.len().min(their_text.len()) >= 4
        && strsim::osa_distance(&own_text, &their_text) <= 1;
    match start + end {
        _ if is_slip => Likeness::Close,
        0 => Likeness::None,
        _ if own.iter().chain(theirs).all(is_mark) => Likeness::Close,
        _ if end > 0 || own.len().max(theirs.len()) == 1 => Likeness::Loose,
        _ => Likeness::None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_close_when_they_differ_in_a_number_a_hash_or_a_letter() {
        for (a, b, expected) in [
            ("files", "files", Likeness::Close),
            ("files-1", "files-2", Likeness::Close),
            ("files", "files-v2", Likeness::Close),
            ("files-0a1b2c3d-east", "files-ffee0011-east", Likeness::Close),
            ("node-file", "node-files", Likeness::Close),
            ("nodefiles", "node-files", Likeness::Close),
            ("files", "prod-files", Likeness::Loose),
            ("prod-ca", "prod-sa", Likeness::Loose),
            ("prod-azure-json", "prod-cloud-config", Likeness::None),
            ("1", "2", Likeness::None),
        ] {
            assert_eq!(likeness(a, b), expected, "{a} {b}");
        }
    }
}
