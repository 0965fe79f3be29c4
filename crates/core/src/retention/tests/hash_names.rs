use super::*;
use crate::manifest::{Manifest, Source, edit, yaml};
use crate::retention::hash_names::{Renames, hashed_name};

fn template(name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: {INFRASTRUCTURE}\nkind: ATemplate\nmetadata:\n  name: {name}\nspec: {spec}\n"
    )
}

fn renamed(deployed: &str, render: &str) -> anyhow::Result<String> {
    let (kinds, render) = (Kinds::default(), Source::new("render", render));
    let stored =
        StoredObjects::read(&[Manifest::read(&Source::new("record", deployed), "ns")?], &kinds)?;
    let entries = Manifest::read(&render, "ns")?.entries(|kind| kinds.is_holder(kind))?;
    let renames = Renames::plan(&entries, &stored, &kinds)?;
    let edits = entries.iter().map(|entry| (entry, renames.edits(&entry.object, &kinds)));
    Ok(edit::apply(&render, edits)?.text().to_owned())
}

fn name_for(name: &str, spec: &str) -> String {
    hashed_name(name, &object("ATemplate", name, yaml::parse(spec).unwrap()).shaping_spec())
}

/// The expected values come from `sha256sum`, by the recipe in docs/hash-names.md.
#[test]
fn hash_is_a_stored_format() {
    for spelling in [
        r#"{template: {spec: {count: 3, files: [{content: "é\n\"x\"", path: /a}], ratio: 0.5, spot: false}}}"#,
        "template: # a comment\n  metadata: {labels: {a: b}}\n  spec:\n    spot: no\n    ratio: 5e-1\n    none: ~\n    \
         'count': 3.0\n    files:\n    - path: '/a'\n      content: |\n        é\n        \"x\"\n",
    ] {
        assert_eq!(name_for("pool", spelling), "pool-5ab1fbfa89");
    }
    let long = format!("{}-{}", "a".repeat(51), "b".repeat(11));
    assert_eq!(name_for(&long, "{}"), format!("{}-6cc876040a", "a".repeat(51)));
}

#[test]
fn long_names_stay_valid_and_distinct() {
    let names = ["x", "y"].map(|end| name_for(&format!("{}{end}", "a".repeat(252)), "{}"));
    assert_ne!(names[0], names[1]);
    assert!(names.iter().all(|name| name.len() == 63));
}

#[test]
fn only_a_changed_spec_renames() {
    let deployed = template("t", "{template: {spec: {a: 1}}}");
    let relabelled = template("t", "{template: {metadata: {labels: {v: '2'}}, spec: {a: 1.0}}}");
    assert_eq!(renamed(&deployed, &relabelled).unwrap(), relabelled);
    let new = template("new", "{a: 2}");
    assert_eq!(renamed(&deployed, &new).unwrap(), new);
}

#[test]
fn name_that_has_left_the_release_is_not_used_again() {
    let deployed = template(&name_for("t", "{a: 2}"), "{a: 2}");
    for spec in ["{a: 2}", "{a: 3}"] {
        assert_eq!(
            renamed(&deployed, &template("t", spec)).unwrap(),
            template(&name_for("t", spec), spec)
        );
    }
}

#[test]
fn only_the_names_change() {
    let render = |name: &str, label: &str| {
        format!(
            "# é\r\napiVersion: v1\r\nkind: List\r\nitems:\r\n- {{apiVersion: {INFRASTRUCTURE}, kind: ATemplate, \
             metadata: {{name: &n {name}, labels: {{é: {label}}}}}, spec: {{a: 2, t: t}}}} # t\r\n\
             - apiVersion: cluster.x-k8s.io/v1\r\n  kind: MachineDeployment\r\n  metadata: {{name: t}}\r\n  spec:\r\n    \
             a: {{kind: ATemplate, name: '{name}'}}\r\n    b: [{{kind: BTemplate, name: t}}, {{\"kind\": ATemplate, \"name\": \"{name}\"}}]\r\n    \
             c: {{kind: ATemplate, name: *n}}\r\n"
        )
    };
    let output = renamed(&template("t", "{a: 1}"), &render("t", "*n")).unwrap();
    assert_eq!(output, render(&name_for("t", "{a: 2, t: t}"), "\"t\""));
}

#[test]
fn what_cannot_be_renamed_safely_is_refused() {
    let deployed = template("t", "{a: 1}");
    let clash = template("t", "{a: 2}") + &template(&name_for("t", "{a: 2}"), "{a: 3}");
    let circle =
        template("t", "{kind: ATemplate, name: u}") + &template("u", "{kind: ATemplate, name: t}");
    let merged = format!(
        "apiVersion: {INFRASTRUCTURE}\nkind: ATemplate\nx: &m {{name: t}}\nmetadata: *m\nspec: {{a: 2}}\n"
    );
    for (render, why) in [(clash, "already has"), (circle, "circle"), (merged, "cannot be changed")]
    {
        assert!(renamed(&deployed, &render).unwrap_err().to_string().contains(why), "{why}");
    }
}
