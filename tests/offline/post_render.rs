//! The post-renderer in a pipe, with a snapshot for its cluster.

use serde_json::Value;

use crate::support::{BINARY, RunExt, isolated, repository};
use crate::{example, file, on_example};

const HELD: &str = "---
# holdfast: held
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DemoMachineTemplate
metadata:
  annotations:
    meta.helm.sh/release-name: pool
    meta.helm.sh/release-namespace: tenant
  name: pool-medium
  namespace: tenant
spec:
  template:
    spec:
      size: medium
";

/// The ways in which editors and shells save the same text.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let text = format!("{text}# größer 大きい\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
    };
    let utf8 = [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.trim_end().to_owned()];
    utf8.map(String::into_bytes)
        .into_iter()
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        .collect()
}

#[test]
fn render_passes_through_byte_for_byte_however_it_was_saved() {
    for render in as_saved(&example("render.yaml"))
        .into_iter()
        .filter_map(|bytes| String::from_utf8(bytes).ok())
    {
        let separator = if render.ends_with('\n') { "" } else { "\n" };
        assert_eq!(on_example().feed(&render).ok().stdout, format!("{render}{separator}{HELD}"));
    }
}

#[test]
fn own_output_gains_no_duplicate() {
    let once = on_example().feed(example("render.yaml")).ok().stdout;
    assert_eq!(on_example().feed(&once).ok().stdout, once);
}

#[test]
fn snapshots_read_the_same_in_every_form() {
    let list: Value = serde_saphyr::from_str(&example("live.yaml")).unwrap();
    let items = || list["items"].as_array().unwrap().iter().map(Value::to_string);
    let mut forms = as_saved(&example("live.yaml"));
    forms.push(example("live.yaml").replace('\n', "\r").into_bytes());
    let others = [
        format!("{list:#}"),
        items().collect::<Vec<_>>().join("\n"),
        items().map(|item| format!("{item}\n...\n")).collect(),
        items().map(|item| format!("---\r{item}\r")).collect(),
    ];
    forms.extend(others.map(String::into_bytes));
    for form in forms {
        let (snapshot, render) = (file(form), example("render.yaml"));
        assert_eq!(
            on_example().arg("--live").arg(snapshot.path()).feed(&render).ok().stdout,
            render + HELD
        );
    }
}

#[test]
fn config_reads_the_same_in_every_form() {
    let live = example("live.yaml").replace("infrastructure.cluster.x-k8s.io", "example.com");
    let (snapshot, render) = (
        file(live),
        example("render.yaml").replace("infrastructure.cluster.x-k8s.io", "example.com"),
    );
    let run = |config: &[u8]| {
        let config = file(config);
        on_example()
            .arg("--live")
            .arg(snapshot.path())
            .arg("--config")
            .arg(config.path())
            .feed(&render)
    };
    for config in as_saved("template-kinds:\n- DemoMachineTemplate.example.com\n") {
        run(&config).ok().says("drop    DemoMachineTemplate/pool-small");
    }
    run(b"template-kind: []\n")
        .stops(2, "line 1: unknown field")
        .says("did you mean `template-kinds`?");
}

#[test]
fn hook_does_not_count_as_rendered() {
    let hook = HELD
        .replace("# holdfast: held\n", "")
        .replace("  annotations:\n", "  annotations:\n    helm.sh/hook: test\n");
    on_example().feed(example("render.yaml") + &hook).ok().says(HELD);
}

#[test]
fn release_and_namespace_are_never_guessed() {
    let live = repository().join("testdata/example/live.yaml");
    let run = |words: &str| {
        isolated(BINARY).words(words).arg("--live").arg(&live).feed(example("render.yaml"))
    };
    run("").stops(1, "nothing names the release");
    run("--release pool").stops(1, "pass -n tenant");
    run("--release pool,owner!=helm -n tenant").stops(2, "is not a release name");
    isolated(BINARY).words("--release pool").feed("").stops(2, "no cluster is configured");
}

#[test]
fn variables_stand_for_flags_and_the_log_gets_the_account() {
    let log = file("");
    let run = |allow: &str| {
        let mut command = isolated(BINARY);
        command
            .env("HOLDFAST_RELEASE", "pool")
            .env("HOLDFAST_NAMESPACE", "tenant")
            .env("HOLDFAST_LOG_FILE", log.path());
        command.env("HOLDFAST_LIVE", repository().join("testdata/example/live.yaml"));
        command.env("HOLDFAST_ALLOW_DROP_ALL", allow).feed("")
    };
    run("").stops(1, "would drop every template");
    run("false").stops(1, "would drop every template");
    assert_eq!(run("true").ok().stdout, HELD);
    let log = std::fs::read_to_string(&log).unwrap();
    assert!(
        log.contains("would drop every template")
            && log.contains("hold    DemoMachineTemplate/pool-medium"),
        "{log}"
    );
}

#[test]
fn errors_as_yaml_is_one_failing_document_whatever_the_text() {
    let run = on_example().args(["--errors-as-yaml", "--config", "a\"\n---\nb"]).feed("").ok();
    let text: String =
        serde_json::from_str(run.stdout.strip_prefix("kind: !!int ").unwrap()).unwrap();
    assert!(text.contains("cannot read a\"\n---\nb"), "{text}");
}
