//! Someone with a copy of the source, one Helm, and no holdfast yet.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{BINARY, Helm, Run, RunExt, provided, repository};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct User {
    pub helm: Helm,
    pub home: tempfile::TempDir,
    variables: Vec<(&'static str, PathBuf)>,
}

impl User {
    /// The files keep their times and share the tests' target folder, so cargo finds all of it built.
    pub fn with_real_source(helm: Helm) -> Self {
        let mut user = Self::without_crate(helm);
        user.copy("Cargo.toml Cargo.lock benches crates src");
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        user.variables =
            vec![("CARGO_TARGET_DIR", target.into()), ("HOLDFAST_BUILD_PROFILE", "dev".into())];
        user
    }

    /// The real scripts and profiles around a crate that builds in a moment. Its program answers
    /// `which` with "built first", and leaves every other command to the real one.
    pub fn with_small_crate(helm: Helm) -> Self {
        let user = Self::without_crate(helm);
        let real = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
        let profiles = real.split("\n[").filter(|table| table.starts_with("profile."));
        let profiles: String = profiles.map(|table| format!("\n[{table}")).collect();
        let package = format!("name = 'helm-holdfast'\nversion = \"{VERSION}\"\nedition = '2024'");
        user.write("Cargo.toml", &format!("[package]\n{package}\n{profiles}"));
        user.write("crates/.keep", "");
        let main = r#"
            use std::os::unix::process::CommandExt;
            fn main() {
                match std::env::args().skip(1).collect::<Vec<_>>() {
                    args if args == ["which"] => println!("built first"),
                    args => panic!("{}", std::process::Command::new(REAL).args(args).exec()),
                }
            }"#;
        user.write("src/main.rs", &format!("{main}\nconst REAL: &str = {BINARY:?};\n"));
        user.shell("cargo generate-lockfile && git init -qb main").ok();
        user.commit();
        user
    }

    fn without_crate(helm: Helm) -> Self {
        let user = Self { helm, home: tempfile::tempdir().unwrap(), variables: Vec::new() };
        fs::create_dir(user.home.path().join("bin")).unwrap();
        std::os::unix::fs::symlink(helm.path(), user.home.path().join("bin/helm")).unwrap();
        fs::create_dir(user.source()).unwrap();
        user.copy(
            "LICENSE README.md plugin.yaml completion.yaml .gitignore deploy docs hack testdata",
        );
        user
    }

    fn copy(&self, files: &str) {
        Command::new("cp")
            .arg("-Rp")
            .words(files)
            .arg(self.source())
            .current_dir(repository())
            .run()
            .ok();
    }

    pub fn source(&self) -> PathBuf {
        self.home.path().join("helm-holdfast")
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.source().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.source().join(file)).unwrap();
        assert!(text.contains(from), "{file} lacks {from}");
        self.write(file, &text.replace(from, to));
    }

    pub fn commit(&self) {
        self.shell("git add -A && git commit -qm change").ok();
    }

    /// Writes `dist/`, around a program that answers `which` with "released VERSION".
    pub fn package_stand_in(&self, version: &str) {
        self.package_script(&format!(
            "case $1 in which) echo released {version} ;; *) echo helm-holdfast {version} ;; esac"
        ));
    }

    pub fn package_script(&self, commands: &str) {
        let program = crate::support::script(commands);
        self.shell(&format!("hack/package {}", program.display())).ok();
    }

    /// Helm 4 cannot verify what comes from git.
    pub fn install_from_git(&self, words: &str) -> Run {
        let verify = if self.helm == Helm::V4 { "--verify=false" } else { "" };
        self.shell(&format!("helm plugin install {verify} {words}"))
    }

    /// In the source's folder.
    pub fn shell(&self, commands: &str) -> Run {
        let home = self.home.path();
        let mut shell = Command::new("bash");
        shell.args(["-euo", "pipefail", "-c", commands]).current_dir(self.source());
        // Build scripts watch the variables that cargo gives a test, and would run again.
        let foreign = ["HELM_", "GIT_", "CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_TARGET_DIR"];
        for (name, _) in std::env::vars() {
            if foreign.iter().any(|prefix| name.starts_with(prefix)) {
                shell.env_remove(name);
            }
        }
        shell.env("PATH", format!("{}/bin:{}", home.display(), std::env::var("PATH").unwrap()));
        shell.env("HELM_DATA_HOME", home.join("data")).env("HELM_CACHE_HOME", home.join("cache"));
        shell.env("GNUPGHOME", home.join("gnupg")).env("CURL_HOME", home).env("no_proxy", "*");
        shell.env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{role}_NAME"), "t")
                .env(format!("GIT_{role}_EMAIL"), "t@example.com");
        }
        shell.env("KUBECONFIG", provided("KUBECONFIG"));
        shell.env("CARGO_INSTALL_ROOT", home).env("CARGO_NET_OFFLINE", "true");
        shell.envs(self.variables.clone()).run()
    }
}
