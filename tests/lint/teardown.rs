//! `unordered-teardown`.

use crate::harness::Chart;

const RULE: &str = "unordered-teardown";
const TITLES: [&str; 4] =
    ["AzureCluster/x", "KubeadmControlPlane/x", "AzureClusterIdentity/x", "Secret/x"];

/// The objects of `kept` have the annotation.
fn chart(kept: &[&str]) -> Chart {
    let object = |group: &str, kind: &str, spec: &str| {
        let policy = if kept.contains(&format!("{kind}/x").as_str()) { "keep" } else { "none" };
        let version = if group.is_empty() {
            "v1".to_owned()
        } else {
            format!("{group}.cluster.x-k8s.io/v1beta1")
        };
        format!(
            "---\napiVersion: {version}\nkind: {kind}\nmetadata: {{name: x, annotations: {{helm.sh/resource-policy: {policy}}}}}\nspec: {spec}\n"
        )
    };
    let mark = if kept.len() < TITLES.len() { " @note" } else { "" };
    let objects = [
        format!(
            "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster{mark}\nmetadata: {{name: x}}\nspec:\n  \
             infrastructureRef: {{kind: AzureCluster, name: x}}\n  controlPlaneRef: {{kind: KubeadmControlPlane, name: x}}\n"
        ),
        object(
            "infrastructure",
            "AzureCluster",
            "{identityRef: {kind: AzureClusterIdentity, name: x}}",
        ),
        object("controlplane", "KubeadmControlPlane", "{}"),
        object("infrastructure", "AzureClusterIdentity", "{clientSecret: {name: x}}"),
        object("", "Secret", "{}"),
    ];
    Chart::testing(RULE).template(&objects.concat())
}

#[test]
fn note_names_what_lacks_keep_and_gives_both_cures() {
    for kept in [&[][..], &TITLES[..3]] {
        let run = chart(kept).check(&["--strict"]);
        let found = run.only(RULE);
        let [message, help] = ["message", "help"].map(|key| found[key].as_str().unwrap());
        for title in TITLES {
            assert_eq!(message.contains(title), !kept.contains(&title), "{message}");
        }
        assert!(help.contains("helm holdfast uninstall") && help.contains("resource-policy: keep"));
        assert_eq!(run.code, 0);
    }
}

#[test]
fn cluster_whose_parts_are_all_kept_is_fine() {
    chart(&TITLES).check(&[]);
}
