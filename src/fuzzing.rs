//! What `hack/fuzz` drives. Beside looking for panics and hangs, each checks one promise.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::helm::CommandLine;
use holdfast_core::manifest::{Entry, Manifest, Object};
use holdfast_core::release::Record;
use holdfast_core::release::amendment::{amend, settled};

/// The shortcuts that skip the parser never disagree with it, and a held document reads back.
pub fn stream(bytes: &[u8]) {
    let Ok(source) = holdfast_host::input::decode("fuzz", bytes.to_vec()) else { return };
    let Ok(manifest) = Manifest::read(&source, "ns") else { return };
    let (Ok(entries), Ok(headers)) = (manifest.entries(|_| true), manifest.headers(|_| true))
    else {
        return;
    };
    let ids = |entries: &[Entry]| entries.iter().map(|e| e.object.id.clone()).collect::<Vec<_>>();
    assert_eq!(ids(&entries), ids(&headers));
    for entry in &entries {
        let id = &entry.object.id;
        assert!(ids(&manifest.entries(|kind| *kind == id.kind).unwrap()).contains(id));
        let held = holdfast_core::manifest::Source::new("held", entry.held_text().unwrap());
        let again = Manifest::read(&held, "ns").unwrap().entries(|_| true).unwrap();
        assert_eq!(ids(&again), [id.clone()]);
        assert!(again[0].document.is_held());
    }
}

/// A command line that is written out again means the same.
pub fn command_line(bytes: &[u8]) {
    let line = CommandLine::parse(String::from_utf8_lossy(bytes).split('\0').map(str::to_owned));
    let meaning = |line: &CommandLine| {
        let name = line.release_name().map(|name| name.map(str::to_owned)).ok();
        (line.verb(), name, line.connection().namespace, line.is_on("install"), line.is_dry_run())
    };
    assert_eq!(meaning(&line), meaning(&CommandLine::parse(line.args())));
}

/// An amendment is undone to the byte.
pub fn record(bytes: &[u8]) {
    let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"release": BASE64_STANDARD.encode(bytes)}});
    let Ok(record) = Record::decode(Object::new(body, "ns").unwrap()) else { return };
    let manifest = record.manifest.text();
    let _ = settled(manifest, 1);
    let documents: Vec<_> = record.manifest.documents().step_by(2).collect();
    let amended = amend(
        manifest,
        1,
        &documents.iter().collect::<Vec<_>>(),
        "---\na: 1\n",
        jiff::Timestamp::UNIX_EPOCH,
    );
    let Ok(object) = record.with_manifest(&amended) else { return };
    assert_eq!(settled(Record::decode(object).unwrap().manifest.text(), 1).unwrap(), manifest);
}

pub fn lint(bytes: &[u8]) {
    holdfast_lint::fuzz(&String::from_utf8_lossy(bytes));
}
