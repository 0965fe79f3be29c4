//! holdfast reads YAML as Helm does, and Helm reads what holdfast writes as it was meant.

use serde_json::{Value, json};

use crate::support::release::{Release, document};
use crate::support::{Helm, RunExt};
use holdfast_core::manifest::{Source, reprint, yaml};

crate::on_both_helms!(
    generated_scalars_reach_the_server_as_holdfast_reads_and_writes_them,
    template_whose_name_looks_like_a_number_is_held,
    held_template_keeps_its_block_scalars,
);

const KIND: &str = "DemoDataTemplate";

fn template(name: &str, spec: &str) -> String {
    let header = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2";
    format!("{header}\nkind: {KIND}\nmetadata:\n  name: {name}\nspec:\n{spec}")
}

/// Texts of up to `most` of the `parts`.
fn generated(parts: &[&str], most: usize, count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || (0..random.usize(1..=most)).map(|_| *random.choice(parts).unwrap()).collect();
    (0..count).map(|_| text()).collect()
}

fn scalars() -> Vec<String> {
    let chosen = "5e12345 089 1_ yEs y N oFF OFF nULL Null ~ tRUE .iNf inf -nan 1e-400 0b-1 -0b1 \
        0x-1 0x+1 0O17 1:30 2001-01-01 2001-1-1T1:2:3Z = .5_5 ._5 .5_ -0.0 1e6 1e21 1e39 0.00001 \
        123456.7 0x1p2 +9223372036854775808 -9223372036854775809 18446744073709551616";
    let parts: Vec<_> = "0 0 1 1 7 8 9 _ . . - + e E 0x 0o 0b f 308".split(' ').collect();
    let chosen = chosen.split_whitespace().map(str::to_owned);
    chosen.chain(generated(&parts, 5, 1500)).filter(|scalar| scalar != "-").collect()
}

/// The server and this test each round a number with a fraction in their own way.
fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs.as_f64()) {
        (Value::Number(a), Some(b)) if a.is_f64() => {
            (a.as_f64().unwrap() - b).abs() <= b.abs() / 1e14
        }
        _ => ours == theirs,
    }
}

fn generated_scalars_reach_the_server_as_holdfast_reads_and_writes_them(helm: Helm) {
    let scalars = scalars();
    let mut items = scalars.clone();
    let keys = scalars.iter().filter(|scalar| !["~", "Null"].contains(&scalar.as_str()));
    items.extend(keys.map(|key| format!("{key}: 0")));
    let others = [
        "&m {a: 1, b: 1}",
        "{a: 2, <<: *m, b: 2}",
        "{<<: [{a: 3}, *m], '<<': 4}",
        "[!!str 1, !!int '2', !!float 3, !!binary aGk=, !other 5]",
        "{.inf: 0, -.INF: 0, .nan: 0}",
    ];
    items.extend(others.map(str::to_owned));
    let lines: String = items.iter().map(|item| format!("  - {item}\n")).collect();
    let read = template("read", &format!("  items:\n{lines}"));

    let parts = [
        " ", "\n", "\t", "\r", "a", ":", "#", "<<", "\"", "\\", "\u{85}", "\u{2028}", "\u{7f}", "é",
    ];
    let texts = scalars.into_iter().take(500).chain(generated(&parts, 3, 200));
    let texts = texts.chain(["k".repeat(1100)]).map(|text| json!({text.clone(): text}));
    let numbers = [json!(1e21), json!(1e-7), json!(-3), json!([[], {}, [1]])];
    let meant: Vec<_> = texts.chain(numbers).collect();
    let written = yaml::write(&document(KIND, "written", json!({"items": meant}))).unwrap();

    let release = Release::new(helm).with_extra(&[json!(read), json!(written)]);
    // The server refuses some of these characters in a server-side apply.
    let how = if helm == Helm::V4 { "--server-side=false" } else { "" };
    release.upgrade(&format!("--install {how}")).ok();
    let ours = yaml::read(&read).unwrap()["spec"]["items"].as_array().unwrap().clone();
    for (name, ours) in [("read", ours), ("written", meant)] {
        let live = release.get(KIND, name).unwrap();
        let theirs = live["spec"]["items"].as_array().unwrap();
        assert_eq!(ours.len(), theirs.len());
        let differing: Vec<_> = ours.iter().zip(theirs).filter(|(a, b)| !same(a, b)).collect();
        assert_eq!(differing, [], "{name}");
    }
}

fn template_whose_name_looks_like_a_number_is_held(helm: Helm) {
    let names = ["5e12345", "6e12345"];
    let release = Release::new(helm);
    release.with_extra(&names.map(|name| json!(template(name, "  a: 1")))).installed();
    release.hold(KIND, names[0]);
    release.upgrade("--set size=a").ok();
    assert_eq!(release.names(KIND), names[..1]);
}

fn held_template_keeps_its_block_scalars(helm: Helm) {
    let specs = [
        ("folded", "  run: >-\n    a\n      b\n    c\n  z: 1"),
        ("flow", "  run: [{a: }]"),
        ("indented", "  run: >2\n     a\n    b\n\n    c\n  z: 1"),
        ("kept", "  run: |+\n    a\n\n"),
    ];
    let release = Release::new(helm);
    let documents = specs.map(|(name, spec)| json!(template(name, spec)));
    release.with_extra(&documents).upgrade_without_holdfast("--install").ok();
    release.roll();
    for (name, _) in specs {
        release.hold(KIND, name);
    }
    let before = release.list(KIND);
    for _ in 0..2 {
        release.upgrade("--set size=a").ok();
        assert_eq!(release.list(KIND), before);
    }
}

#[test]
fn helm_4_changes_a_folded_scalar_as_holdfast_expects() {
    let lines = generated(&["    a\n", "    b c\n", "     d\n", "    \te\n", "\n"], 5, 300);
    let fields = lines.iter().zip(["", "-", "+"].iter().cycle()).enumerate();
    let field = |(index, (lines, end))| format!("  k{index}: >2{end}\n{lines}");
    // Helm cannot read back a scalar that it has printed with a tab first.
    let fields = fields.filter(|(_, (lines, _))| {
        lines.trim_start_matches([' ', '\n']).starts_with(char::is_alphabetic)
    });
    let chart = template("t", &format!("{}  z: end", fields.map(field).collect::<String>()));

    let release = Release::new(Helm::V4).with_extra(&[json!(chart)]);
    let release = release.with_variable("KUBECONFIG", "/nonexistent");
    let output = release.on_chart("template", "--post-renderer helm-holdfast").run().ok().stdout;
    let output = Source::new("output", output);
    let printed = output.documents().find(|document| document.text().contains(KIND)).unwrap();
    let printed = yaml::read(printed.text()).unwrap();
    for (key, text) in yaml::read(&chart).unwrap()["spec"].as_object().unwrap() {
        let expected = reprint::refolded(&reprint::refolded(text.as_str().unwrap()));
        assert_eq!(printed["spec"][key], expected, "{text}");
    }
}
