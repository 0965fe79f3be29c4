//! Everything that the rules judge.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::finding::{Finding, Location};
use super::locate::Locator;
use super::rendered::{Position, Rendering};
use super::rules::RuleId;
use super::runner::{Drift, Failure, Fixture, Inputs, Lookups, Override};
use super::secrets::Secrets;
use super::template::{Definition, Templates};
use super::values::ValuesPath;
use super::wildcard;
use crate::config::Settings;
use holdfast_core::manifest::GroupKind;
use holdfast_core::refs::{Kinds, Role};

/// One set of values that renders.
pub struct Case {
    pub fixture: Fixture,
    /// The collection that the linter left empty.
    pub emptied: Option<Override>,
    pub lookups: Lookups,
    pub rendering: Rendering,
    pub variations: Vec<Variation>,
}

/// The same case with one thing different.
pub struct Variation {
    pub cause: Cause,
    pub rendering: Rendering,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Cause {
    /// The chart of `--against`. Only this one comes before the case, not after it.
    OldChart,
    /// The rendering is empty if nothing changed.
    Drift(Drift),
    /// The rendering has only the documents that changed.
    Value(ValuesPath),
}

impl Case {
    pub fn new(fixture: Fixture, rendering: Rendering, lookups: Lookups) -> Self {
        Self { fixture, emptied: None, lookups, rendering, variations: Vec::new() }
    }

    pub fn name(&self) -> String {
        match &self.emptied {
            Some(emptied) => format!("{} with {} empty", self.fixture.name(), emptied.path),
            None => self.fixture.name().to_owned(),
        }
    }

    pub fn varied_by(&self, cause: &Cause) -> Option<&Rendering> {
        self.variations
            .iter()
            .find(|variation| variation.cause == *cause)
            .map(|variation| &variation.rendering)
    }
}

pub struct Evidence<'a> {
    /// `None` for YAML that comes already rendered.
    pub templates: Option<&'a Templates<'a>>,
    pub inputs: &'a Inputs,
    pub config: &'a Settings,
    pub kinds: Kinds,
    pub cases: Vec<Case>,
    pub failures: Vec<(Fixture, Failure)>,
    pub secrets: Secrets,
    pub locator: Locator<'a>,
    definitions: OnceCell<Vec<Definition>>,
    rendered_kinds: OnceCell<BTreeSet<GroupKind>>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        templates: Option<&'a Templates<'a>>,
        inputs: &'a Inputs,
        config: &'a Settings,
    ) -> Self {
        Self {
            templates,
            inputs,
            config,
            kinds: config.kinds.clone(),
            cases: Vec::new(),
            failures: Vec::new(),
            secrets: Secrets::default(),
            locator: Locator::new(templates),
            definitions: OnceCell::new(),
            rendered_kinds: OnceCell::new(),
        }
    }

    /// A finding at a line of a case's render.
    pub fn finding(
        &self,
        rule: RuleId,
        case: &Case,
        at: &Position,
        message: String,
        help: impl Into<String>,
    ) -> Finding {
        Finding::new(rule, self.locator.location(&case.rendering, at), message, help)
            .shown_by(&case.name())
    }

    fn definitions(&self) -> &[Definition] {
        self.definitions
            .get_or_init(|| self.templates.into_iter().flat_map(Templates::definitions).collect())
    }

    fn rendered_kinds(&self) -> &BTreeSet<GroupKind> {
        let items = self.cases.iter().flat_map(|case| &case.rendering.items);
        self.rendered_kinds.get_or_init(|| items.map(|item| item.object.id.kind.clone()).collect())
    }

    /// Some values make the chart write an object of this kind.
    pub fn defines_kind(&self, kind: &str) -> bool {
        // A kind that is all action could be anything; only a render can tell.
        let is_written = |definition: &Definition| {
            definition.kind.contains(char::is_alphabetic)
                && wildcard::matches(&definition.kind, kind)
        };
        self.rendered_kinds().iter().any(|known| known.kind == kind)
            || self.definitions().iter().any(is_written)
    }

    pub fn defines_templates(&self) -> bool {
        self.rendered_kinds().iter().any(|kind| self.kinds.is_template(kind))
            || self.definition_of(|role| role == Role::Template).is_some()
    }

    /// Where the chart's text first has an object in such a role.
    pub fn definition_of(&self, wanted: impl Fn(Role) -> bool) -> Option<Location> {
        let found = self.definitions().iter().find(|definition| {
            let mut kind = GroupKind::of(&definition.api_version, &definition.kind);
            if kind.group.is_empty()
                && !wildcard::is_known(&definition.api_version)
                && kind.kind.contains("Machine")
            {
                holdfast_core::refs::CORE_GROUP.clone_into(&mut kind.group);
            }
            wanted(self.kinds.role(&kind))
        });
        Some(self.templates?.chart.location(found?.place))
    }
}
