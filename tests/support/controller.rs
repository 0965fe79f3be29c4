//! Does to a namespace what Cluster API's controllers would, one step at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::api::{Namespace, name_of};

pub const MACHINE_TEMPLATE: &str = "DemoMachineTemplate";
pub const CONFIG_TEMPLATE: &str = "DemoConfigTemplate";

/// Objects by `Kind/name`.
pub type Objects = BTreeMap<String, Value>;

pub fn reference(kind: &str, name: &str) -> Value {
    json!({"apiVersion": Namespace::api_version(kind), "kind": kind, "name": name})
}

impl Namespace {
    /// Starts each pool's rollout: a MachineSet for a MachineDeployment, and a clone of its
    /// template for a control plane.
    pub fn roll(&self) {
        for (kind, name, fields) in self.wanted_by_pools() {
            if self.get(kind, &name).is_none() {
                self.create(kind, &name, fields);
            }
        }
    }

    /// Finishes every rollout.
    pub fn drain(&self) {
        self.roll();
        let wanted: Vec<_> = self.wanted_by_pools().into_iter().map(|(_, name, _)| name).collect();
        for kind in ["MachineSet", "DemoMachine"] {
            self.names(kind)
                .iter()
                .filter(|name| !wanted.contains(name))
                .for_each(|name| self.delete(kind, name));
        }
    }

    fn wanted_by_pools(&self) -> Vec<(&'static str, String, Value)> {
        let suffixed = |pool: &Value| {
            let mut hasher = DefaultHasher::new();
            named_in(&pool["spec"]).hash(&mut hasher);
            format!("{}-{:05x}", name_of(pool), hasher.finish() & 0xfffff)
        };
        let sets = self.list("MachineDeployment").into_iter().map(|pool| {
            // Like the real controller, copy the annotations, Helm's among them.
            let metadata = json!({"annotations": pool["metadata"]["annotations"], "ownerReferences": [owner(&pool)]});
            ("MachineSet", suffixed(&pool), json!({"metadata": metadata, "spec": pool["spec"]}))
        });
        let clones = self.list("DemoControlPlane").into_iter().filter_map(|plane| {
            let template =
                plane["spec"]["machineTemplate"]["infrastructureRef"]["name"].as_str()?;
            Some(("DemoMachine", suffixed(&plane), clone_of(template)))
        });
        sets.chain(clones).collect()
    }

    /// A MachineSet that belongs to no release.
    pub fn hold(&self, kind: &str, template: &str) -> String {
        let name = format!("holds-{template}");
        let spec = json!({"replicas": 2, "template": {"spec": {"infrastructureRef": reference(kind, template)}}});
        self.create("MachineSet", &name, json!({"spec": spec}));
        name
    }

    pub fn objects(&self, kinds: &[&str]) -> Objects {
        let of_kind = |kind: &&str| {
            let listed = self.list(kind).into_iter();
            listed
                .map(|object| (format!("{kind}/{}", name_of(&object)), object))
                .collect::<Vec<_>>()
        };
        kinds.iter().flat_map(of_kind).collect()
    }

    pub fn templates(&self) -> Objects {
        self.objects(&[MACHINE_TEMPLATE, CONFIG_TEMPLATE])
    }

    /// The sizes that the machine templates have, sorted.
    pub fn sizes(&self) -> Vec<String> {
        let size = |template: &Value| {
            template["spec"]["template"]["spec"]["size"].as_str().unwrap().to_owned()
        };
        let mut sizes: Vec<_> = self.list(MACHINE_TEMPLATE).iter().map(size).collect();
        sizes.sort();
        sizes
    }

    #[track_caller]
    pub fn template_of_size(&self, size: &str) -> String {
        name_of(
            self.list(MACHINE_TEMPLATE)
                .iter()
                .find(|t| t["spec"]["template"]["spec"]["size"] == size)
                .unwrap(),
        )
    }

    /// The templates that pools, MachineSets and clones name, as `Kind/name`.
    pub fn referenced(&self) -> BTreeSet<String> {
        let holders = self.objects(&["MachineDeployment", "MachineSet", "DemoControlPlane"]);
        let cloned = self.list("DemoMachine").into_iter().map(|clone| {
            let template = clone["metadata"]["annotations"]["cluster.x-k8s.io/cloned-from-name"]
                .as_str()
                .unwrap();
            format!("{MACHINE_TEMPLATE}/{template}")
        });
        holders.values().flat_map(|holder| named_in(&holder["spec"])).chain(cloned).collect()
    }

    /// Runs `step`, and checks that no template in use went or was replaced, and none is missing.
    #[track_caller]
    pub fn guarding<T>(&self, step: impl FnOnce() -> T) -> T {
        let (before, in_use) = (self.templates(), self.referenced());
        let result = step();
        let after = self.templates();
        for id in in_use {
            assert_eq!(
                after.get(&id).map(|t| &t["metadata"]["uid"]),
                Some(&before[&id]["metadata"]["uid"]),
                "{id}"
            );
        }
        for id in self.referenced() {
            assert!(after.contains_key(&id), "{id} is referenced and missing");
        }
        result
    }

    /// No template is missing, and none is there that nothing references.
    #[track_caller]
    pub fn assert_tidy(&self) {
        assert_eq!(self.templates().into_keys().collect::<BTreeSet<_>>(), self.referenced());
    }
}

/// A controller's owner reference to `object`.
pub fn owner(object: &Value) -> Value {
    let (name, uid) = (&object["metadata"]["name"], &object["metadata"]["uid"]);
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": name, "uid": uid, "controller": true})
}

pub fn clone_of(template: &str) -> Value {
    json!({"metadata": {"annotations": {
        "cluster.x-k8s.io/cloned-from-name": template,
        "cluster.x-k8s.io/cloned-from-groupkind": "DemoMachineTemplate.infrastructure.cluster.x-k8s.io",
    }}})
}

fn named_in(spec: &Value) -> Vec<String> {
    let machine = &spec["template"]["spec"];
    [
        &machine["infrastructureRef"],
        &machine["bootstrap"]["configRef"],
        &spec["machineTemplate"]["infrastructureRef"],
    ]
    .into_iter()
    .filter_map(|reference| {
        Some(format!("{}/{}", reference["kind"].as_str()?, reference["name"].as_str()?))
    })
    .collect()
}
