//! Upgrades against a server whose cache has stalled.

use serde_json::json;

use crate::support::Helm;
use crate::support::controller::MACHINE_TEMPLATE;
use crate::support::proxy::{Fault, Proxy};
use crate::support::release::Release;

crate::on_both_helms!(stale_cache_hides_no_edit_takeover_deletion_or_holder);

/// Every read that accepts the cache gets the cluster as it is now, however it changes.
fn stalled(release: &Release) -> Proxy {
    let list = release.api.get(&release.path("MachineSet")).unwrap();
    let version = list["metadata"]["resourceVersion"].as_str().unwrap();
    let exact = format!("resourceVersion={version}&resourceVersionMatch=Exact");
    Proxy::start(move |request| {
        let path = request.path.replace("resourceVersion=0", &exact);
        Some(Fault::Rewrite { path, accept: request.accept.clone() })
    })
}

fn stale_cache_hides_no_edit_takeover_deletion_or_holder(helm: Helm) {
    let release = Release::new(helm).installed();
    let template = release.template_of_size("a");
    release.upgrade("--set size=b").ok();
    release.drain();
    let without_a_holder = stalled(&release);
    let set = release.hold(MACHINE_TEMPLATE, &template);
    without_a_holder.before(&release).upgrade("--set size=b").ok();
    assert_eq!(release.sizes(), ["a", "b"]);

    let proxy = stalled(&release);
    let upgrade = || proxy.before(&release).upgrade("--set size=b");
    let edit = json!({"spec": {"template": {"spec": {"zone": "by-hand"}}}});
    let edited = release.patch(MACHINE_TEMPLATE, &template, edit);
    upgrade().ok();
    assert!(release.manifest(4).contains("by-hand"));
    assert_eq!(release.get(MACHINE_TEMPLATE, &template).unwrap()["spec"], edited["spec"]);

    let owned_by = |name| json!({"metadata": {"annotations": {"meta.helm.sh/release-name": name}}});
    release.patch(MACHINE_TEMPLATE, &template, owned_by("other"));
    upgrade().exits(1).says("taken over");
    release.patch(MACHINE_TEMPLATE, &template, owned_by("pool"));

    // Only the cache still has a holder.
    release.delete("MachineSet", &set);
    upgrade().ok();
    assert_eq!(release.sizes(), ["a", "b"]);
    release.delete(MACHINE_TEMPLATE, &template);
    upgrade().ok();
    assert_eq!(release.sizes(), ["b"]);
}
