//! Rollbacks and failed upgrades through `helm holdfast` delete no template in use.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::controller::MACHINE_TEMPLATE;
use crate::support::release::Release;
use crate::support::{Helm, RunExt, script};

crate::on_both_helms!(
    rolling_back_and_forth_in_mid_rollout_keeps_every_uid,
    plain_rollback_loses_the_template,
    failed_atomic_upgrade_is_rolled_back_around_the_templates_in_use,
    failed_atomic_upgrade_copes_with_a_template_that_it_meant_to_drop,
    clean_up_deletes_what_is_new_and_spares_what_is_in_use,
    users_keep_stays_and_a_kept_template_can_be_returned_to,
    dry_run_writes_nothing,
    killed_rollback_leaves_nothing_that_lasts,
);

fn atomic(helm: Helm) -> &'static str {
    if helm == Helm::V3 { "--atomic" } else { "--rollback-on-failure" }
}

fn payload(release: &Release, revision: usize) -> Value {
    release.get("Secret", &release.record_name(revision)).unwrap()["data"].clone()
}

/// The whole record, but for the status that Helm itself moves on.
fn record(release: &Release, revision: usize) -> Value {
    let decode = |bytes: &[u8]| BASE64_STANDARD.decode(bytes).unwrap();
    let gzip = decode(&decode(payload(release, revision)["release"].as_str().unwrap().as_bytes()));
    let mut record: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(&gzip[..])).unwrap();
    record["info"]["status"].take();
    record
}

/// At size "b", with the rollout from "a" under way.
fn in_mid_rollout(helm: Helm) -> Release {
    let release = Release::new(helm).installed();
    release.wrapped_upgrade("--set size=b,boot=b").ok();
    release.roll();
    release
}

fn rolling_back_and_forth_in_mid_rollout_keeps_every_uid(helm: Helm) {
    let release = in_mid_rollout(helm);
    let (first, second) = (payload(&release, 1), record(&release, 2));
    release.guarding(|| release.rollback("").ok().says("held 2"));
    release.guarding(|| release.rollback("2").ok().says("held 2"));
    release.guarding(|| release.wrapped_upgrade("--set size=c").ok());
    assert_eq!((payload(&release, 1), record(&release, 2)), (first, second));
    assert!(!release.manifest(3).contains("amended") && !release.manifest(4).contains("aside"));

    release.drain();
    release.upgrade("--set size=c").ok();
    release.assert_tidy();
    release.rollback("2").ok();
    assert_eq!(release.sizes(), ["b", "c"], "what revision 2 once held is not brought back");
}

fn plain_rollback_loses_the_template(helm: Helm) {
    let release = in_mid_rollout(helm);
    release.helm("rollback pool").run().ok();
    assert_eq!(release.sizes(), ["a"]);
}

fn failed_atomic_upgrade_is_rolled_back_around_the_templates_in_use(helm: Helm) {
    for stage in ["before", "during", "after"] {
        let release = Release::new(helm).installed();
        let before = record(&release, 1);
        let upgrade = || {
            release.wrapped_upgrade(&format!(
                "--set size=b,failAt={stage} --cleanup-on-fail {}",
                atomic(helm)
            ))
        };
        release.guarding(upgrade).exits(1).says("vetoed").says("Rollback was a success");
        assert_eq!(release.statuses().last().unwrap(), &(3, "deployed".to_owned()));
        assert_eq!(release.sizes().len(), if stage == "before" { 1 } else { 2 });
        assert_eq!(record(&release, 1), before);

        release.drain();
        release.upgrade("--set size=a").ok();
        assert_eq!(release.sizes(), ["a"]);
        release.assert_tidy();
    }
}

fn failed_atomic_upgrade_copes_with_a_template_that_it_meant_to_drop(helm: Helm) {
    let release = in_mid_rollout(helm);
    release.drain();
    release.guarding(|| {
        release
            .wrapped_upgrade("--set size=c,failAt=before --atomic")
            .exits(1)
            .says("Rollback was a success")
    });
    release.assert_tidy();
}

fn clean_up_deletes_what_is_new_and_spares_what_is_in_use(helm: Helm) {
    let release = Release::new(helm).installed();
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "new"}});
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "new"}});
    let upgrade = || {
        release
            .with_extra(&[settings, account])
            .wrapped_upgrade("--set size=b,failAt=during --cleanup-on-fail")
    };
    release.guarding(upgrade).exits(1).says("clean-up spared");
    assert_eq!(release.objects(&["ConfigMap", "ServiceAccount"]).len(), 0);
    assert_eq!((release.sizes().len(), release.statuses().len()), (2, 2));
}

fn users_keep_stays_and_a_kept_template_can_be_returned_to(helm: Helm) {
    let release = in_mid_rollout(helm);
    let kept = release.template_of_size("a");
    let before = release.patch(
        MACHINE_TEMPLATE,
        &kept,
        json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}),
    );
    release.drain();
    release.upgrade("--set size=b,boot=b").ok();
    release.guarding(|| release.rollback("1").ok());
    assert_eq!(
        release.get(MACHINE_TEMPLATE, &kept).unwrap()["metadata"]["annotations"],
        before["metadata"]["annotations"]
    );
    assert_eq!(
        release.templates().values().filter(|t| t.to_string().contains("\"keep\"")).count(),
        1
    );
}

fn dry_run_writes_nothing(helm: Helm) {
    let release = in_mid_rollout(helm);
    let everything = || release.objects(&["Secret", "MachineDeployment", MACHINE_TEMPLATE]);
    let before = everything();
    release.rollback("--dry-run").ok().says("would hold 2");
    release.wrapped_upgrade("--set size=c --atomic --dry-run=server").ok().says("would hold");
    release.rollback("9").exits(2).says("has no revision 9");
    assert_eq!(everything(), before);
}

fn killed_rollback_leaves_nothing_that_lasts(helm: Helm) {
    let real = helm.path().display().to_string();
    let before_helm =
        script(&format!(r#"[ "$1" = rollback ] && exec kill -9 $PPID; exec {real} "$@""#));
    let after_helm = script(&format!(r#"{real} "$@"; [ "$1" != rollback ] || kill -9 $PPID"#));
    for (killer, tidy_with_prune) in
        [(&before_helm, true), (&after_helm, true), (&after_helm, false)]
    {
        let release = in_mid_rollout(helm);
        let first = release.manifest(1);
        let killed =
            release.guarding(|| release.holdfast("rollback pool").env("HELM_BIN", killer).run());
        assert_eq!(killed.code, None);
        assert_ne!(release.manifest(1), first);

        release.drain();
        match tidy_with_prune {
            true => release.prune("--confirm").ok(),
            false => release.wrapped_upgrade("--set size=a").ok(),
        };
        release.assert_tidy();
        assert_eq!(release.manifest(1), first);
    }
}
