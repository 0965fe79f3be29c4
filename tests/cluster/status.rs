//! `status` and `restore`.

use serde_json::{Value, json};

use crate::support::controller::MACHINE_TEMPLATE;
use crate::support::release::Release;
use crate::support::{Helm, RunExt, script};

crate::on_both_helms!(missing_template_is_restored_from_the_history);

/// Sizes "a" to "d" are missing, unused, held and current.
fn in_every_state(helm: Helm) -> (Release, [String; 4]) {
    let release = Release::new(helm).installed();
    let mut names = vec![release.template_of_size("a")];
    for size in ["b", "c", "d"] {
        release.upgrade(&format!("--set size={size}")).ok();
        release.roll();
        names.push(release.template_of_size(size));
    }
    release.delete(MACHINE_TEMPLATE, &names[0]);
    let set = release
        .list("MachineSet")
        .into_iter()
        .find(|set| set.to_string().contains(&names[1]))
        .unwrap();
    release.delete("MachineSet", set["metadata"]["name"].as_str().unwrap());
    (release, names.try_into().unwrap())
}

fn row<'a>(status: &'a Value, namespace: &str, name: &str) -> &'a Value {
    status["templates"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name && row["namespace"] == namespace)
        .unwrap()
}

#[test]
fn each_state_shows_with_its_holders() {
    let (release, names) = in_every_state(Helm::V3);
    let kinds = "secrets,machinesets,machinedeployments,demomachinetemplates,democonfigtemplates";
    let snapshot = script("");
    std::fs::write(&snapshot, release.kubectl(&format!("get {kinds} -o yaml")).run().ok().stdout)
        .unwrap();
    for scope in ["pool".to_owned(), String::new(), format!("-A --live {}", snapshot.display())] {
        let status = release.helm(&format!("holdfast status {scope} -o json")).run().ok().json();
        let rows = names.each_ref().map(|name| row(&status, &release.namespace.name, name));
        assert_eq!(
            rows.map(|row| row["state"].as_str().unwrap()),
            ["missing", "unused", "held", "current"],
            "{scope}"
        );
        assert_eq!(
            rows.map(|row| row["heldBy"].as_array().unwrap().len()),
            [1, 0, 1, 2],
            "{scope}"
        );
        assert!(rows.iter().all(|row| row["release"] == "pool"));
        assert_eq!(
            (&rows[2]["heldBy"][0]["kind"], &rows[2]["heldBy"][0]["replicas"]),
            (&json!("MachineSet"), &json!(3))
        );
    }

    release.patch(
        MACHINE_TEMPLATE,
        &names[1],
        json!({"metadata": {"finalizers": ["example.com/slow"]}}),
    );
    release.delete(MACHINE_TEMPLATE, &names[1]);
    let table = release.holdfast("status").run().ok();
    table.says("HELD BY").says("(3 replicas)").says("terminating, finalizers: example.com/slow");
    release.holdfast("status typo").run().stops(2, "cannot find release");
}

fn missing_template_is_restored_from_the_history(helm: Helm) {
    let (release, _) = in_every_state(helm);
    let documents = release.helm("holdfast restore pool").run().ok().stdout;
    release.kubectl("apply -f -").feed(documents).ok();
    assert_eq!(release.sizes(), ["a", "b", "c", "d"]);
    assert_eq!(release.helm("holdfast restore pool").run().ok().stdout, "");
    release.guarding(|| release.upgrade("--set size=d").ok());

    let set = release.hold(MACHINE_TEMPLATE, "never-stored");
    release.patch(
        "MachineSet",
        &set,
        json!({"metadata": {"labels": {"cluster.x-k8s.io/deployment-name": "pool-md0"}}}),
    );
    release.holdfast("restore pool").run().stops(1, "no revision in the history");
}
