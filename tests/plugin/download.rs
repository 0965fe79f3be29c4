//! When the hook downloads a release, and when it builds.

use std::fs;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::forge::Forge;
use crate::support::{Helm, Run};
use crate::user::{User, VERSION};

crate::on_both_helms!(
    updates_follow_the_origin_from_tag_to_tag_to_branch,
    wrong_checksum_installs_nothing_and_an_update_tries_again,
);

/// The user has released the current commit, and has the forge as `origin`.
pub fn released(helm: Helm) -> (User, Arc<Forge>) {
    let user = User::with_small_crate(helm);
    let forge = Forge::start(&user);
    user.package_stand_in(VERSION);
    forge.release(&user, VERSION);
    user.shell(&format!("git remote add origin {}", forge.url)).ok();
    (user, forge)
}

fn release_next(user: &User, forge: &Forge, version: &str) {
    for file in ["plugin.yaml", "Cargo.toml", "Cargo.lock"] {
        user.edit(file, VERSION, version);
    }
    user.commit();
    user.package_stand_in(version);
    forge.release(user, version);
}

/// Installs the user's own checkout afresh, and asks the program where it came from.
fn install_checkout(user: &User) -> Run {
    let install = "rm -rf bin && helm plugin install . && helm holdfast which && ls -A bin";
    user.shell(&format!("{install} && helm plugin uninstall holdfast")).ok().never_says("download.")
}

fn updates_follow_the_origin_from_tag_to_tag_to_branch(helm: Helm) {
    let (user, forge) = released(helm);
    let update = || user.shell("helm plugin update holdfast && helm holdfast which").ok();
    user.install_from_git(&format!("{}.git", forge.url)).ok().says("Downloading");
    update().says(&format!("released {VERSION}"));

    release_next(&user, &forge, "99.0.0");
    update().says("released 99.0.0").never_says("Building");

    user.edit("src/main.rs", "built first", "built after the release");
    user.commit();
    forge.push(&user);
    update().says("built after the release").never_says("Downloading");

    user.shell("helm plugin uninstall holdfast").ok();
    user.install_from_git(&format!("{}.git --version '*'", forge.url)).ok().never_says("Building");
    update().says("released 99.0.0");
}

fn wrong_checksum_installs_nothing_and_an_update_tries_again(helm: Helm) {
    let (user, forge) = released(helm);
    user.install_from_git(&format!("{}.git", forge.url)).ok();
    release_next(&user, &forge, "99.0.0");
    let sum = forge.asset("99.0.0", ".sha256");
    let right = fs::read(&sum).unwrap();
    fs::write(&sum, "0".repeat(64)).unwrap();

    let update = "helm plugin update holdfast";
    user.shell(update).exits(1).says("does not match its checksum").never_says("Building");
    user.shell("ls -A ../data/plugins/helm-holdfast.git/bin").ok().never_says("holdfast");
    fs::write(&sum, right).unwrap();
    user.shell(&format!("{update} && helm holdfast which")).ok().says("released 99.0.0");
}

#[test]
fn every_form_of_origin_leads_to_the_release_and_no_password_is_shown() {
    let (user, forge) = released(Helm::V3);
    let install_with = |origin: &str| {
        user.shell(&format!("git remote set-url origin '{origin}'")).ok();
        install_checkout(&user).never_says("s3cret")
    };
    for origin in [
        "https://127.0.0.1/team/helm-holdfast/",
        "git@127.0.0.1:team/helm-holdfast.git",
        "127.0.0.1:/team/helm-holdfast",
        "ssh://git@127.0.0.1:2222/team/helm-holdfast.git",
        "https://me:s3cret%40\"@127.0.0.1/team/helm-holdfast.git",
    ] {
        install_with(origin)
            .says("Downloading https://127.0.0.1/team/helm-holdfast/releases/")
            .says(&format!("released {VERSION}"));
    }
    assert!(forge.last_request().contains(&BASE64_STANDARD.encode("me:s3cret@\"")));
    install_with("https://me:s3cret@127.0.0.1/team/fork")
        .says("HTTP status 404")
        .says("built first");
    install_with("/srv/a:b").says("no origin on a server").says("built first");
}

#[test]
fn source_that_is_not_the_release_is_built() {
    let (user, _forge) = released(Helm::V3);
    let forced = "HOLDFAST_FROM_SOURCE=true helm plugin install . && helm holdfast which";
    user.shell(&format!("{forced} && helm plugin uninstall holdfast")).ok().says("built first");
    user.edit("src/main.rs", "built first", "built with a change");
    install_checkout(&user).says("the source differs from v").says("built with a change");
}

#[test]
fn release_that_is_of_no_use_is_built() {
    let (user, forge) = released(Helm::V3);
    let builds = |why: &str| install_checkout(&user).says(why).says("built first");
    user.package_script("exit 126");
    forge.upload(&user, VERSION);
    builds("does not run here");
    fs::write(forge.asset(VERSION, ".sha256"), "<html>Sign in</html>").unwrap();
    builds("is no checksum");
    fs::remove_file(forge.asset(VERSION, ".tgz")).unwrap();
    builds("HTTP status 404");
}

#[test]
fn archive_of_another_platform_says_so() {
    let user = User::with_small_crate(Helm::V4);
    user.package_script("exit 126");
    user.shell("helm plugin install --verify=false dist/*.tgz")
        .exits(1)
        .says("does not run on this machine");
}
