//! Faults that let a spec change under its name. A template of the chart is first rewritten to carry
//! a hash of its whole spec, and each fault breaks that hash in another way.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::{Copies, Fault, Planting, SET, VALUE};
use crate::site::{self, Files, Site};
use crate::subject::Original;
use holdfast_lint::RuleId;

/// Starts the name of the rewritten template.
const MARK: &str = "planted-";
const HASH: &str = "sha256sum | trunc 8";
const LONG_RELEASE: &str = "production-europe-west-general-purpose-tenant-0000001";
/// How many templates, and how many values for each, are tried with Helm.
const TRIES: usize = 4;

/// A template whose spec has moved into a helper.
pub struct Hashed {
    site: Site,
    /// What the helper is given, and the actions by which it takes that apart.
    argument: String,
    prelude: String,
    lever: Option<Lever>,
}

/// One of the chart's own values, changed so that the spec changes.
#[derive(Clone)]
struct Lever {
    key: String,
    /// `path=JSON`
    assignment: String,
    old: Value,
}

pub fn faults() -> Vec<Fault> {
    let field = |name, text: &'static str, flags: &'static [&'static str]| {
        let edit = move |hashed: &Hashed| Some(hashed.with_field(&text.replace("VALUE", VALUE)));
        let proof =
            move |chart: &Original, copies: &Copies| is_stale(chart, copies.broken, &[], flags);
        Fault::new(RuleId::StaleTemplateName, name, move |chart| broken(chart, &edit), proof)
    };
    let hash = |name, edit: fn(&Hashed) -> Option<Files>, around: &'static [&'static str]| {
        let proof = move |chart: &Original, copies: &Copies| {
            let lever = chart.hashed().and_then(|hashed| hashed.lever.as_ref());
            lever.is_some_and(|lever| is_stale(chart, copies.broken, around, &lever.flags()))
        };
        Fault::new(RuleId::StaleTemplateName, name, move |chart| broken(chart, &edit), proof)
    };
    vec![
        hash("The hash is of a copy that lacks a field", Hashed::lacking_line, &[]),
        field("A field stands outside the hash", "{{ VALUE | default `a` }}", &SET),
        hash("The hash leaves out a part of the values", Hashed::omitting_values, &[]),
        hash(
            "A long release name cuts the hash off",
            Hashed::cut_off,
            &["--release", LONG_RELEASE],
        ),
        field("A comparison stands outside the hash", "{{ eq (VALUE | toString) `north` }}", &SET),
        hash("The hash is of the helper's name", |own| own.hashing("`planted.spec`"), &[]),
        hash("The hash is of the spec's start", |own| own.hashing_spec("trunc 40"), &[]),
        field(
            "An unset map stands outside the hash",
            "[{{ range $k, $v := VALUE }}{{ $k }},{{ end }}]",
            &["--set", "global.planted.a=b"],
        ),
        hash(
            "The hash is of the spec's keys",
            |own| own.hashing_spec("fromYaml | keys | sortAlpha | toJson"),
            &[],
        ),
    ]
}

fn broken(chart: &Original, edit: &impl Fn(&Hashed) -> Option<Files>) -> Vec<Planting> {
    let planting = |hashed: &Hashed| {
        Some(Planting { rewrite: Some(hashed.sound()), ..Planting::of(edit(hashed)?) })
    };
    Vec::from_iter(chart.hashed().and_then(planting))
}

impl Hashed {
    /// The first template that renders the same specs once it is rewritten; best, one with a lever.
    pub fn of(chart: &Original) -> Option<Self> {
        let mut sites = site::templates(&chart.templates);
        let first = chart.subject.turn % sites.len().max(1);
        sites.rotate_left(first);
        let mut without_lever = None;
        for mut hashed in sites.into_iter().take(TRIES).map(Self::new) {
            let copy = chart.copy_with(&hashed.sound()).ok()?;
            let Some(own) = Marked::of(chart, copy.path(), &[]) else { continue };
            let is_known =
                |spec: &Value| chart.render.templates().any(|old| old.shaping_spec() == *spec);
            if !own.specs.iter().all(is_known) {
                continue;
            }
            let moves = |lever: &Lever| {
                Marked::of(chart, copy.path(), &lever.flags())
                    .is_some_and(|other| other.stems() == own.stems() && other.specs != own.specs)
            };
            hashed.lever = hashed.levers(chart, &own).into_iter().take(TRIES).find(moves);
            if hashed.lever.is_some() {
                return Some(hashed);
            }
            without_lever.get_or_insert(hashed);
        }
        without_lever
    }

    fn new(site: Site) -> Self {
        let body = site.lines[site.spec + 1..site.end].join("\n");
        if !body.contains('$') {
            return Self {
                site,
                argument: ".".into(),
                prelude: "{{- with . }}".into(),
                lever: None,
            };
        }
        let (mut pairs, mut prelude) = (String::new(), String::new());
        for name in free_variables(&body) {
            pairs += &format!(" `{name}` ${name}");
            prelude += &format!("{{{{- ${name} := .{name} }}}}");
        }
        prelude += "{{- $ := .plantedRoot }}{{- with .plantedDot }}";
        let argument = format!("(dict `plantedRoot` $ `plantedDot` .{pairs})");
        Self { site, argument, prelude, lever: None }
    }

    fn body(&self) -> &[String] {
        &self.site.lines[self.site.spec + 1..self.site.end]
    }

    fn call(&self, helper: &str) -> String {
        format!("include `{helper}` {}", self.argument)
    }

    fn definition(&self, helper: &str, body: &[String]) -> String {
        let (prelude, body) = (&self.prelude, body.join("\n"));
        format!("{{{{- define `{helper}` }}}}{prelude}\n{body}\n{{{{- end }}}}{{{{- end }}}}\n")
    }

    /// With this name, these lines before the helper's, and these other helpers.
    fn files(&self, name: &str, fields: &str, helpers: &str) -> Files {
        let mut site = self.site.clone();
        site.rename(&format!("{MARK}{name}"));
        let spec = format!("{fields}{{{{- {} }}}}", self.call("planted.spec"));
        site.lines.splice(site.spec + 1..site.end, [spec]);
        [site.file(), site.helpers(self.definition("planted.spec", self.body()) + helpers)].into()
    }

    fn name(&self, hashed: &str) -> String {
        format!("{}-{{{{ {hashed} | {HASH} }}}}", self.site.name_text())
    }

    fn sound(&self) -> Files {
        self.files(&self.name(&self.call("planted.spec")), "", "")
    }

    fn with_field(&self, text: &str) -> Files {
        self.files(&self.name(&self.call("planted.spec")), &format!("  planted: {text}\n"), "")
    }

    fn hashing(&self, hashed: &str) -> Option<Files> {
        self.lever.as_ref().map(|_| self.files(&self.name(hashed), "", ""))
    }

    fn hashing_spec(&self, filter: &str) -> Option<Files> {
        self.hashing(&format!("{} | {filter}", self.call("planted.spec")))
    }

    fn omitting_values(&self) -> Option<Files> {
        let mut keys = self.lever.as_ref()?.assignment.split(['.', '=']);
        let key = keys.nth(self.site.chart_folder().matches("charts/").count())?;
        self.hashing(&format!("omit $.Values `{key}` | toJson"))
    }

    fn lacking_line(&self) -> Option<Files> {
        let field = format!(".{}", self.lever.as_ref()?.key);
        let mut copy = self.body().to_vec();
        copy.retain(|line| !(line.contains(&field) && line.contains(": ")));
        let name = self.name(&self.call("planted.copy"));
        Some(self.files(&name, "", &self.definition("planted.copy", &copy)))
    }

    fn cut_off(&self) -> Option<Files> {
        let hash = format!("{} | {HASH}", self.call("planted.spec"));
        let name = format!("{{{{ printf `%s-workers-%s` $.Release.Name ({hash}) | trunc 55 }}}}");
        self.lever.as_ref().map(|_| self.files(&name, "", ""))
    }

    /// Those that the spec both names and shows come first.
    fn levers(&self, chart: &Original, own: &Marked) -> Vec<Lever> {
        let (body, specs) = (self.body().join("\n"), json!(own.specs).to_string());
        let signs = |lever: &Lever| {
            let text = lever.old.as_str().map_or(lever.old.to_string(), str::to_owned);
            usize::from(body.contains(&format!(".{}", lever.key)))
                + usize::from(text.len() > 2 && specs.contains(&text))
        };
        let mut all: Vec<_> =
            chart.values().iter().flat_map(|values| Lever::all("", values)).collect();
        all.retain(|lever| signs(lever) > 0);
        all.sort_by_key(|lever| std::cmp::Reverse(signs(lever)));
        all
    }
}

/// The variables that the text uses and does not declare.
fn free_variables(text: &str) -> BTreeSet<&str> {
    fn names(text: &str) -> impl Iterator<Item = &str> {
        let rests = text.split('$').skip(1);
        rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
    }
    let actions = || text.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
    let declared: BTreeSet<_> = actions()
        .filter_map(|action| action.split_once(":="))
        .flat_map(|(left, _)| names(left))
        .collect();
    actions().flat_map(names).filter(|name| !name.is_empty() && !declared.contains(name)).collect()
}

impl Lever {
    /// For each text and number in the map at `path`, and in the first item of each list.
    fn all(path: &str, map: &Value) -> Vec<Self> {
        let mut all = Vec::new();
        for (key, value) in map.as_object().into_iter().flatten() {
            let lever = |own: &str, old: &Value, new: Value| Self {
                key: own.to_owned(),
                assignment: format!("{path}{key}={new}"),
                old: old.clone(),
            };
            all.extend(changed(value).map(|new| lever(key, value, new)));
            all.extend(Self::all(&format!("{path}{key}."), value));
            for (inner, old) in value[0].as_object().into_iter().flatten() {
                let mut list = value.clone();
                all.extend(changed(old).map(|new| {
                    list[0][inner] = new;
                    lever(inner, old, list)
                }));
            }
        }
        all
    }

    fn flags(&self) -> [&str; 2] {
        ["--set-json", &self.assignment]
    }
}

fn changed(value: &Value) -> Option<Value> {
    let text = value.as_str().map(|text| json!(format!("{text}0")));
    text.or(value.as_i64().map(|number| json!(number + 1)))
}

/// The rewritten templates of a render.
struct Marked {
    names: Vec<String>,
    specs: Vec<Value>,
}

impl Marked {
    fn of(chart: &Original, folder: &Path, flags: &[&str]) -> Option<Self> {
        let render = chart.render(folder, flags)?;
        let own = render.templates().filter(|template| template.id.name.starts_with(MARK));
        let (names, specs): (Vec<_>, _) =
            own.map(|one| (one.id.name.clone(), one.shaping_spec())).unzip();
        (!names.is_empty()).then_some(Self { names, specs })
    }

    /// The names without their hashes.
    fn stems(&self) -> Vec<&str> {
        self.names.iter().filter_map(|name| Some(name.rsplit_once('-')?.0)).collect()
    }
}

fn is_stale(chart: &Original, folder: &Path, around: &[&str], change: &[&str]) -> bool {
    let Some(before) = Marked::of(chart, folder, around) else { return false };
    Marked::of(chart, folder, &[around, change].concat())
        .is_some_and(|after| after.names == before.names && after.specs != before.specs)
}
