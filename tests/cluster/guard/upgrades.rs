//! Pinning and collecting under plain Helm, and holdfast's own commands beside the guard.

use serde_json::json;

use super::harness::{Chart, guarded, is_pinned};
use crate::support::api::eventually;
use crate::support::controller::{MACHINE_TEMPLATE, reference};
use crate::support::release::Release;
use crate::support::{Helm, RunExt};

crate::on_both_helms!(
    overlapping_rollouts_keep_what_they_need_and_leave_nothing,
    users_keep_is_theirs_even_after_a_pin,
    holdfasts_own_commands_give_the_same_results,
);

fn overlapping_rollouts_keep_what_they_need_and_leave_nothing(helm: Helm) {
    let release = Release::collected(helm).with("controlPlane=true,machinePool=true");
    let guard = guarded(&release);
    go_round(&release, |values| release.deploy(values));
    eventually(|| release.events("Deleted").len() == 10);
    assert_eq!(guard.metric("writes_total", "put_back"), 0);
    eventually(|| guard.metric("templates", "") == 3);
    let name = &release.namespace.name;
    assert_eq!(
        guard.metric(
            "templates",
            &format!(r#"{{namespace="{name}",release="pool",state="current"}}"#)
        ),
        3
    );
    guard.stop();
}

/// A → B → C → A, with no rollout over until the end.
pub fn go_round(release: &Release, deploy: impl Fn(&str)) {
    let others = || {
        let mut others = release.objects(&["DemoConfig", "Secret"]);
        others.retain(|id, _| id.contains("pool-mp"));
        others
    };
    deploy("--set size=a,boot=a");
    for next in ["b", "c", "a"] {
        // As a MachinePool's old machines do.
        for config in release.names("DemoConfig") {
            if release.get("Machine", &config).is_none() {
                let spec = json!({"bootstrap": {"configRef": reference("DemoConfig", &config)}});
                release.create("Machine", &config, json!({"spec": spec}));
            }
        }
        release.await_pins();
        eventually(|| others().values().all(is_pinned));
        let before = others();
        release.guarding(|| deploy(&format!("--set size={next},boot={next}")));
        let after = others();
        assert!(
            before.iter().all(|(id, was)| after[id]["metadata"]["uid"] == was["metadata"]["uid"])
        );
    }
    assert_eq!((release.templates().len(), others().len()), (9, 6));
    let before = release.templates();
    release.drain();
    release.names("Machine").iter().for_each(|name| release.delete("Machine", name));
    release.await_tidy();
    eventually(|| others().len() == 2);
    assert_eq!(release.sizes(), ["a", "a"]);
    assert!(
        release
            .templates()
            .iter()
            .all(|(id, now)| before[id]["metadata"]["uid"] == now["metadata"]["uid"])
    );
}

fn users_keep_is_theirs_even_after_a_pin(helm: Helm) {
    let release = Release::new(helm).installed();
    let guard = guarded(&release);
    release.await_pins();
    let force = if helm == Helm::V3 { "--force" } else { "--force-replace --server-side=false" };
    release.deploy(&format!("--set size=a {force}"));
    eventually(|| guard.metric("writes_total", "\"pin\"") == 4);
    release.await_pins();

    release.deploy("--set size=a,keep=true");
    eventually(|| !release.templates().values().any(is_pinned));
    let kept = release.template_of_size("a");
    for size in ["b", "c"] {
        release.deploy(&format!("--set size={size}"));
        release.await_pins_of(size);
    }
    release.drain();
    eventually(|| release.sizes() == ["a", "c"]);
    let annotations = &release.get(MACHINE_TEMPLATE, &kept).unwrap()["metadata"]["annotations"];
    assert_eq!(
        (&annotations["helm.sh/resource-policy"], &annotations["holdfast/pinned"]),
        (&json!("keep"), &json!(null))
    );
}

impl Release {
    fn await_pins_of(&self, size: &str) {
        eventually(|| {
            is_pinned(&self.get(MACHINE_TEMPLATE, &self.template_of_size(size)).unwrap())
        });
    }
}

fn holdfasts_own_commands_give_the_same_results(helm: Helm) {
    let release = Release::collected(helm).installed();
    // With a wait, so that whatever goes here goes by the command's own hand.
    let _guard = Chart::install(&release, "--set minAge=1h,restoreAfter=1h").start();
    release.await_pins();
    release.upgrade("--set pools=null").exits(1).says("would drop every template");
    release.guarding(|| release.upgrade("--set size=b").ok());
    release.roll();
    release.await_pins();
    let manifest = release.manifest(2);
    assert_eq!(manifest.matches("# holdfast: held").count(), 1);
    assert!(!manifest.contains("resource-policy") && !manifest.contains("holdfast/pinned"));

    release.guarding(|| release.rollback("1").ok());
    assert_eq!(release.sizes(), ["a", "b"]);
    release.drain();
    release.prune("--confirm").ok().says("Deleted 1 object");
    release.await_pins();
    release.helm("holdfast uninstall pool").run().ok();
    assert!(release.templates().is_empty());
}

#[test]
fn pool_that_helm_3s_second_rollback_leaves_behind_is_reported() {
    let release = Release::new(Helm::V3).installed();
    let _guard = guarded(&release);
    release.await_pins();
    release.deploy("--set size=b");
    release.await_pins();
    release.helm("rollback pool 1").run().exits(1).says("no DemoMachineTemplate with the name");
    release.helm("rollback pool 1").run().ok();
    let (a, b) = (release.template_of_size("a"), release.template_of_size("b"));
    let note = release.await_event("PoolDiffers");
    assert!(note.contains(&format!("uses {MACHINE_TEMPLATE}/{b}")) && note.contains(&a), "{note}");
}
