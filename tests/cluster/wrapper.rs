//! `helm holdfast upgrade` behaves like the Helm that it runs.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::api::eventually;
use crate::support::release::Release;
use crate::support::{Helm, RunExt, script};

crate::on_both_helms!(
    upgrade_needs_no_plugin_and_ends_with_an_account,
    refusal_and_helms_own_errors_reach_the_user,
    users_post_renderer_runs_first,
    signal_reaches_helm,
);

fn upgrade_needs_no_plugin_and_ends_with_an_account(helm: Helm) {
    let release = Release::new(helm);
    let upgrade = |words: &str| {
        release.holdfast(&format!("upgrade pool {words}")).arg(&release.chart).run().ok()
    };
    upgrade("-i --set size=a").says("Installing it now");
    release.roll();
    let old = release.template_of_size("a");
    let run = upgrade("--set size=b -o json")
        .says(&format!("held    DemoMachineTemplate/{old}: needed by"));
    assert_eq!(run.json()["version"], 2);

    release.drain();
    upgrade("--set size=b --dry-run=server").says("would hold 0 and drop 1");
    upgrade("--set size=b --post-renderer helm-holdfast")
        .says(&format!("dropped DemoMachineTemplate/{old}"));
    assert_eq!(release.sizes(), ["b"]);
}

fn refusal_and_helms_own_errors_reach_the_user(helm: Helm) {
    let release = Release::new(helm).installed();
    release
        .wrapped_upgrade("--set pools=null")
        .exits(1)
        .says("\nerror: this upgrade would drop every template");
    release.wrapped_upgrade("--no-such-flag").exits(1).says("unknown flag: --no-such-flag");
    release.wrapped_upgrade("--set pools=null --allow-drop-all").ok().says("held 2");
}

fn users_post_renderer_runs_first(helm: Helm) {
    let renderer = script(r#"sed "s/pool-md0-/$1-/""#);
    let plugins = tempfile::tempdir().unwrap();
    let plugin = plugins.path().join("mine");
    std::fs::create_dir(&plugin).unwrap();
    std::os::unix::fs::symlink(&renderer, plugin.join("run")).unwrap();
    let commands =
        json!([{"os": "plan9", "command": "false"}, {"command": "${HELM_PLUGIN_DIR}/run"}]);
    let description = json!({
        "apiVersion": "v1", "type": "postrenderer/v1", "name": "mine", "version": "1.0.0",
        "runtime": "subprocess", "runtimeConfig": {"platformCommand": commands},
    });
    std::fs::write(plugin.join("plugin.yaml"), description.to_string()).unwrap();

    let release = Release::new(helm);
    let upgrade = |words: &str| {
        let mut command = release.holdfast(&format!("upgrade -i pool {words}"));
        command.arg(&release.chart).arg("--post-renderer");
        match helm {
            Helm::V3 => command.arg(&*renderer).run(),
            Helm::V4 => command.arg("mine").env("HELM_PLUGINS", plugins.path()).run(),
        }
    };
    for size in ["a", "b"] {
        upgrade(&format!("--set size={size} --post-renderer-args renamed")).ok();
        release.roll();
    }
    assert_eq!(release.sizes(), ["a", "b"]);
    assert!(release.templates().keys().all(|id| id.contains("/renamed-")));
    upgrade("--post-renderer-args /broken/").exits(1).says("sed:");
}

fn signal_reaches_helm(helm: Helm) {
    // With no controller, this Pod never becomes ready.
    let release = Release::new(helm).installed();
    release.create("ServiceAccount", "default", json!({}));
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    let mut command = release.holdfast("upgrade pool --wait --set size=a");
    command
        .arg(&release.chart)
        .args(release.with_extra(&[pod]).values)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut wrapper = command.spawn().unwrap();
    eventually(|| release.get("Pod", "p").is_some());

    kill_process(Pid::from_child(&wrapper), Signal::TERM).unwrap();
    assert_eq!(wrapper.wait().unwrap().code(), Some(1));
    assert_eq!(release.statuses()[1].1, "failed", "Helm got the signal, and recorded it");
}
