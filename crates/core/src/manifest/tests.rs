use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::problem::Problem;

const A: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n";
const B: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: b\n";
const B_JSON: &str = r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}"#;

fn entries(text: &str) -> Result<Vec<Entry>> {
    Manifest::read(&Source::new("stdin", text), "ns")?.entries(|kind| kind.kind == "Secret")
}

fn names(text: &str) -> Vec<String> {
    let headers = Manifest::read(&Source::new("stdin", text), "ns").unwrap().headers(|_| true);
    let names = |found: Vec<Entry>| found.into_iter().map(|e| e.object.id.name).collect::<Vec<_>>();
    assert_eq!(names(headers.unwrap()), names(entries(text).unwrap()), "{text}");
    names(entries(text).unwrap())
}

fn error(text: &str) -> String {
    Problem::of(&entries(text).unwrap_err()).report()
}

#[test]
fn streams_as_people_save_them_read_alike() {
    let clean = format!("{A}---\n{B}");
    for text in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("\u{feff}---\n{A}\u{feff}---\n{B}"),
        clean.trim_end().to_owned(),
        format!("# a comment\r{}\n---\n{B}", A.replace('\n', "\r")),
        format!("%YAML 1.1\n---\n{A}--- # comment\n{B}"),
        format!("{A}...\n---\n{B}...\n"),
        format!("---\n---\n# only a comment\n---\n{A}---\n\n---\nnull\n---\n{{}}\n---\n{B}---"),
        format!("{A}---\n{B_JSON}\n"),
        format!("{A}--- {B_JSON}\n"),
        format!("{}\n{B_JSON}\n", B_JSON.replace("\"b\"", "\"a\"")),
        format!("{A}---\nkind: Other\n{}", B.replace("name: b", "name: x\n  name: b")),
        format!("{A}---\napiVersion: v1\nkind: Secret\nx: &m {{name: b}}\nmetadata:\n  <<: *m\n"),
        format!("{A}data:\n  script: |\n    ---\n    kind: Other\n    ...\n---\n{B}"),
        format!("{A}data:\n  text: \"one\nkind: Other\n\"\n---\n{B}"),
        format!("{A}---\napiVersion: v1\nkind: List\nitems:\n- {B_JSON}\n"),
        format!("{A}---\napiVersion: v1\nkind: SecretList\nitems:\n- metadata: {{name: b}}\n"),
        format!("{A}---\n  apiVersion: v1\n  kind: 'Secret' # é\n  metadata: {{name: b}}\n"),
    ] {
        assert_eq!(names(&text), ["a", "b"], "{text}");
    }
}

#[test]
fn text_after_an_end_marker_is_ignored_as_helm_ignores_it() {
    assert_eq!(names(&format!("{A}...\n{B}")), ["a"]);
}

#[test]
fn scalars_read_as_in_helm() {
    let value: Value = yaml::parse("{a: 0755, b: 1_000, c: on, d: 'on', 5: x}").unwrap();
    assert_eq!(value, json!({"a": 493, "b": 1000, "c": true, "d": "on", "5": "x"}));
}

#[test]
fn broken_document_is_named_with_its_line_and_not_quoted() {
    let report = error(&format!("{A}---\n# Source: c/t.yaml\n{B}data:\n  key: hunter2: x\n"));
    assert!(report.contains("stdin, document 2 (c/t.yaml), line 12"), "{report}");
    assert!(!report.contains("hunter2"), "{report}");
    for tagged in
        ["!!int hunter2", "!!bool hunter2", "!!float hunter2", "!!binary hunter2!", "*hunter2"]
    {
        if let Err(error) = entries(&format!("{A}data:\n  key: {tagged}\n")) {
            assert!(!Problem::of(&error).report().contains("hunter2"), "{error}");
        }
    }
}

#[test]
fn broken_document_that_cannot_matter_is_not_read() {
    let broken = "apiVersion: apps/v1\nkind: Deployment\nspec:\n  a: b: c\n";
    assert_eq!(entries(&format!("{broken}---\n{A}")).unwrap().len(), 1);
}

#[test]
fn bombs_are_refused_in_any_kind() {
    let aliases: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(",")))
        .collect();
    let indented: String = (0..300).map(|n| format!("{}k:\n", " ".repeat(n))).collect();
    for bomb in [
        format!("a0: &a0 x\n{aliases}"),
        format!("a: {}{}\n", "[".repeat(100_000), "]".repeat(100_000)),
        format!("a:\n{}x\n", "- ".repeat(100_000)),
        indented,
    ] {
        let report = error(&format!("{A}---\napiVersion: apps/v1\nkind: Deployment\n{bomb}"));
        assert!(report.contains("document 2, line") && report.contains("too deeply"), "{report}");
    }
}

#[test]
fn held_text_is_the_same_however_often_it_is_stored() {
    let first =
        entries(&format!("# Source: c/t.yaml\n# why\n{A}")).unwrap()[0].held_text().unwrap();
    assert_eq!(first, format!("---\n# holdfast: held\n# why\n{A}"));
    let stored = entries(&first.replace("---\n", "---\n# Source: generated.yaml\n")).unwrap();
    assert!(stored[0].document.is_held());
    assert_eq!(stored[0].held_text().unwrap(), first);
}

proptest! {
    #![proptest_config(crate::seeded(512))]

    #[test]
    fn any_string_survives_writing(text in r"(?s)[ -~\n\r\t\u{85}\u{2028}é]{0,12}|.{0,90}") {
        let value = json!({"list": [text], "map": {text.clone(): text}});
        let written = Source::new("test", yaml::write(&value).unwrap());
        let read: Vec<_> = written.documents().flat_map(|d| d.values().unwrap()).collect();
        prop_assert_eq!(read, [value]);
    }
}
