use super::*;
use crate::manifest::{GroupKind, Object, yaml};

fn named_with(kinds: &Kinds, kind: &str, spec: &str) -> Vec<String> {
    let (kind, group) = kind.split_once('.').unwrap();
    let text = format!("{{apiVersion: {group}/v1, kind: {kind}, spec: {spec}}}");
    let object = Object::new(yaml::parse(&text).unwrap(), "ns").unwrap();
    let describe = |r: Reference| {
        assert_eq!(object.body.pointer(r.pointer()).unwrap(), r.name.as_str());
        format!("{} {}/{}", r.kind, r.namespace, r.name)
    };
    kinds.references(&object).into_iter().map(describe).collect()
}

fn named(kind: &str, spec: &str) -> Vec<String> {
    named_with(&Kinds::default(), &format!("{kind}.cluster.x-k8s.io"), spec)
}

#[test]
fn references_are_found_by_shape_in_both_api_versions() {
    let spec = "{template: {spec: {
        bootstrap: {configRef: {apiGroup: b.io, kind: BTemplate, name: b}},
        infrastructureRef: {apiVersion: i.io/v1beta1, kind: ITemplate, name: i, namespace: far}}}}";
    assert_eq!(named("MachineSet", spec), ["BTemplate.b.io ns/b", "ITemplate.i.io far/i"]);
}

#[test]
fn empty_reference_does_not_hide_the_one_beside_it() {
    let spec =
        "{infrastructureRef: {}, machineTemplate: {spec: {infrastructureRef: {kind: T, name: t}}}}";
    assert_eq!(named("AnyControlPlane.controlplane", spec), ["T ns/t"]);
}

#[test]
fn references_without_a_kind_are_found_by_key() {
    let spec = "{template: {spec: {
        dataSecretName: boot,
        dataTemplate: {name: data},
        files: [{contentFrom: {secret: {name: file, key: k}}}],
        identityRef: {name: cloud, cloudName: c},
        users: [{name: admin, passwdFrom: {secret: {name: password}}}]}}}";
    let data = "Metal3DataTemplate.infrastructure.cluster.x-k8s.io ns/data";
    assert_eq!(
        named("AnyTemplate.infrastructure", spec),
        ["Secret ns/boot", data, "Secret ns/file", "Secret ns/cloud", "Secret ns/password"]
    );
}

#[test]
fn cluster_names_its_class_in_either_form() {
    for spec in ["{class: c, classNamespace: far}", "{classRef: {name: c, namespace: far}}"] {
        let found = named("Cluster", &format!("{{topology: {spec}}}"));
        assert_eq!(found, ["ClusterClass.cluster.x-k8s.io far/c"]);
    }
}

#[test]
fn config_adds_holders_and_paths() {
    let spec = "{disks: [{image: a}, {image: {name: b}}]}";
    assert!(named_with(&Kinds::default(), "Pool.example.com", spec).is_empty());
    let rule = yaml::parse("{holder: Pool.example.com, path: 'spec.disks[].image', kind: Image}");
    let kinds = Kinds { paths: vec![rule.unwrap()], ..Kinds::default() };
    assert_eq!(named_with(&kinds, "Pool.example.com", spec), ["Image ns/a", "Image ns/b"]);
}

#[test]
fn only_cluster_api_groups_have_templates() {
    let is_template = |group| Kinds::default().is_template(&GroupKind::new(group, "XTemplate"));
    assert!(is_template("infrastructure.cluster.x-k8s.io"));
    assert!(!is_template("multicluster.x-k8s.io"));
    assert!(!is_template("example.com"));
}
