//! How the templates use each value, which says what other values are worth trying.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::output::Guard;
use super::value::{Depth, Form, Value};
use crate::values::{Step, ValuesPath};
use crate::wildcard;

/// An operand that depends on more values than this says little about any of them.
const MAX_READS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Literal {
    Text(Arc<str>),
    Number(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collection {
    Map,
    List,
}

#[derive(Default)]
pub struct Uses {
    compared: BTreeMap<ValuesPath, BTreeSet<Literal>>,
    collections: BTreeMap<ValuesPath, Collection>,
    /// The keys that `omit` or `unset` take out of some map.
    left_out: BTreeSet<Step>,
    /// The chart does not render without them.
    required: BTreeSet<ValuesPath>,
    /// They have a say in whether the chart calls `fail`.
    checked: BTreeSet<ValuesPath>,
    helper_names: BTreeSet<ValuesPath>,
}

impl Uses {
    /// The literals that decide a comparison with this value.
    pub fn literals<'a>(&'a self, leaf: &'a ValuesPath) -> impl Iterator<Item = &'a Literal> {
        self.compared.iter().filter(|(path, _)| path.stands_for(leaf)).flat_map(|(_, found)| found)
    }

    /// What a function or a loop takes this value for.
    pub fn collection(&self, leaf: &ValuesPath) -> Option<Collection> {
        self.collections.iter().find(|(path, _)| path.stands_for(leaf)).map(|(_, found)| *found)
    }

    /// What reads the map around this value may yet miss it.
    pub fn may_be_left_out(&self, leaf: &ValuesPath) -> bool {
        leaf.steps().iter().any(|step| self.left_out.contains(step))
    }

    pub fn is_required(&self, leaf: &ValuesPath) -> bool {
        self.required.iter().any(|path| path.stands_for(leaf))
    }

    pub fn is_checked(&self, leaf: &ValuesPath) -> bool {
        self.checked.iter().any(|path| path.stands_for(leaf))
    }

    /// No made-up value would do.
    pub fn names_helper(&self, leaf: &ValuesPath) -> bool {
        self.helper_names.iter().any(|path| path.stands_for(leaf))
    }

    /// A `fail` stands in this branch.
    pub(super) fn note_stop(&mut self, guard: &Guard) {
        for (path, _) in guard.tested() {
            self.required.extend(guard.is_for_empty(&path).then(|| path.clone()));
            self.checked.insert(path);
        }
    }

    pub(super) fn note_call(&mut self, function: &str, args: &[Value]) {
        let paths = |value: &Value| value.paths().map(|(path, _)| path.clone()).collect::<Vec<_>>();
        match (function, args) {
            ("eq" | "ne" | "has" | "contains" | "hasPrefix" | "hasSuffix", _) => {
                self.note_comparison(args, &[0]);
            }
            ("lt" | "le" | "gt" | "ge", _) => self.note_comparison(args, &[-1, 0, 1]),
            ("required", [_, value]) => self.required.extend(paths(value)),
            ("include", [name, _]) => self.helper_names.extend(paths(name)),
            ("omit" | "unset", [_, keys @ ..]) => {
                self.left_out
                    .extend(keys.iter().filter_map(Value::literal).cloned().map(Step::Key));
            }
            _ => {}
        }
        let (collection, operands) = match (function, args) {
            ("merge" | "mergeOverwrite" | "keys" | "values", _) => (Collection::Map, args),
            ("omit" | "pick" | "hasKey" | "get" | "set" | "unset", [_, ..]) => {
                (Collection::Map, &args[..1])
            }
            ("concat" | "first" | "last" | "uniq" | "compact" | "sortAlpha", _) => {
                (Collection::List, args)
            }
            ("append" | "prepend" | "without", [_, ..]) => (Collection::List, &args[..1]),
            ("join" | "has", [_, rest @ ..]) => (Collection::List, rest),
            _ => return,
        };
        operands.iter().for_each(|operand| self.note_collection(operand, collection));
    }

    pub(super) fn note_collection(&mut self, value: &Value, collection: Collection) {
        for (path, _) in value.paths() {
            let known = self.collections.entry(path.clone()).or_insert(collection);
            *known = collection.min(*known);
        }
    }

    /// `offsets` lead from a number to those on each side of the comparison.
    fn note_comparison(&mut self, args: &[Value], offsets: &[i64]) {
        let forms = args.iter().flat_map(|arg| &arg.forms).flat_map(|form| match form {
            Form::List(items) => items.iter().flat_map(|item| &item.forms).collect(),
            form => vec![form],
        });
        let literals = forms.flat_map(|form| match form {
            Form::Text(text) if wildcard::is_known(text) => vec![Literal::Text(text.clone())],
            Form::Number(number) => {
                offsets.iter().map(|by| Literal::Number(number.saturating_add(*by))).collect()
            }
            _ => Vec::new(),
        });
        let literals: Vec<_> = literals.collect();
        for reads in args.iter().map(|arg| arg.all_reads(Depth::Contents)) {
            if reads.len() <= MAX_READS {
                for (path, _) in reads.into_iter().filter(|(_, depth)| *depth == Depth::Contents) {
                    self.compared.entry(path).or_default().extend(literals.iter().cloned());
                }
            }
        }
    }
}
