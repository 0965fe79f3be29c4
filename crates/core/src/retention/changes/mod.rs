//! What a new render changes for the pools: new templates, and the rollouts that they start.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::StoredObjects;
use crate::manifest::{Object, ObjectId};
use crate::refs::{Kinds, Reference, Role};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    pub created: Vec<ObjectId>,
    pub rollouts: Vec<Rollout>,
    /// Templates whose spec changes under the same name.
    pub in_place: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rollout {
    pub pool: ObjectId,
    pub changes: Vec<Change>,
}

/// Only a `spec` is ever compared, so a Secret's data cannot show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub from: ObjectId,
    pub to: ObjectId,
    /// `None` unless the release has both objects.
    pub specs: Option<(Value, Value)>,
}

/// Cluster API applies these to running machines.
const IN_PLACE_FIELDS: [&str; 7] = [
    "deletion",
    "minReadySeconds",
    "nodeDeletionTimeout",
    "nodeDrainTimeout",
    "nodeVolumeDetachTimeout",
    "readinessGates",
    "taints",
];

impl Changes {
    pub fn between<'a>(
        stored: Option<&StoredObjects>,
        rendered: impl Iterator<Item = &'a Object>,
        kinds: &Kinds,
    ) -> Self {
        let rendered: Vec<_> = rendered.collect();
        let deployed = |id| Some(&stored?.get(id).filter(|stored| stored.tracked)?.entry.object);
        let old = by_name(stored.into_iter().flat_map(StoredObjects::objects));
        let new = by_name(rendered.iter().copied());
        let mut changes = Self::default();
        for object in rendered {
            match (kinds.role(&object.id.kind), deployed(&object.id)) {
                (Role::Template | Role::BootstrapConfig, None) => {
                    changes.created.push(object.id.clone())
                }
                (Role::Template, Some(before)) => {
                    changes.in_place.extend(differing(
                        object,
                        before.shaping_spec(),
                        object.shaping_spec(),
                    ));
                }
                (role, Some(before)) if role.is_pool() => {
                    let switched = switches(before, object, kinds).into_iter().map(|(from, to)| {
                        let (before, after) = (find(&old, &from), find(&new, &to));
                        let spec = |object: &Object| json!({"spec": object.body["spec"]});
                        Change {
                            from: from.target(),
                            to: to.target(),
                            specs: before.map(spec).zip(after.map(spec)),
                        }
                    });
                    let own = differing(
                        object,
                        machine_fields(before, role),
                        machine_fields(object, role),
                    );
                    let all: Vec<_> = switched.chain(own).collect();
                    if !all.is_empty() {
                        changes.rollouts.push(Rollout { pool: object.id.clone(), changes: all });
                    }
                }
                _ => {}
            }
        }
        changes
    }
}

type ByName<'a> = HashMap<&'a str, Vec<&'a Object>>;

fn by_name<'a>(objects: impl Iterator<Item = &'a Object>) -> ByName<'a> {
    let mut index = ByName::new();
    objects.for_each(|object| index.entry(&object.id.name).or_default().push(object));
    index
}

fn find<'a>(index: &ByName<'a>, reference: &Reference) -> Option<&'a Object> {
    index.get(reference.name.as_str())?.iter().copied().find(|object| reference.names(&object.id))
}

fn differing(object: &Object, before: Value, after: Value) -> Option<Change> {
    let specs = (before != after).then(|| (json!({"spec": before}), json!({"spec": after})))?;
    Some(Change { from: object.id.clone(), to: object.id.clone(), specs: Some(specs) })
}

/// The machine and bootstrap references that now name something else. They are paired by their
/// key, since a new API version may move them.
fn switches(before: &Object, after: &Object, kinds: &Kinds) -> Vec<(Reference, Reference)> {
    let under = |pool, keys: &[&str]| {
        let is_under =
            |r: &Reference| keys.iter().any(|key| r.pointer().ends_with(&format!("/{key}/name")));
        kinds.references(pool).into_iter().find(is_under)
    };
    [&["infrastructureRef", "infrastructureTemplate"][..], &["configRef"]]
        .into_iter()
        .filter_map(|keys| under(before, keys).zip(under(after, keys)))
        .filter(|(from, to)| (&from.kind.kind, &from.name) != (&to.kind.kind, &to.name))
        .collect()
}

/// The pool's own fields that replace its machines when they change, references aside.
fn machine_fields(pool: &Object, role: Role) -> Value {
    let spec = pool.shaping_spec();
    let fields = |value: &Value, keep: &dyn Fn(&str) -> bool| -> Map<_, _> {
        let all = value.as_object().cloned().unwrap_or_default();
        all.into_iter().filter(|(key, _)| keep(key)).collect()
    };
    if role == Role::ControlPlane {
        return fields(&spec, &|key| key == "version" || key.ends_with("ConfigSpec")).into();
    }
    let mut machine = fields(&spec["template"]["spec"], &|key| {
        key != "infrastructureRef" && !IN_PLACE_FIELDS.contains(&key)
    });
    if let Some(Value::Object(bootstrap)) = machine.get_mut("bootstrap") {
        bootstrap.remove("configRef");
    }
    json!({"template": {"spec": machine}})
}
