//! `--hash-names`, against a server that rejects a change to a machine template's spec.

use serde_json::json;

use crate::support::Helm;
use crate::support::controller::{MACHINE_TEMPLATE, reference};
use crate::support::release::{Release, document};

crate::on_both_helms!(
    fixed_names_rotate_only_when_the_spec_changes,
    chart_that_hashes_is_left_alone,
    block_scalar_that_ends_a_template_is_no_change,
    machine_pool_config_and_chained_templates_are_renamed,
    pool_outside_the_release_is_named_in_the_refusal,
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
