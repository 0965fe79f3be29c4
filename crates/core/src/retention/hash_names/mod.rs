//! `--hash-names`: gives a template a new name when its spec changes and the chart keeps the name.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Live, Stored, StoredObjects};
use crate::manifest::edit::Edit;
use crate::manifest::{Entry, Object, ObjectId};
use crate::problem::Problem;
use crate::refs::{Kinds, Reference, Role};

/// Cluster API copies template names into label values, which hold 63 characters.
const MAX_NAME: usize = 63;
const HASH_DIGITS: usize = 10;

/// The new name of each renamed object, by the name that the chart gave it.
#[derive(Debug, Default)]
pub struct Renames(BTreeMap<ObjectId, String>);

impl Renames {
    /// `rendered` are the render's holders, templates among them.
    pub fn plan(rendered: &[Entry], stored: &StoredObjects, kinds: &Kinds) -> Result<Self> {
        let mut waiting = immutable(rendered, kinds);
        let mut renames = Self::default();
        // A template is hashed after those that it references, since their names are in its spec.
        while !waiting.is_empty() {
            let mut unnamed: HashMap<_, Vec<_>> = HashMap::new();
            for object in &waiting {
                unnamed.entry(&object.id.name).or_default().push(&object.id);
            }
            let is_ready = |object: &&Object| {
                let waits = |r: &Reference| {
                    let ids = unnamed.get(&r.name).into_iter().flatten();
                    ids.into_iter().any(|id| r.names(id) && **id != object.id)
                };
                !kinds.references(object).iter().any(waits)
            };
            let (ready, rest): (Vec<_>, Vec<_>) = waiting.iter().copied().partition(is_ready);
            if ready.is_empty() {
                let unchanged =
                    |o: &&Object| stored.get(&o.id).is_none_or(|s| same(s, &o.shaping_spec()));
                let Some(changed) = rest.iter().find(|object| !unchanged(object)) else { break };
                let what =
                    format!("{} is in a circle of templates that reference each other", changed.id);
                return Err(Problem::refusal(what, "rename them in the chart").into());
            }
            for object in ready {
                let spec = renames.rewritten(object, kinds).shaping_spec();
                if let Some(name) = choose_name(&object.id, &spec, stored) {
                    renames.0.insert(object.id.clone(), name);
                }
            }
            waiting = rest;
        }
        renames.check_distinct(rendered)?;
        Ok(renames)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each renamed object, as the chart names it and as it is named now.
    pub fn iter(&self) -> impl Iterator<Item = (&ObjectId, ObjectId)> {
        self.0.iter().map(|(id, name)| (id, named(id, name)))
    }

    /// The names to change in `object`: its own, and those that it references.
    pub fn edits(&self, object: &Object, kinds: &Kinds) -> Vec<Edit> {
        let own = self.0.get(&object.id).map(|name| Edit::new("/metadata/name", name));
        own.into_iter().chain(self.reference_edits(object, kinds)).collect()
    }

    fn reference_edits(&self, object: &Object, kinds: &Kinds) -> Vec<Edit> {
        let edit = |reference: Reference| {
            let (_, name) = self.0.iter().find(|(id, _)| reference.names(id))?;
            Some(Edit::new(reference.pointer(), name))
        };
        kinds.references(object).into_iter().filter_map(edit).collect()
    }

    fn rewritten(&self, object: &Object, kinds: &Kinds) -> Object {
        let mut rewritten = object.clone();
        self.reference_edits(object, kinds).iter().for_each(|edit| edit.apply(&mut rewritten.body));
        rewritten
    }

    fn check_distinct(&self, rendered: &[Entry]) -> Result<(), Problem> {
        let mut taken: HashSet<_> = rendered.iter().map(|entry| entry.object.id.clone()).collect();
        match self.iter().find(|(_, new)| !taken.insert(new.clone())) {
            None => Ok(()),
            Some((old, new)) => Err(Problem::refusal(
                format!("{old} would be renamed to {}, which the render already has", new.name),
                "rename one of them in the chart",
            )),
        }
    }

    /// A pool of someone else's would silently stay on the old spec.
    pub fn check_outside_pools<'a>(
        &self,
        stored: &StoredObjects,
        live: impl Iterator<Item = &'a Live>,
        is_ours: impl Fn(&'a ObjectId) -> bool,
        kinds: &Kinds,
    ) -> Result<(), Problem> {
        let is_new = |new: &ObjectId| !stored.get(new).is_some_and(|stored| stored.tracked);
        let fresh: Vec<_> = self.iter().filter(|(_, new)| is_new(new)).collect();
        let mut lines = Vec::new();
        for pool in live {
            let role = kinds.role(&pool.id.kind);
            for (old, _) in fresh.iter().filter(|_| role.is_pool() || role == Role::ClusterClass) {
                if pool.references.iter().any(|reference| reference.names(old))
                    && !is_ours(&pool.id)
                {
                    lines
                        .push(format!("\n  {} in {} references {old}", pool.id, pool.id.namespace));
                }
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        Err(Problem::refusal(
            format!(
                "--hash-names cannot rename a template that a pool outside the release uses{}",
                lines.concat()
            ),
            "give that pool a template of its own, or move it into the release",
        ))
    }
}

/// Templates, and the bootstrap configs of MachinePools.
fn immutable<'a>(rendered: &'a [Entry], kinds: &Kinds) -> Vec<&'a Object> {
    let objects = || rendered.iter().filter(|entry| entry.is_charted()).map(|entry| &entry.object);
    let configs: Vec<_> = objects()
        .filter(|object| kinds.role(&object.id.kind) == Role::MachinePool)
        .flat_map(|pool| kinds.references(pool))
        .filter(|reference| reference.pointer().ends_with("/bootstrap/configRef/name"))
        .collect();
    let is_config = |id| configs.iter().any(|reference| reference.names(id));
    objects().filter(|object| kinds.is_template(&object.id.kind) || is_config(&object.id)).collect()
}

/// `None` to keep the chart's name.
fn choose_name(id: &ObjectId, spec: &Value, stored: &StoredObjects) -> Option<String> {
    let hashed = hashed_name(&id.name, spec);
    let (plain, renamed) = (stored.get(id), stored.get(&named(id, &hashed)));
    let in_use = |stored: &Stored| stored.tracked && !stored.entry.document.is_held();
    let rename = match plain {
        Some(plain) if same(plain, spec) => !in_use(plain) && renamed.is_some_and(in_use),
        Some(_) => true,
        // The chart's name has left the release, but may live on with its first spec.
        None => renamed.is_some() || stored.objects().any(|object| is_renamed_from(object, id)),
    };
    rename.then_some(hashed)
}

fn same(stored: &Stored, spec: &Value) -> bool {
    canonical(&stored.entry.object.shaping_spec()) == canonical(spec)
}

fn is_renamed_from(object: &Object, id: &ObjectId) -> bool {
    let stem = object.id.name.rsplit_once('-').map_or("", |(stem, _)| stem);
    (&object.id.namespace, &object.id.kind) == (&id.namespace, &id.kind)
        && id.name.starts_with(stem)
        && object.id.name == hashed_name(&id.name, &object.shaping_spec())
}

fn named(id: &ObjectId, name: &str) -> ObjectId {
    ObjectId { name: name.to_owned(), ..id.clone() }
}

/// A stored format, described in docs/hash-names.md: any change here would replace users' nodes.
pub fn hashed_name(name: &str, spec: &Value) -> String {
    let room = MAX_NAME - HASH_DIGITS - 1;
    let mut hasher = Sha256::new();
    let stem = if name.len() > room {
        // Names that differ only in the part cut off must still come out distinct.
        hasher.update(format!("{name}\n"));
        name[..name.floor_char_boundary(room)].trim_end_matches(['-', '.'])
    } else {
        name
    };
    hasher.update(canonical(spec));
    format!("{stem}-{}", &hex::encode(hasher.finalize())[..HASH_DIGITS])
}

/// JSON with sorted keys, no spaces, and whole numbers without a fraction. Strings lose their final
/// line breaks: Helm 4.2 takes them off a block scalar that ends a document, and Helm 3 does not.
fn canonical(value: &Value) -> String {
    match value {
        Value::Object(map) => {
            let sorted: BTreeMap<_, _> = map.iter().collect();
            let field = |(key, value): (&String, _)| {
                format!("{}:{}", Value::from(key.as_str()), canonical(value))
            };
            format!("{{{}}}", sorted.into_iter().map(field).collect::<Vec<_>>().join(","))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => float.to_string(),
            None => number.to_string(),
        },
        Value::String(text) => Value::from(text.trim_end_matches('\n')).to_string(),
        other => other.to_string(),
    }
}
