//! Which of Helm's flags take a value. Without that, a value cannot be told from the release's name.

use super::Verb;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Any value is joined to it with `=`.
    Switch,
    Value,
}

/// Of `install`, `upgrade`, `template`, `rollback` and `uninstall` in Helm 3 and 4, hidden ones included.
const SWITCHES: &str = "add-dir-header alsologtostderr atomic cleanup-on-fail create-namespace debug \
    dependency-update devel disable-openapi-validation dry-run enable-dns force force-conflicts \
    force-replace generate-name help hide-notes hide-secret include-crds insecure-skip-tls-verify \
    install is-upgrade kube-insecure-skip-tls-verify logtostderr no-hooks one-output pass-credentials \
    plain-http recreate-pods release-name render-subchart-notes replace reset-then-reuse-values \
    reset-values reuse-values rollback-on-failure skip-crds skip-headers skip-log-headers \
    skip-schema-validation skip-tests ignore-not-found keep-history take-ownership validate verify wait wait-for-jobs";
const VALUES: &str = "api-versions burst-limit ca-file cascade cert-file color colour content-cache description \
    history-max key-file keyring kube-apiserver kube-as-group kube-as-user kube-ca-file kube-context \
    kube-tls-server-name kube-token kube-version kubeconfig labels log-backtrace-at log-dir \
    log-file-max-size name-template namespace output output-dir password post-renderer \
    post-renderer-args qps registry-config repo repository-cache repository-config set set-file \
    set-json set-literal set-string show-only stderrthreshold timeout username v values version vmodule";

/// holdfast's own, which its wrappers take among Helm's.
const OWN_SWITCHES: &str = "allow-drop-all delete-other-pools hash-names hold-all";
const OWN_VALUES: &str = "config fail-on gone-kind log-file request-timeout";

pub fn arity(name: &str, verb: Option<Verb>) -> Option<Arity> {
    let listed = |list: &str| list.split(' ').any(|known| known == name);
    match name {
        "server-side" if matches!(verb, Some(Verb::Install | Verb::Template)) => {
            Some(Arity::Switch)
        }
        "server-side" => Some(Arity::Value),
        _ if listed(SWITCHES) || listed(OWN_SWITCHES) => Some(Arity::Switch),
        _ if listed(VALUES) || listed(OWN_VALUES) => Some(Arity::Value),
        _ => None,
    }
}

pub fn long_name(letter: char) -> Option<&'static str> {
    Some(match letter {
        'a' => "api-versions",
        'f' => "values",
        'g' => "generate-name",
        'h' => "help",
        'i' => "install",
        'l' => "labels",
        'n' => "namespace",
        'o' => "output",
        's' => "show-only",
        'v' => "v",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn table_agrees_with_the_help_of_both_helms() {
        for variable in ["HOLDFAST_TEST_HELM3", "HOLDFAST_TEST_HELM4"] {
            let helm = std::env::var(variable).expect("run the tests with hack/test");
            for verb in
                [Verb::Install, Verb::Upgrade, Verb::Template, Verb::Rollback, Verb::Uninstall]
            {
                let help = Command::new(&helm).args([verb.word(), "--help"]).output().unwrap();
                let help = String::from_utf8(help.stdout).unwrap();
                let lines = help.split_once("\nFlags:\n").unwrap().1.lines();
                let flags: Vec<_> =
                    lines.filter(|l| l.starts_with("  -") || l.starts_with("      --")).collect();
                assert!(flags.len() > 20, "{help}");
                for line in flags {
                    let (short, long) =
                        line.trim().split("  ").next().unwrap().split_once("--").unwrap();
                    let (name, value) = long.split_once(' ').unwrap_or((long, ""));
                    let is_switch = value.is_empty() || value.contains("[=");
                    let expected = if is_switch { Arity::Switch } else { Arity::Value };
                    assert_eq!(
                        arity(name, Some(verb)),
                        Some(expected),
                        "{variable} {verb:?} {line}"
                    );
                    if let Some(letter) = short.chars().nth(1) {
                        assert_eq!(long_name(letter), Some(name));
                    }
                }
            }
        }
    }
}
