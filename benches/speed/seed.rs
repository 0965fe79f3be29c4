//! The namespaces that are measured, on a server with a management cluster's kinds and schemas.

use std::path::PathBuf;
use std::sync::Once;

use serde_json::{Map, Value, json};

use crate::support::api::Api;
use crate::support::controller::{MACHINE_TEMPLATE, clone_of, owner, reference};
use crate::support::release::Release;
use crate::support::{Helm, repository};

const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";
/// With the tests' own, they make 24 kinds of holder.
const MORE_KINDS: [(&str, &str); 10] = [
    ("DemoCluster", INFRASTRUCTURE),
    ("DemoClusterTemplate", INFRASTRUCTURE),
    ("OtherCluster", INFRASTRUCTURE),
    ("OtherMachine", INFRASTRUCTURE),
    ("OtherMachineTemplate", INFRASTRUCTURE),
    ("OtherConfig", "bootstrap.cluster.x-k8s.io"),
    ("OtherConfigTemplate", "bootstrap.cluster.x-k8s.io"),
    ("DemoControlPlaneTemplate", "controlplane.cluster.x-k8s.io"),
    ("OtherControlPlane", "controlplane.cluster.x-k8s.io"),
    ("ClusterResourceSet", "addons.cluster.x-k8s.io"),
];
/// For each map in a schema. A provider's describes many times the fields that one object sets.
const UNUSED_FIELDS: usize = 40;
const WRITERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Templates {
    /// Two fields each, as Helm made them.
    Small,
    /// A virtual machine each. Helm has adopted them, so only their bodies show that none was edited.
    Real,
}

fn machine_file() -> PathBuf {
    repository().join("benches/speed/machine.yaml")
}

fn machine_spec() -> Value {
    let text = std::fs::read_to_string(machine_file()).unwrap();
    let mut spec: Value = serde_saphyr::from_str(&text).unwrap();
    (spec["size"], spec["zone"]) = (json!("spare"), json!("any"));
    spec
}

fn schema_of(sample: &Value) -> Value {
    match sample {
        Value::Object(fields) => {
            let description = "A setting of the machine that this object leaves at its default.";
            let unused = (0..UNUSED_FIELDS).map(|index| {
                (format!("option{index}"), json!({"type": "string", "description": description}))
            });
            let used = fields.iter().map(|(key, field)| (key.clone(), schema_of(field)));
            json!({"type": "object", "properties": used.chain(unused).collect::<Map<_, _>>()})
        }
        Value::Array(items) => {
            let all: Map<_, _> =
                items.iter().flat_map(|item| item.as_object().cloned().unwrap()).collect();
            json!({"type": "array", "items": schema_of(&all.into())})
        }
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::Number(_) => json!({"type": "integer"}),
        _ => json!({"type": "string"}),
    }
}

fn install_providers() {
    let (api, machine) = (Api::main(), schema_of(&machine_spec()["virtualMachine"]));
    let own = [(MACHINE_TEMPLATE, INFRASTRUCTURE), ("DemoMachine", INFRASTRUCTURE)];
    for (kind, group) in MORE_KINDS.into_iter().chain(own) {
        api.define(kind, group, |definition| {
            for version in definition["spec"]["versions"].as_array_mut().unwrap() {
                let mut spec = &mut version["schema"]["openAPIV3Schema"]["properties"]["spec"];
                if kind == MACHINE_TEMPLATE {
                    spec = &mut spec["properties"]["template"]["properties"]["spec"];
                }
                spec["properties"]["virtualMachine"] = machine.clone();
            }
        });
    }
    MORE_KINDS.iter().for_each(|(kind, group)| api.await_served(kind, group, "v1beta2", true));
}

pub fn of_chart(helm: Helm, chart: &str) -> Release {
    static PROVIDERS: Once = Once::new();
    PROVIDERS.call_once(install_providers);
    Release { chart: repository().join("testdata/charts").join(chart), ..Release::new(helm) }
}

fn for_each(count: usize, write: impl Fn(usize) + Sync) {
    std::thread::scope(|scope| {
        for first in 0..WRITERS {
            let write = &write;
            scope.spawn(move || (first..count).step_by(WRITERS).for_each(write));
        }
    });
}

fn labels(set: usize) -> Value {
    json!({"cluster.x-k8s.io/cluster-name": "c", "cluster.x-k8s.io/deployment-name": "pool", "machine-template-hash": format!("{set}")})
}

/// A release with `count` templates, each referenced by a MachineSet, and all but one superseded.
pub fn rolling_out(count: usize, templates: Templates) -> Release {
    let mut release = of_chart(Helm::V3, "lookup-loop");
    let spare = count - 1;
    // An install would open a connection for every template at once.
    release.upgrade_without_holdfast("--install --set loop=false").ok();
    let pool = release.get("MachineDeployment", "pool").unwrap();
    if templates == Templates::Real {
        release.values.push(format!("--set-file=machine={}", machine_file().display()));
        let metadata = json!({"labels": pool["metadata"]["labels"], "annotations": pool["metadata"]["annotations"]});
        let template =
            json!({"metadata": metadata, "spec": {"template": {"spec": machine_spec()}}});
        for_each(spare, |index| {
            release.create(MACHINE_TEMPLATE, &format!("pool-spare-{index}"), template.clone());
        });
    }
    release.upgrade_without_holdfast(&format!("--qps 5000 --set loop=false,spare={spare}")).ok();
    release.roll();
    for_each(spare, |index| {
        let labels = labels(index);
        let metadata = json!({"labels": labels, "annotations": pool["metadata"]["annotations"], "ownerReferences": [owner(&pool)]});
        let machine = json!({"clusterName": "c", "version": "v1.34.3", "infrastructureRef": reference(MACHINE_TEMPLATE, &format!("pool-spare-{index}"))});
        let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": machine}});
        let set = json!({"metadata": metadata, "spec": spec});
        release.create("MachineSet", &format!("pool-{index}"), set);
    });
    release
}

/// The kinds that each machine has one of.
pub const MACHINE_KINDS: [&str; 3] = ["Machine", "DemoMachine", "DemoConfig"];

/// Machines of the MachineSet `pool-1`, each with its two clones.
pub fn add_machines(release: &Release, count: usize) {
    let (set, hardware) = (release.get("MachineSet", "pool-1").unwrap(), machine_spec());
    let commands: Vec<_> =
        (0..10).map(|step| format!("/usr/local/bin/prepare-node --step {step}")).collect();
    let status = |conditions: usize| {
        let condition = |index| json!({"type": format!("Condition{index}"), "status": "True", "reason": "AsExpected", "observedGeneration": 3, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        json!({"conditions": (0..conditions).map(condition).collect::<Vec<_>>()})
    };
    for_each(count, |index| {
        let name = format!("pool-1-{index}");
        let metadata = json!({"labels": labels(1), "ownerReferences": [owner(&set)], "finalizers": ["cluster.x-k8s.io/machine"]});
        let bootstrap =
            json!({"dataSecretName": name, "configRef": reference("DemoConfig", &name)});
        let spec = json!({"clusterName": "c", "version": "v1.34.3", "providerID": format!("demo://{name}"), "bootstrap": bootstrap, "infrastructureRef": reference("DemoMachine", &name)});
        let machine = json!({"metadata": metadata, "spec": spec, "status": status(10)});
        let machine = release.create("Machine", &name, machine);

        let mut clone = clone_of("pool-spare-1");
        clone["metadata"]["labels"] = labels(1);
        clone["metadata"]["ownerReferences"] = json!([owner(&machine)]);
        (clone["spec"], clone["status"]) = (hardware.clone(), status(3));
        release.create("DemoMachine", &name, clone.clone());
        clone["metadata"]["annotations"]["cluster.x-k8s.io/cloned-from-groupkind"] =
            json!("DemoConfigTemplate.bootstrap.cluster.x-k8s.io");
        clone["spec"] = json!({"commands": commands, "join": {"endpoint": "c.tenant.svc:6443", "nodeLabels": labels(1)}});
        release.create("DemoConfig", &name, clone);
    });
}
