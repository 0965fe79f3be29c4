//! The oldest Helm of each command. `hack/helms` runs the main cases on the versions since.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::release::Release;
use crate::support::{BINARY, Helm, RunExt, isolated, repository, script};

fn released(version: &str) -> PathBuf {
    let name = format!("helm-v{version}");
    let folder = Command::new(repository().join("hack/tools")).arg(&name).run().ok().stdout;
    Path::new(folder.trim()).join(name)
}

#[test]
fn helm_3_9_upgrades_and_is_told_that_diff_needs_more() {
    let (release, old) = (Release::new(Helm::V3).installed(), released("3.9.0"));
    let run = |words: &str| release.holdfast(words).arg(&release.chart).env("HELM_BIN", &old).run();
    run("diff pool --set size=b")
        .stops(2, "needs Helm 3.13 or later, for --dry-run=server")
        .says("is v3.9");
    run("upgrade pool --set size=b").ok().says("held 1");
    assert_eq!(release.sizes(), ["a", "b"]);
}

/// The check comes before anything else is asked of Helm, so these Helms only tell their version.
#[test]
fn each_wrapper_is_refused_just_below_the_version_in_the_manual() {
    let manual = std::fs::read_to_string(repository().join("docs/install.md")).unwrap();
    for command in ["install", "upgrade", "diff", "rollback", "uninstall"] {
        let names_it =
            |line: &&str| line.starts_with('|') && line.contains(&format!("`{command}`"));
        let oldest = manual.lines().find(names_it).unwrap().split('|').nth(2).unwrap().trim();
        let minor: u32 = oldest.strip_prefix("3.").unwrap().parse().unwrap();
        let run_with = |minor: u32| {
            let helm = script(&format!("[ \"$1\" = version ] && echo v3.{minor}.0"));
            isolated(BINARY).args([command, "pool"]).env("HELM_BIN", &helm).run()
        };
        run_with(minor - 1).stops(2, &format!("needs Helm {oldest} or later"));
        run_with(minor).never_says("needs Helm");
    }
}
