//! Installs holdfast in each way that the README gives, and uses it.
//!
//! A test binary of its own: it builds in this project's target folder, so nothing may run beside it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::release::Release;
use support::{BINARY, Helm, Run, RunExt, code_block, provided, repository};

/// Someone with a copy of the source, one Helm, and no holdfast yet.
struct User {
    helm: Helm,
    home: tempfile::TempDir,
}

impl User {
    fn new(helm: Helm) -> Self {
        let user = Self { helm, home: tempfile::tempdir().unwrap() };
        std::fs::create_dir(user.home.path().join("bin")).unwrap();
        std::os::unix::fs::symlink(helm.path(), user.home.path().join("bin/helm")).unwrap();
        std::fs::create_dir(user.source()).unwrap();
        let files = "Cargo.toml Cargo.lock LICENSE README.md plugin.yaml completion.yaml .gitignore benches crates docs hack src testdata";
        Command::new("cp")
            .arg("-Rp")
            .words(files)
            .arg(user.source())
            .current_dir(repository())
            .run()
            .ok();
        user
    }

    fn source(&self) -> PathBuf {
        self.home.path().join("helm-holdfast")
    }

    fn shell(&self, commands: &str) -> Run {
        let home = self.home.path().display();
        let mut shell = Command::new("bash");
        shell.args(["-euo", "pipefail", "-c", commands]).current_dir(self.source());
        for (name, _) in std::env::vars()
            .filter(|(name, _)| name.starts_with("HELM_") || name.starts_with("GIT_"))
        {
            shell.env_remove(name);
        }
        shell.env("PATH", format!("{home}/bin:{}", std::env::var("PATH").unwrap()));
        shell
            .env("HELM_DATA_HOME", format!("{home}/data"))
            .env("HELM_CACHE_HOME", format!("{home}/cache"));
        shell.env("KUBECONFIG", provided("KUBECONFIG")).env("CARGO_INSTALL_ROOT", self.home.path());
        // The dependencies are already built there, without optimisation.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        shell.env("CARGO_TARGET_DIR", target).env("HOLDFAST_BUILD_PROFILE", "dev").run()
    }

    fn commit(&self) {
        self.shell("git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm change").ok();
    }

    /// Both the command and the post-renderer work; then uninstalling leaves nothing.
    fn uses_and_removes_the_plugin(&self) {
        let release = Release::new(self.helm).installed();
        let path = if self.helm == Helm::V3 {
            code_block("README.md", "export PATH")
        } else {
            String::new()
        };
        let upgrade =
            "helm upgrade pool testdata/charts/pool --set size=b --post-renderer helm-holdfast";
        let namespace = &release.namespace.name;
        self.shell(&format!("{path}{upgrade} -n {namespace}; helm holdfast status -n {namespace}"))
            .ok()
            .says("held");
        assert_eq!(release.sizes(), ["a", "b"]);

        for (typed, offered) in
            [("pru", "prune"), ("prune --inc", "--include-kept"), ("explain help", "helper-bypass")]
        {
            self.shell(&format!("helm __complete holdfast {typed}")).ok().says(offered);
        }

        self.shell("helm plugin uninstall holdfast").ok();
        assert_eq!(self.shell(r#"ls -A "$(helm env HELM_PLUGINS)""#).ok().stdout, "");
    }
}

#[test]
fn every_way_to_install_works_on_both_helms() {
    // The builds below replace the file at BINARY.
    let built = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::copy(BINARY, &built).unwrap();
    for helm in [Helm::V3, Helm::V4] {
        from_the_archive(&User::new(helm), &built);
        from_a_folder(&User::new(helm));
        from_git_with_an_update(&User::new(helm));
    }
    with_cargo(&User::new(Helm::V3));
}

fn from_the_archive(user: &User, binary: &Path) {
    user.shell(&format!(
        "hack/package {} && cd dist && shasum -a 256 -c ./*.sha256",
        binary.display()
    ))
    .ok();
    let install = code_block(
        "docs/install.md",
        if user.helm == Helm::V3 { "tar -x" } else { "--verify=false" },
    );
    user.shell(&format!("cd dist\n{install}")).ok().never_says("Building");
    user.uses_and_removes_the_plugin();
}

fn from_a_folder(user: &User) {
    user.shell(&code_block("README.md", "helm plugin install")).ok().says("Building");
    // The README's transcript, on the test cluster's CRDs.
    let release = Release::new(user.helm).installed();
    for line in code_block("README.md", "$ helm holdfast")
        .lines()
        .filter_map(|line| line.strip_prefix("$ "))
    {
        user.shell(&line.replace("-n tenant", &format!("-n {}", release.namespace.name))).ok();
    }
    assert_eq!(release.sizes(), ["a", "large"]);
    user.uses_and_removes_the_plugin();
}

fn from_git_with_an_update(user: &User) {
    user.commit();
    let verify = if user.helm == Helm::V4 { "--verify=false" } else { "" };
    user.shell(&format!("helm plugin install {verify} file://$PWD")).ok();
    let cli = user.source().join("src/cli.rs");
    std::fs::write(
        &cli,
        std::fs::read_to_string(&cli).unwrap().replace("Exit codes:", "Updated exit codes:"),
    )
    .unwrap();
    user.commit();
    user.shell("helm plugin update holdfast && helm holdfast help")
        .ok()
        .says("Updated exit codes:");
    user.uses_and_removes_the_plugin();
}

fn with_cargo(user: &User) {
    let install = code_block("docs/install.md", "cargo install");
    user.shell(&format!("{} --debug && helm-holdfast --version", install.trim()))
        .ok()
        .says(env!("CARGO_PKG_VERSION"));
    let example = user.shell(&code_block("README.md", "testdata/example")).ok();
    example
        .says("# holdfast: held")
        .says("hold    DemoMachineTemplate/pool-medium")
        .says("drop    DemoMachineTemplate/pool-small");
}
