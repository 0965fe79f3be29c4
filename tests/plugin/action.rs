//! The GitHub Action's install step, run as the runner would run it.

use std::fs;

use serde_json::Value;

use crate::download::released;
use crate::support::{Helm, repository};
use crate::user::VERSION;

#[test]
fn action_downloads_at_a_release_and_builds_elsewhere() {
    let (user, forge) = released(Helm::V3);
    let action = fs::read_to_string(repository().join("action.yml")).unwrap();
    let action: Value = serde_saphyr::from_str(&action).unwrap();
    let step = action["runs"]["steps"][0]["run"].as_str().unwrap();
    user.write("../step", step);
    let install_at = |reference: &str| {
        user.shell(&format!(
            r#"export RUNNER_TEMP=$(mktemp -d "$PWD/../runner.XXXXXX") GITHUB_ACTION_PATH=$PWD
            export GITHUB_PATH=$RUNNER_TEMP/path ORIGIN={}.git REF={reference}
            bash -eo pipefail ../step && "$(cat "$GITHUB_PATH")/helm-holdfast" which"#,
            forge.url
        ))
    };
    let tag = format!("v{VERSION}");
    install_at(&tag).ok().says("released");
    install_at("$(git rev-parse HEAD)").ok().says("released");
    install_at("main").ok().says("built first");
    install_at(&"1".repeat(40)).ok().says("built first");

    fs::write(forge.asset(VERSION, ".tgz"), "another file").unwrap();
    install_at(&tag).exits(1).says("does not match its checksum");
    fs::remove_file(forge.asset(VERSION, ".tgz")).unwrap();
    install_at(&tag).ok().says("built first");
}
