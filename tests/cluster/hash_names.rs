//! `--hash-names`, against a server that rejects a change to a machine template's spec.

use serde_json::json;

use crate::support::Helm;
use crate::support::api::Api;
use crate::support::controller::{MACHINE_TEMPLATE, reference};
use crate::support::release::{Release, document};

crate::on_both_helms!(
    fixed_names_rotate_only_when_the_spec_changes,
    chart_that_hashes_is_left_alone,
    block_scalar_that_ends_a_template_is_no_change,
    machine_pool_config_and_chained_templates_are_renamed,
    pool_outside_the_release_is_named_in_the_refusal,
    folded_scalar_is_no_change_on_either_helm,
);

fn with_fixed_names(helm: Helm) -> Release {
    Release::new(helm).with("hashNames=false")
}

fn fixed_names_rotate_only_when_the_spec_changes(helm: Helm) {
    with_fixed_names(helm)
        .installed()
        .upgrade("--set size=b")
        .exits(1)
        .says("the spec is immutable");

    let release = with_fixed_names(helm).installed().with_variable("HOLDFAST_HASH_NAMES", true);
    let upgrade = |size: &str| {
        release.guarding(|| release.upgrade(&format!("--set size={size}")).ok());
        release.roll();
        release.names(MACHINE_TEMPLATE)
    };
    assert_eq!(upgrade("a"), ["pool-md0"]);
    // The first digits of the SHA-256 of {"template":{"spec":{"size":"b"}}}, on either Helm.
    assert_eq!(upgrade("b"), ["pool-md0", "pool-md0-5595585f62"]);
    assert_eq!(upgrade("a"), ["pool-md0", "pool-md0-5595585f62"]);
    upgrade("b");
    release.drain();
    for _ in 0..2 {
        assert_eq!(upgrade("b"), ["pool-md0-5595585f62"]);
    }
    assert_eq!(upgrade("c"), ["pool-md0-5595585f62", "pool-md0-f58d4b55fb"]);
    assert_eq!(release.names("DemoConfigTemplate"), ["pool-md0"]);
}

fn chart_that_hashes_is_left_alone(helm: Helm) {
    let release = Release::new(helm).installed();
    release.wrapped_upgrade("--set size=b --hash-names").ok().never_says("renamed");
    assert!(
        release
            .render("--set size=b")
            .contains(&format!("name: {}\n", release.template_of_size("b")))
    );
}

fn block_scalar_that_ends_a_template_is_no_change(helm: Helm) {
    let ending_in_a_block = |name: &str, after: &str| {
        let header = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: DemoDataTemplate";
        json!(format!("{header}\nmetadata:\n  name: {name}\nspec:\n  script: |\n    run\n{after}"))
    };
    let [bare, commented, held] = [("bare", ""), ("commented", "# end\n"), ("held", "")]
        .map(|(name, after)| ending_in_a_block(name, after));
    let release = with_fixed_names(helm);
    release
        .with_extra(&[bare.clone(), commented.clone(), held])
        .upgrade_without_holdfast("--install")
        .ok();
    release.roll();
    release.hold("DemoDataTemplate", "held");
    let untouched =
        || ["commented", "held"].map(|name| release.get("DemoDataTemplate", name).unwrap());
    let before = untouched();
    release
        .with_extra(&[bare, commented])
        .wrapped_upgrade("--hash-names")
        .ok()
        .never_says("renamed");
    assert_eq!(untouched(), before);
}

fn machine_pool_config_and_chained_templates_are_renamed(helm: Helm) {
    let chain = |data: &str| {
        let outer = json!({"template": {"spec": {"size": "x", "data": reference("DemoDataTemplate", "inner")}}});
        [
            document("DemoDataTemplate", "inner", json!({"data": data})),
            document(MACHINE_TEMPLATE, "outer", outer),
        ]
    };
    let release = with_fixed_names(helm).with("machinePool=true,pools=null");
    release.with_extra(&chain("one")).installed();
    release.with_extra(&chain("two")).wrapped_upgrade("--set boot=b --hash-names").ok();

    let config = release.get("MachinePool", "pool-mp").unwrap()["spec"]["template"]["spec"]["bootstrap"]["configRef"]["name"].clone();
    assert_eq!(release.names("DemoConfig"), ["pool-mp", config.as_str().unwrap()]);
    let outer = release.list(MACHINE_TEMPLATE).remove(0);
    assert!(outer["metadata"]["name"].as_str().unwrap().starts_with("outer-"));
    assert_eq!(
        json!(release.names("DemoDataTemplate")),
        json!([outer["spec"]["template"]["spec"]["data"]["name"]])
    );
}

fn pool_outside_the_release_is_named_in_the_refusal(helm: Helm) {
    let release = with_fixed_names(helm).installed();
    let spec = json!({"template": {"spec": {"infrastructureRef": reference(MACHINE_TEMPLATE, "pool-md0")}}});
    release.create("MachineDeployment", "theirs", json!({"spec": spec}));
    release.wrapped_upgrade("--set size=b --hash-names").exits(1).says("MachineDeployment/theirs");
    assert_eq!(release.sizes(), ["a"]);
}

fn folded_scalar_is_no_change_on_either_helm(helm: Helm) {
    let upgrade = |release: &Release, word: &str| {
        let header = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: DemoDataTemplate";
        let spec = format!("  run: >-\n    {word}\n      indented\n  z: 1");
        let template = json!(format!("{header}\nmetadata:\n  name: t\nspec:\n{spec}"));
        release.with_extra(&[template]).upgrade("--install").ok();
        release.roll();
        let [live] = release.list("DemoDataTemplate").try_into().unwrap();
        (live["metadata"]["name"].clone(), live["spec"].clone())
    };
    let release = with_fixed_names(helm).with_variable("HOLDFAST_HASH_NAMES", true);
    let helm = if helm == Helm::V3 { Helm::V4 } else { Helm::V3 };
    let other = Release { helm, ..release.clone() };
    let first = upgrade(&release, "one");
    assert_eq!(upgrade(&release, "one"), first);
    let second = upgrade(&release, "two");
    assert_ne!(second.0, first.0);
    assert_eq!(upgrade(&other, "two"), second);
}

#[test]
fn secret_named_after_an_azure_template_is_referenced_by_its_new_name() {
    let (kind, group) = ("AzureMachineTemplate", "infrastructure.cluster.x-k8s.io");
    let _alone = Api::second_to_oneself();
    Api::second().define(kind, group, |_| {});
    Api::second().await_served(kind, group, "v1beta2", true);
    let namespace = Api::second().namespace(&format!("azure-{}", std::process::id()));
    let release = Release::within(Helm::V4, namespace, "pool").with("pools=null");
    let upgrade = |size: &str| {
        let files = json!({"files": [{"contentFrom": {"secret": {"name": "worker-azure-json"}}}]});
        let documents = [
            document(kind, "worker", json!({"vmSize": size})),
            document("DemoConfigTemplate", "boot", files),
        ];
        let release = release.with_extra(&documents).with_variable("HOLDFAST_HASH_NAMES", true);
        release.upgrade("--install --kube-context second").ok();
    };
    upgrade("small");
    upgrade("large");
    let [worker] = release.names(kind).try_into().unwrap();
    let [boot] = release.list("DemoConfigTemplate").try_into().unwrap();
    assert_ne!(worker, "worker");
    assert_ne!(boot["metadata"]["name"], "boot");
    let secret = &boot["spec"]["files"][0]["contentFrom"]["secret"];
    assert_eq!(secret["name"], format!("{worker}-azure-json"));
}
