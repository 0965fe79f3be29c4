//! What plain `helm upgrade --post-renderer helm-holdfast` holds, and when it lets go.

use serde_json::{Value, json};

use crate::support::api::{Api, Namespace};
use crate::support::controller::{MACHINE_TEMPLATE, reference};
use crate::support::release::{Release, document};
use crate::support::{Helm, RunExt, repository};

crate::on_both_helms!(
    overlapping_rollouts_keep_every_template_in_use_untouched,
    same_steps_without_holdfast_lose_the_template,
    control_plane_template_is_held_by_its_clones,
    machine_pool_holds_its_config_and_that_holds_its_secret,
    kind_that_leaves_the_chart_is_held_like_any_other,
    cluster_in_another_namespace_holds_its_class_and_that_its_templates,
    config_adds_a_kind_and_the_path_to_it,
    template_of_a_failed_revision_is_taken_back_in,
    config_map_driver_is_read_too,
    hand_patched_template_is_rebuilt_as_it_is,
    template_whose_api_version_is_gone_does_not_block_the_upgrade,
    chart_without_cluster_api_objects_is_unchanged,
    chart_with_its_own_lookup_loop_gets_no_duplicates,
    rerun_gives_the_same_bytes,
    documents_in_unusual_forms_are_held_unchanged,
);

fn overlapping_rollouts_keep_every_template_in_use_untouched(helm: Helm) {
    for api in ["v1beta1", "v1beta2"] {
        let release = Release::new(helm).with(&format!("api={api}")).installed();
        let mut before = release.templates();
        for step in ["b", "c", "a"] {
            release.upgrade(&format!("--set size={step},boot={step}")).ok();
            release.roll();
            let after = release.templates();
            before.iter().for_each(|(id, template)| {
                assert_eq!(after.get(id), Some(template), "{id} after {step}")
            });
            before = after;
        }
        assert_eq!(release.sizes(), ["a", "b", "c"]);

        release.drain();
        release.upgrade("--set size=a,boot=a").ok();
        assert_eq!(release.sizes(), ["a"]);
        release.assert_tidy();
    }
}

fn same_steps_without_holdfast_lose_the_template(helm: Helm) {
    let release = Release::new(helm).installed();
    release.upgrade_without_holdfast("--set size=b").ok();
    assert_eq!(release.sizes(), ["b"]);
}

fn control_plane_template_is_held_by_its_clones(helm: Helm) {
    let release = Release::new(helm).with("controlPlane=true,pools=null").installed();
    let before = release.templates();
    release.upgrade("--set size=b").ok();
    release.roll();
    release.upgrade("--set size=b").ok();
    assert_eq!(release.sizes(), ["a", "b"]);
    assert!(before.iter().all(|(id, template)| release.templates()[id] == *template));

    release.drain();
    release.upgrade("--set size=b").ok();
    assert_eq!(release.sizes(), ["b"]);
}

fn machine_pool_holds_its_config_and_that_holds_its_secret(helm: Helm) {
    let release = Release::new(helm).with("machinePool=true,pools=null").installed();
    let own = || {
        let mut objects = release.objects(&["DemoConfig", "Secret"]);
        objects.retain(|id, _| !id.contains("sh.helm"));
        objects
    };
    let first = own();
    release.upgrade("--set boot=b").ok();
    assert_eq!(own().len(), 4);
    assert!(first.iter().all(|(id, object)| own()[id] == *object));

    release.upgrade("--set boot=b").ok();
    assert_eq!(own().len(), 2);
    assert!(first.keys().all(|id| !own().contains_key(id)));
}

fn kind_that_leaves_the_chart_is_held_like_any_other(helm: Helm) {
    let kind = "DemoRemediationTemplate";
    let release = Release::new(helm);
    release.with_extra(&[document(kind, "reboot", json!({}))]).installed();
    let check = json!({"spec": {"remediation": {"templateRef": reference(kind, "reboot")}}});
    release.create("MachineHealthCheck", "check", check);
    let before = release.get(kind, "reboot");
    for _ in 0..2 {
        release.upgrade("--set size=a").ok();
        assert_eq!(release.get(kind, "reboot"), before);
    }

    release.delete("MachineHealthCheck", "check");
    release.upgrade("--set size=a").ok();
    assert_eq!(release.get(kind, "reboot"), None);
}

fn cluster_in_another_namespace_holds_its_class_and_that_its_templates(helm: Helm) {
    let (release, far) = (Release::new(helm), Namespace::fresh());
    let class = document(
        "ClusterClass",
        "v1",
        json!({"infrastructure": {"templateRef": reference("DemoDataTemplate", "v1")}}),
    );
    release.with_extra(&[class, document("DemoDataTemplate", "v1", json!({}))]).installed();
    let topology = json!({"classRef": {"name": "v1", "namespace": release.namespace.name}});
    far.create("Cluster", "far", json!({"spec": {"topology": topology}}));
    let left = || release.objects(&["ClusterClass", "DemoDataTemplate"]).len();
    release.upgrade("--set size=a").ok();
    assert_eq!(left(), 2);

    far.delete("Cluster", "far");
    let tenant = release.grant(json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    release
        .wrapped_upgrade(&format!("--set size=a --kube-as-user {tenant}"))
        .ok()
        .says("cannot be listed");
    assert_eq!(left(), 2);

    release.upgrade("--set size=a").ok();
    assert_eq!(left(), 0);
}

fn config_adds_a_kind_and_the_path_to_it(helm: Helm) {
    let folder = tempfile::tempdir().unwrap();
    let config = "references:\n- {holder: DemoMachine, path: 'spec.disks[].image', kind: Image.example.com}\n";
    std::fs::write(folder.path().join(".holdfast.yaml"), config).unwrap();
    let release = Release::new(helm);
    release
        .with_extra(&["used", "unused"].map(|name| document("Image", name, json!({}))))
        .installed();
    release.create("DemoMachine", "node", json!({"spec": {"disks": [{"image": "used"}]}}));
    release
        .on_chart("upgrade", "--set size=a --post-renderer helm-holdfast")
        .current_dir(&folder)
        .run()
        .ok();
    assert_eq!(release.names("Image"), ["used"]);
}

fn template_of_a_failed_revision_is_taken_back_in(helm: Helm) {
    let release = Release::new(helm).installed();
    for size in ["b", "c"] {
        release.upgrade(&format!("--set size={size},failAt=during")).exits(1);
        release.roll();
    }
    release.guarding(|| release.upgrade("--set size=d").ok());
    assert_eq!(release.manifest(4).matches("# holdfast: held").count(), 3);
    release.drain();
    release.upgrade("--set size=d").ok();
    assert_eq!(release.sizes(), ["d"]);
}

fn config_map_driver_is_read_too(helm: Helm) {
    let release = Release::new(helm).with_variable("HELM_DRIVER", "configmap").installed();
    release.upgrade("--set size=b").ok();
    release.roll();
    release.guarding(|| release.rollback("").ok());
    assert_eq!(release.sizes(), ["a", "b"]);
    assert_eq!(release.names("ConfigMap").len(), 3);
}

#[test]
fn with_another_driver_annotations_decide() {
    let release = Release::new(Helm::V3).installed();
    Release::within(Helm::V3, release.namespace.clone(), "pool-2").installed();
    let run = release
        .with_variable("HELM_DRIVER", "sql")
        .post_render(&release.render("--set size=b"), "")
        .ok();
    assert_eq!(run.stdout.matches("# holdfast: held").count(), 1);
    run.says("size: a")
        .never_says("pool-2")
        .never_says("kind: MachineSet")
        .never_says("resourceVersion");
}

fn hand_patched_template_is_rebuilt_as_it_is(helm: Helm) {
    let release = Release::new(helm).installed();
    let name = release.names("DemoConfigTemplate").remove(0);
    let awkward = [
        "on",
        "No",
        "y",
        "~",
        "null",
        "0755",
        "0o17",
        "0x1F",
        "0b11",
        "1e3",
        "1_000",
        "+1",
        ".5",
        "1.",
        "-.inf",
        "12:30:45",
        "2001-01-02",
        "2001-01-02T03:04:05Z",
        "",
        " a ",
        "=",
        "<<",
        "a: b",
        "# c",
        "x\n---\ny\n",
        "\ttab\n\n",
        " é\u{2028}\n",
    ];
    let keys: Value = awkward.iter().map(|text| (*text, json!(text))).collect();
    let spec = json!({"template": {"spec": {"commands": awkward, "keys": keys, "big": 4_000_000_000_000_u64}}});
    let patched = release.patch("DemoConfigTemplate", &name, json!({"spec": spec}));
    let relabel = json!({"metadata": {"labels": {"example.com/release": "true"}}});
    let relabelled = release.patch(MACHINE_TEMPLATE, &release.template_of_size("a"), relabel);

    for _ in 0..2 {
        release.upgrade("--set size=b,boot=b").ok();
        for before in [&patched, &relabelled] {
            let after = release
                .get(before["kind"].as_str().unwrap(), before["metadata"]["name"].as_str().unwrap())
                .unwrap();
            for field in [
                "/spec",
                "/metadata/uid",
                "/metadata/labels",
                "/metadata/annotations",
                "/metadata/generation",
            ] {
                assert_eq!(after.pointer(field), before.pointer(field), "{field}");
            }
        }
    }
}

fn template_whose_api_version_is_gone_does_not_block_the_upgrade(helm: Helm) {
    let _alone = Api::second_to_oneself();
    let (kind, group) = (&format!("Retiring{helm:?}Template"), "infrastructure.cluster.x-k8s.io");
    let api = Api::second();
    api.define(kind, group, |_| {});
    api.await_served(kind, group, "v1beta1", true);
    let release = Release::within(helm, api.namespace(&Namespace::fresh().name), "pool")
        .with_variable("HELM_KUBECONTEXT", "second");
    let old = |name| json!({"apiVersion": format!("{group}/v1beta1"), "kind": kind, "metadata": {"name": name}, "spec": {"a": 1}});
    release.with_extra(&[old("deployed")]).installed();
    let other = Release { name: "other".to_owned(), ..release.clone() }.installed();
    other.with_extra(&[old("failed")]).upgrade("--set size=a,failAt=during").exits(1);
    for name in ["deployed", "failed"] {
        release.hold(kind, name);
    }
    let uids =
        || release.list(kind).iter().map(|t| t["metadata"]["uid"].clone()).collect::<Vec<_>>();
    let (before, first_manifest) = (uids(), release.manifest(1));
    api.define(kind, group, |crd| crd["spec"]["versions"][0]["served"] = json!(false));
    api.await_served(kind, group, "v1beta1", false);

    other.upgrade("--set size=a").ok();
    assert!(other.manifest(3).contains(kind));
    // Helm itself cannot read a deployed manifest with that version, so this takes the wrapper.
    release.upgrade("--set size=a").exits(1).says("current release manifest");
    release.wrapped_upgrade("--set size=a").ok();
    release.upgrade("--set size=a").ok();
    assert_eq!((uids(), release.manifest(1)), (before, first_manifest));
}

fn chart_without_cluster_api_objects_is_unchanged(helm: Helm) {
    let settings =
        |name| json!(format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"));
    let release = Release::new(helm).with("pools=null");
    release.with_extra(&[settings("old")]).installed();
    let release = release.with_extra(&[settings("new")]);
    let render = release.render("");
    assert_eq!(release.post_render(&render, "").ok().stdout, render);
    release.upgrade("").ok();
    assert_eq!(release.names("ConfigMap"), ["new"]);
}

fn chart_with_its_own_lookup_loop_gets_no_duplicates(helm: Helm) {
    let release =
        Release { chart: repository().join("testdata/charts/lookup-loop"), ..Release::new(helm) }
            .installed();
    release.upgrade("--set size=b").ok();
    assert_eq!(release.sizes(), ["a", "b"]);
    let manifest = release.manifest(2);
    assert_eq!(manifest.matches("\nkind: DemoMachineTemplate").count(), 2);
    assert!(!manifest.contains("holdfast"));
}

fn rerun_gives_the_same_bytes(helm: Helm) {
    let release = Release::new(helm).installed();
    for _ in 0..3 {
        release.upgrade("--set size=b,boot=b").ok();
    }
    assert_eq!(release.manifest(2).matches("# holdfast: held").count(), 2);
    assert_eq!(release.manifest(2), release.manifest(3));
    assert_eq!(release.manifest(3), release.manifest(4));
}

fn documents_in_unusual_forms_are_held_unchanged(helm: Helm) {
    let kind = "DemoDataTemplate";
    let header = format!("apiVersion: {}, kind: {kind}", Namespace::api_version(kind));
    // Helm reads the key `y` as `true`.
    let spec = "spec: {a: '0755', b: 0755, c: 2001-01-02, d: &x [on], e: *x, y: n}";
    let forms = [
        document(kind, "json", json!({"a": "on"})),
        json!(format!(
            "# a comment\r\n{{{header},\r\nmetadata: {{name: flow}}, {spec}}}\r\n...\r\n"
        )),
        json!(format!(
            "apiVersion: v1\nkind: List\nitems:\n- {{{header}, metadata: {{name: item}}, {spec}}}"
        )),
    ];
    let release = Release::new(helm);
    release.with_extra(&forms).installed();
    let identity =
        |t: &Value| json!([t["spec"], t["metadata"]["uid"], t["metadata"]["generation"]]);
    let templates = || release.list(kind).iter().map(identity).collect::<Vec<_>>();
    let before = templates();
    for name in ["json", "flow", "item"] {
        release.hold(kind, name);
    }
    for _ in 0..2 {
        release.upgrade("--set size=a").ok();
        assert_eq!((templates().len(), templates()), (3, before.clone()));
    }
}
