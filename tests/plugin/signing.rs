//! What a release publishes, signed with a throwaway key and verified by Helm.

use crate::forge::Forge;
use crate::support::{Helm, code_block};
use crate::user::{User, VERSION};

/// Signs `dist/`, and puts the public key there. The agent that gpg starts goes with the shell.
fn sign(user: &User) {
    user.shell(
        r#"mkdir -m 700 "$GNUPGHOME" && trap 'gpgconf --kill gpg-agent' EXIT
        gpg --batch --passphrase '' --quick-generate-key throwaway@example.com rsa2048 sign
        hack/sign throwaway@example.com dist/*.tgz
        gpg --export >dist/helm-holdfast.gpg"#,
    )
    .ok();
}

#[test]
fn helm_4_installs_a_signed_archive_and_refuses_a_changed_one() {
    let user = User::with_small_crate(Helm::V4);
    user.package_stand_in(VERSION);
    sign(&user);
    let forge = Forge::start(&user);
    forge.release(&user, VERSION);

    let install = code_block("docs/install.md", "--keyring");
    let archive = forge.asset(VERSION, ".tgz");
    let install = install.replace(
        &format!("helm-holdfast-{VERSION}-linux-amd64.tgz"),
        archive.file_name().unwrap().to_str().unwrap(),
    );
    let install = format!("REPOSITORY={}\n{install}", forge.url);
    user.shell(&install).ok().says("Signed by: throwaway@example.com");
    user.shell("helm holdfast which && helm plugin uninstall holdfast").ok().says("released");

    user.package_script("echo changed");
    user.shell(&format!("cp dist/*.tgz {}", archive.display())).ok();
    user.shell(&install).exits(1).says("sha256 sum does not match");
    user.shell("helm plugin list").ok().never_says("holdfast");
}

#[test]
fn charts_are_signed_and_name_the_published_image() {
    let user = User::with_small_crate(Helm::V3);
    user.shell("hack/package-charts 'a|b'").exits(2).says("is no image repository");
    user.shell("hack/package-charts registry.example.com/team/helm-holdfast").ok();
    sign(&user);
    for chart in ["guard", "prune"] {
        let archive = format!("dist/holdfast-{chart}-{VERSION}.tgz");
        user.shell(&format!(
            "helm verify --keyring dist/helm-holdfast.gpg {archive} && helm template {archive}"
        ))
        .ok()
        .says(&format!("image: \"registry.example.com/team/helm-holdfast:{VERSION}\""));
    }
}
