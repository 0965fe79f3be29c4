//! `completion`.

use anyhow::Result;
use clap_complete::Shell;

use crate::report;
use holdfast_core::problem::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(helm-holdfast completion bash)")]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::cli::command(), "helm-holdfast", &mut script);
    report::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Fine)
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, Command};

    use crate::cluster::Connection;
    use crate::commands::{diff, install, rollback, uninstall, upgrade};
    use holdfast_lint::RuleId;

    fn flags(command: &Command) -> Vec<&str> {
        let shown = command.get_arguments().filter(|arg| !arg.is_hide_set());
        shown.filter_map(|arg| arg.get_long()).collect()
    }

    /// Helm completes `helm holdfast` from this file, and adds its own connection flags.
    #[test]
    fn completion_yaml_lists_every_command_and_flag() {
        let helms = Connection::augment_args(Command::new("helm"));
        let mut expected = "name: holdfast\ncommands:\n".to_owned();
        for command in crate::cli::command().get_subcommands() {
            let name = command.get_name();
            let manuals = [
                diff::MANUAL,
                install::MANUAL,
                rollback::MANUAL,
                uninstall::MANUAL,
                upgrade::MANUAL,
            ];
            let manual =
                manuals.iter().find(|m| m.usage.starts_with(&format!("helm holdfast {name} ")));
            assert_eq!(manual.is_some(), command.is_disable_help_flag_set(), "{name}");
            let wrapper = manual.map(|manual| (manual.flags)(Command::new("wrapper")));
            let mut own = flags(wrapper.as_ref().unwrap_or(command));
            own.retain(|flag| !flags(&helms).contains(flag));
            let (key, words) = match name {
                "explain" => ("validArgs", RuleId::ALL.map(|rule| rule.to_string()).join(", ")),
                "completion" => ("validArgs", "bash, elvish, fish, powershell, zsh".to_owned()),
                _ => ("flags", own.join(", ")),
            };
            expected += &format!("  - name: {name}\n    {key}: [{words}]\n");
        }
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/completion.yaml");
        let found = std::fs::read_to_string(file).unwrap();
        assert!(found == expected, "completion.yaml should read:\n{expected}");
    }
}
