//! Two releases in one namespace, and a model of what Helm and the controllers do between upgrades.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::*;
use crate::manifest::ObjectId;

const RELEASES: [&str; 2] = ["gpu", "gpu-large"];

#[derive(Clone, Debug)]
enum Event {
    Upgrade {
        release: usize,
        size: u8,
        boot: u8,
    },
    /// The controller makes the MachineSet of each MachineDeployment's present spec.
    Roll,
    /// One old MachineSet goes, and perhaps leaves a Machine's clone behind.
    Drain {
        index: usize,
        orphan: bool,
    },
    /// Another release's annotations appear on an object.
    TakeOver {
        index: usize,
    },
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        4 => (0..2_usize, 0..4_u8, 0..3_u8).prop_map(|(release, size, boot)| Event::Upgrade { release, size, boot }),
        3 => Just(Event::Roll),
        3 => (0..8_usize, any::<bool>()).prop_map(|(index, orphan)| Event::Drain { index, orphan }),
        1 => (0..20_usize).prop_map(|index| Event::TakeOver { index }),
    ]
}

#[derive(Default)]
struct World {
    live: BTreeMap<ObjectId, Object>,
    manifests: [Vec<Object>; 2],
}

fn render(release: &str, size: u8, boot: u8) -> Vec<Object> {
    let secret = object("Secret", &format!("{release}-{boot}"), json!({}));
    let config = naming("ConfigTemplate", &format!("{release}-{boot}"), &[&secret]);
    let machine = object("DemoMachineTemplate", &format!("{release}-{size}"), json!({}));
    let pool = naming("MachineDeployment", release, &[&machine, &config]);
    vec![secret, config, machine, pool]
}

fn claim(object: &mut Object, release: &str) {
    let annotations =
        json!({ReleaseId::NAME_ANNOTATION: release, ReleaseId::NAMESPACE_ANNOTATION: "ns"});
    object.body["metadata"]["annotations"] = annotations;
}

impl World {
    fn of_kind(&self, kind: &str) -> Vec<Object> {
        self.live.values().filter(|object| object.id.kind.kind == kind).cloned().collect()
    }

    /// `Kind/name` of all that a machine or a pool needs, worked out without the code under test.
    fn needed(&self) -> BTreeSet<String> {
        let names = |object: &Object| {
            let references = object.body["spec"]["refs"].as_array().cloned().unwrap_or_default();
            let clone = object.annotation("cluster.x-k8s.io/cloned-from-name");
            (references.iter().map(|r| {
                format!("{}/{}", r["kind"].as_str().unwrap(), r["name"].as_str().unwrap())
            }))
            .chain(clone.map(|name| format!("DemoMachineTemplate/{name}")))
            .collect::<Vec<_>>()
        };
        let roots = ["MachineDeployment", "MachineSet", "DemoMachine"]
            .map(|kind| self.of_kind(kind))
            .concat();
        let direct: BTreeSet<_> = roots.iter().flat_map(names).collect();
        let used = self.live.values().filter(|object| direct.contains(&object.id.to_string()));
        used.flat_map(names).chain(direct.clone()).collect()
    }

    fn upgrade(&mut self, index: usize, size: u8, boot: u8) {
        let (name, id) = (RELEASES[index], release(RELEASES[index]));
        let mut next = render(name, size, boot);
        let stored = std::mem::take(&mut self.manifests[index]);
        let lives: Vec<_> = self.live.values().map(live).collect();
        let superseded = stored.iter().filter(|old| !next.iter().any(|new| new.id == old.id));
        let subjects: Vec<_> = superseded
            .map(|old| {
                let live = lives.iter().find(|live| live.id == old.id);
                Subject {
                    id: &old.id,
                    release: Some(&id),
                    standing: Intent::Leaving,
                    live,
                    stored: Some(old),
                }
            })
            .collect();
        let verdicts = decide(&Scene {
            kinds: &Kinds::default(),
            subjects: &subjects,
            rendered: &next.iter().collect::<Vec<_>>(),
            live: &lives.iter().collect::<Vec<_>>(),
            deployments: &[(&next[3].id, &id)],
            caution: Caution::None,
        });
        for (subject, verdict) in subjects.iter().zip(verdicts) {
            let is_foreign =
                self.live[subject.id].annotation(ReleaseId::NAME_ANNOTATION) != Some(name);
            assert_eq!(matches!(verdict, Verdict::Foreign { .. }), is_foreign, "{}", subject.id);
            match verdict {
                Verdict::Unused => drop(self.live.remove(subject.id)),
                // The upgrade is refused, and goes ahead once the user has marked the object `keep`.
                Verdict::Foreign { .. } => {}
                _ => next.extend(subject.stored.cloned()),
            }
        }
        for mut object in next.clone() {
            claim(&mut object, name);
            self.live.insert(object.id.clone(), object);
        }
        self.manifests[index] = next;
    }

    fn current_sets(&self) -> Vec<Object> {
        let set = |pool: &Object| {
            let mut set =
                object("MachineSet", &pool.body["spec"].to_string(), pool.body["spec"].clone());
            set.body["metadata"]["labels"] =
                json!({"cluster.x-k8s.io/deployment-name": pool.id.name});
            claim(&mut set, &pool.id.name);
            set
        };
        self.of_kind("MachineDeployment").iter().map(set).collect()
    }

    fn apply(&mut self, event: &Event) {
        match *event {
            Event::Upgrade { release, size, boot } => self.upgrade(release, size, boot),
            Event::Roll => {
                self.live.extend(self.current_sets().into_iter().map(|set| (set.id.clone(), set)))
            }
            Event::Drain { index, orphan } => {
                let mut old = [self.of_kind("MachineSet"), self.of_kind("DemoMachine")].concat();
                old.retain(|holder| !self.current_sets().contains(holder));
                let Some(gone) = old.get(index % old.len().max(1)) else { return };
                self.live.remove(&gone.id);
                if orphan && gone.id.kind.kind == "MachineSet" {
                    let mut clone = object("DemoMachine", &gone.id.name, json!({}));
                    clone.body["metadata"]["annotations"] = json!({
                        "cluster.x-k8s.io/cloned-from-name": gone.body["spec"]["refs"][0]["name"],
                        "cluster.x-k8s.io/cloned-from-groupkind": "DemoMachineTemplate.infrastructure.cluster.x-k8s.io",
                    });
                    self.live.insert(clone.id.clone(), clone);
                }
            }
            Event::TakeOver { index } => {
                let templates = self
                    .live
                    .values_mut()
                    .filter(|object| object.id.kind.kind == "DemoMachineTemplate");
                templates.skip(index).take(1).for_each(|template| claim(template, "stranger"));
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn nothing_needed_is_dropped_and_only_current_objects_remain(events in prop::collection::vec(event(), 0..40)) {
        let mut world = World::default();
        for event in &events {
            world.apply(event);
            let there: BTreeSet<_> = world.live.keys().map(ToString::to_string).collect();
            prop_assert!(world.needed().is_subset(&there), "after {event:?}");
        }

        (0..2).for_each(|release| world.upgrade(release, 0, 0));
        world.live.retain(|id, _| !["MachineSet", "DemoMachine"].contains(&id.kind.kind.as_str()));
        world.apply(&Event::Roll);
        for (index, name) in RELEASES.into_iter().enumerate() {
            world.upgrade(index, 0, 0);
            let is_own = |o: &&Object| o.annotation(ReleaseId::NAME_ANNOTATION) == Some(name) && o.id.kind.kind != "MachineSet";
            let own: BTreeSet<_> = world.live.values().filter(is_own).map(|object| object.id.clone()).collect();
            prop_assert_eq!(own, render(name, 0, 0).into_iter().map(|object| object.id).collect());
        }
    }
}
