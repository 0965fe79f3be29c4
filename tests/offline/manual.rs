//! The manual says what the program does.

use std::collections::BTreeSet;

use crate::support::{BINARY, RunExt, isolated, repository};

const COMMANDS: [&str; 14] = [
    "guard",
    "install",
    "uninstall",
    "version",
    "post-render",
    "upgrade",
    "rollback",
    "diff",
    "lint",
    "explain",
    "status",
    "prune",
    "restore",
    "completion",
];

fn page(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

#[test]
fn every_command_has_examples_and_every_flag_is_in_the_docs() {
    let docs = ["commands", "lint", "prune", "uninstall", "healing", "diff", "status", "guard"]
        .map(|name| page(&format!("docs/{name}.md")))
        .concat();
    for command in COMMANDS {
        let help = isolated(BINARY).args([command, "--help"]).run().ok().says("Example").stdout;
        let indented = help.lines().filter_map(|line| line.strip_prefix("  "));
        let lines = indented.map(str::trim_start).filter(|line| line.starts_with('-'));
        let flags: BTreeSet<_> = lines
            .filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--")))
            .collect();
        for flag in flags.into_iter().filter(|flag| *flag != "--help") {
            assert!(docs.contains(flag), "{command} {flag}");
        }
    }
}

#[test]
fn completion_scripts_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        isolated(BINARY).args(["completion", shell]).run().ok().says("include-kept");
    }
    let script = isolated(BINARY).words("completion bash").run().stdout;
    let ask = "COMP_WORDS=(helm-holdfast pru) COMP_CWORD=1; $(complete -p helm-holdfast | grep -o ' _[^ ]*') helm-holdfast pru ''; echo $COMPREPLY";
    assert_eq!(isolated("bash").feed(format!("{script}\n{ask}")).ok().stdout, "prune\n");
}

#[test]
fn plugin_and_chart_have_the_crates_version() {
    let version = env!("CARGO_PKG_VERSION");
    assert!(page("plugin.yaml").contains(&format!("\nversion: {version}\n")));
    for chart in ["prune", "guard"] {
        let chart = page(&format!("deploy/holdfast-{chart}/Chart.yaml"));
        assert!(chart.contains(&format!("\nappVersion: {version}\n")));
    }
}
