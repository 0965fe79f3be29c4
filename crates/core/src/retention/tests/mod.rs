//! The decision by example, and over random histories.

mod hash_names;
mod histories;

use serde::Deserialize;
use serde_json::{Value, json};

use super::decide::UnsureReason;
use super::*;
use crate::manifest::Object;
use crate::refs::Kinds;

const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io/v1";

fn release(name: &str) -> ReleaseId {
    ReleaseId::new("ns", name).unwrap()
}

fn object(kind: &str, name: &str, spec: Value) -> Object {
    let api_version = match kind {
        "Secret" => "v1",
        _ if kind.starts_with("Machine") || kind.starts_with("Cluster") => "cluster.x-k8s.io/v1",
        _ => INFRASTRUCTURE,
    };
    let body =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    Object::new(body, "ns").unwrap()
}

/// An object whose spec names each of `targets`.
fn naming(kind: &str, name: &str, targets: &[&Object]) -> Object {
    let reference = |target: &&Object| json!({"kind": target.id.kind.kind, "name": target.id.name});
    object(kind, name, json!({"refs": targets.iter().map(reference).collect::<Vec<_>>()}))
}

fn live(object: &Object) -> Live {
    let wire = WireObject::deserialize(&object.body).unwrap().in_namespace(&object.id.namespace);
    Live::new(&object.id.kind, wire, &Kinds::default())
}

/// The verdicts on `leaving`, objects of release "pool", in a cluster that also has `others`.
fn verdicts(leaving: &[&Object], others: &[&Object], caution: Caution) -> Vec<Verdict> {
    let pool = release("pool");
    let lives: Vec<_> = leaving.iter().chain(others).map(|object| live(object)).collect();
    let subjects = lives[..leaving.len()].iter().map(|live| Subject {
        id: &live.id,
        release: Some(&pool),
        standing: Intent::Leaving,
        live: Some(live),
        stored: None,
    });
    let deployments = others.iter().filter(|other| other.id.kind.kind == "MachineDeployment");
    decide(&Scene {
        kinds: &Kinds::default(),
        subjects: &subjects.collect::<Vec<_>>(),
        rendered: &[],
        live: &lives.iter().collect::<Vec<_>>(),
        deployments: &deployments.map(|deployment| (&deployment.id, &pool)).collect::<Vec<_>>(),
        caution,
    })
}

fn held(leaving: &[&Object], others: &[&Object]) -> Vec<bool> {
    verdicts(leaving, others, Caution::None).iter().map(Verdict::is_held).collect()
}

#[test]
fn empty_paused_or_terminating_machine_set_holds() {
    let template = object("ATemplate", "a", json!({}));
    let mut set = naming("MachineSet", "set", &[&template]);
    set.body["spec"]["replicas"] = json!(0);
    set.body["spec"]["paused"] = json!(true);
    set.body["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    assert_eq!(held(&[&template], &[&set]), [true]);
}

#[test]
fn name_alone_holds_nothing() {
    let template = object("ATemplate", "a", json!({}));
    let other_kind = naming("MachineSet", "kind", &[&object("BTemplate", "a", json!({}))]);
    let other_group = object(
        "MachineSet",
        "group",
        json!({"ref": {"apiGroup": "example.com", "kind": "ATemplate", "name": "a"}}),
    );
    let mut other_namespace = naming("MachineSet", "namespace", &[&template]);
    other_namespace.id.namespace = "far".to_owned();
    assert_eq!(held(&[&template], &[&other_kind, &other_group, &other_namespace]), [false]);
}

#[test]
fn holding_is_transitive_and_a_dropped_template_holds_nothing() {
    let secret = object("Secret", "s", json!({}));
    let inner = naming("BTemplate", "inner", &[&secret]);
    let outer = naming("ATemplate", "outer", &[&inner]);
    let chain = [&secret, &inner, &outer];
    assert_eq!(held(&chain, &[&naming("MachineSet", "set", &[&outer])]), [true; 3]);
    assert_eq!(held(&chain, &[]), [false; 3]);
    assert_eq!(
        held(&chain, &[&naming("ATemplate", "someone-elses", &[&secret])]),
        [true, false, false]
    );
}

#[test]
fn templates_that_only_hold_each_other_go() {
    let first = naming("ATemplate", "first", &[&object("ATemplate", "second", json!({}))]);
    assert_eq!(held(&[&first, &naming("ATemplate", "second", &[&first])], &[]), [false, false]);
}

#[test]
fn infrastructure_that_is_being_deleted_still_needs_its_credentials() {
    let secret = object("Secret", "cloud", json!({}));
    assert_eq!(held(&[&naming("DemoCluster", "c", &[&secret]), &secret], &[]), [false, true]);
}

#[test]
fn doubt_holds_and_says_why() {
    let (template, deployment) =
        (object("ATemplate", "a", json!({})), object("MachineDeployment", "md", json!({})));
    let doubt = UnsureReason::NoMachineSet { deployment: deployment.id.clone() };
    assert_eq!(verdicts(&[&template], &[&deployment], Caution::None), [Verdict::Unsure(doubt)]);

    let class = naming("ClusterClass", "class", &[&template]);
    let unrelated = object("ATemplate", "b", json!({}));
    let found = verdicts(&[&class, &template, &unrelated], &[], Caution::ClustersUnseen);
    assert_eq!(found.iter().map(Verdict::is_held).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn server_defaults_are_no_edit_and_another_writers_fields_are() {
    let stored = object("ATemplate", "a", json!({"size": 2, "none": null, "disks": [{"size": 1}]}));
    let fits = |spec: Value, manager: &str| {
        let mut now = object("ATemplate", "a", spec);
        now.body["metadata"]["managedFields"] =
            json!([{"manager": manager, "fieldsV1": {"f:spec": {}}}]);
        rebuild::fits(&stored, &live(&now), &now)
    };
    let defaulted = json!({"size": 2.0, "disks": [{"size": 1, "type": "ssd"}]});
    assert!(fits(defaulted.clone(), "helm"));
    assert!(!fits(defaulted, "kubectl-edit"));
    assert!(!fits(json!({"size": 3, "disks": [{"size": 1}]}), "helm"));
    assert!(!fits(json!({"size": 2, "disks": []}), "helm"));
}
