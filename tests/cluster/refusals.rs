//! Upgrades that holdfast stops: the user reads why, and nothing is deleted.

use serde_json::json;

use crate::support::controller::MACHINE_TEMPLATE;
use crate::support::proxy::{Fault, Proxy, kubeconfig};
use crate::support::release::Release;
use crate::support::{Helm, Run, RunExt};

crate::on_both_helms!(
    denied_list_is_named_and_hold_all_gets_past_it,
    expired_page_token_stops_the_upgrade,
    release_that_holdfast_cannot_find_stops_the_upgrade,
    template_that_another_release_took_over_is_refused_with_the_cure,
    render_without_its_pools_is_refused_until_allowed,
    pools_marked_keep_may_leave_the_chart,
    cleanup_on_fail_is_refused_when_a_template_is_new,
);

#[track_caller]
fn refused(release: &Release, upgrade: impl FnOnce() -> Run) -> Run {
    let state = || (release.templates(), release.names("MachineDeployment"), release.statuses());
    let before = state();
    let run = upgrade().exits(1);
    assert_eq!(state(), before);
    run
}

#[test]
fn unreachable_server_stops_the_run() {
    let config = kubeconfig(json!({"server": "https://127.0.0.1:1"}), json!({}));
    let release = Release::new(Helm::V3);
    let run = release
        .with_variable("KUBECONFIG", config.path().display())
        .post_render(&release.render(""), "");
    run.stops(2, "cannot list secrets").says("127.0.0.1:1");
}

fn denied_list_is_named_and_hold_all_gets_past_it(helm: Helm) {
    let release = Release::new(helm).installed();
    let others = [
        "",
        "bootstrap.cluster.x-k8s.io",
        "controlplane.cluster.x-k8s.io",
        "infrastructure.cluster.x-k8s.io",
    ];
    let core = [
        "clusters",
        "clusterclasses",
        "machines",
        "machinedeployments",
        "machinehealthchecks",
        "machinepools",
    ];
    let user = release.grant(json!([
        {"apiGroups": others, "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": ["cluster.x-k8s.io"], "resources": core, "verbs": ["*"]},
    ]));
    let limited = release.with_variable("HELM_KUBEASUSER", user);
    limited.upgrade("--set size=a").ok();
    refused(&release, || limited.upgrade("--set size=b"))
        .says("cannot list machinesets.cluster.x-k8s.io");

    limited.with_variable("HOLDFAST_HOLD_ALL", true).upgrade("--set size=b").ok();
    assert_eq!(release.sizes(), ["a", "b"]);
}

fn expired_page_token_stops_the_upgrade(helm: Helm) {
    let release = Release::new(helm).installed_with_a_spare();
    release.hold(MACHINE_TEMPLATE, "first-page");
    let proxy = Proxy::start(|request| match request.path.contains("/machinesets") {
        true if request.path.contains("continue=") => Some(Fault::Status(410)),
        true => Some(Fault::Rewrite {
            path: request.path.replace("limit=10000", "limit=1"),
            accept: request.accept.clone(),
        }),
        false => None,
    });
    refused(&release, || proxy.before(&release).upgrade("--set size=b")).says("410 Gone");
}

fn release_that_holdfast_cannot_find_stops_the_upgrade(helm: Helm) {
    let release = Release::new(helm).installed();
    let proxy = Proxy::start(|request| {
        Some(Fault::Rewrite {
            path: request.path.replace("pool", "other"),
            accept: request.accept.clone(),
        })
    });
    refused(&release, || proxy.before(&release).upgrade("--set size=b")).says("cannot find it");
}

fn template_that_another_release_took_over_is_refused_with_the_cure(helm: Helm) {
    let release = Release::new(helm).installed();
    let taken = release.template_of_size("a");
    release.patch(
        MACHINE_TEMPLATE,
        &taken,
        json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}}),
    );
    let run = refused(&release, || release.upgrade("--set size=b")).says("now belongs to release");

    let cure = run.stderr.lines().find_map(|line| line.trim().strip_prefix("kubectl ")).unwrap();
    release.kubectl(cure).run().ok();
    let before = release.get(MACHINE_TEMPLATE, &taken);
    release.upgrade("--set size=b").ok();
    assert_eq!(release.get(MACHINE_TEMPLATE, &taken), before);
    assert!(!release.manifest(2).contains(&taken));
}

fn render_without_its_pools_is_refused_until_allowed(helm: Helm) {
    let release = Release::new(helm).installed();
    refused(&release, || release.upgrade("--set pools=null"))
        .says("drop every template")
        .says("HOLDFAST_ALLOW_DROP_ALL=true");
    refused(&release, || release.upgrade("--set pools=null,controlPlane=true"))
        .says("drop every worker pool");

    release.upgrade("--set pools=null --post-renderer-args=--allow-drop-all").ok();
    assert_eq!((release.names("MachineDeployment").len(), release.templates().len()), (0, 2));
    // Held documents do not count, so the upgrade that lets them go needs no flag.
    release.drain();
    release.upgrade("--set pools=null").ok();
    assert!(release.templates().is_empty());
}

fn pools_marked_keep_may_leave_the_chart(helm: Helm) {
    let release = Release::new(helm).with("keep=true").installed();
    release.patch(
        "MachineDeployment",
        "pool-md0",
        json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}),
    );
    release.guarding(|| release.upgrade("--set pools=null").ok());
}

fn cleanup_on_fail_is_refused_when_a_template_is_new(helm: Helm) {
    let release = Release::new(helm).installed();
    refused(&release, || release.upgrade("--set size=b --cleanup-on-fail"))
        .says("helm holdfast upgrade");
    release.upgrade("--set size=a --cleanup-on-fail").ok();
}
