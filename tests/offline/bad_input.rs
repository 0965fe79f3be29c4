//! Input that cannot be read, or that is past a limit, under a cap on memory and processor time.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::{BINARY, Run, RunExt, isolated, repository};
use crate::{example, file, on_example};

const LIMIT: usize = 256 << 20;

/// The post-renderer with 1 GiB of address space and a minute of processor time.
fn capped(live: &std::path::Path, render: impl AsRef<[u8]>) -> Run {
    let limits = if cfg!(target_os = "linux") {
        "ulimit -t 60 && ulimit -v 1048576"
    } else {
        "ulimit -t 60"
    };
    let mut command = isolated("sh");
    command.args(["-c", &format!(r#"{limits} && exec "$@""#), "sh", BINARY]);
    command.words("--release pool -n tenant --live").arg(live).feed(render)
}

fn after_the_example(bytes: impl AsRef<[u8]>) -> Run {
    let render = [example("render.yaml").as_bytes(), b"---\n", bytes.as_ref()].concat();
    capped(&repository().join("testdata/example/live.yaml"), render)
}

#[test]
fn unreadable_document_is_named_with_its_line() {
    let broken = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: MachineSet\nspec:\n  a: b: c\n";
    after_the_example(broken).stops(2, "stdin, document 3, line 15");
    after_the_example("just: text\n")
        .stops(2, "document 3, line 12: this is not a Kubernetes object");
    after_the_example(b"a: 1\nb: \xff\n")
        .stops(2, "document 3, line 13: these bytes are not UTF-8");
    on_example().feed(b"\xff\xfea\0").stops(2, "document 1, line 1");
}

#[test]
fn file_that_is_not_in_its_encoding_is_named_with_its_line() {
    let render = example("render.yaml");
    capped(file(b"a: 1\rb: \xff").path(), &render).stops(2, "line 2: these bytes are not UTF-8");
    capped(file(b"\xff\xfea\0\n\0b").path(), &render)
        .stops(2, "line 2: these bytes are not UTF-16LE");
    let unmarked: Vec<_> = example("live.yaml").encode_utf16().flat_map(u16::to_le_bytes).collect();
    capped(file(unmarked).path(), &render).stops(2, "document 1, line 1");
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let levels = |seed: &str, depth: usize| {
        let level =
            |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
        format!("a0: &a0 {seed}\n{}", (1..=depth).map(level).collect::<String>())
    };
    for bomb in
        [levels("x", 12), levels(&"x".repeat(1 << 20), 4), format!("a: {}", "{a: ".repeat(1 << 20))]
    {
        for header in ["", "apiVersion: v1\nkind: Service\n"] {
            after_the_example(format!("{header}{bomb}"))
                .stops(2, "document 3, line")
                .says("too deeply");
        }
    }
}

#[test]
fn input_past_the_size_limit_is_refused() {
    after_the_example(vec![b'#'; LIMIT]).stops(2, "line 12: the input passes the limit of 256 MiB");
}

#[test]
fn release_that_unpacks_past_the_limit_is_refused() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    (0..=LIMIT >> 20).for_each(|_| gzip.write_all(&[b' '; 1 << 20]).unwrap());
    let record = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "sh.helm.release.v1.pool.v1", "labels": {"owner": "helm", "name": "pool", "status": "deployed"}},
        "data": {"release": BASE64_STANDARD.encode(gzip.finish().unwrap())},
    });
    capped(file(record.to_string()).path(), "").stops(2, "unpacks to more than 256 MiB");
}

#[test]
fn snapshot_that_is_not_whole_is_no_empty_answer() {
    let (live, render) = (example("live.yaml"), example("render.yaml"));
    capped(file(format!("{live}metadata: {{continue: abc}}\n")).path(), &render)
        .stops(2, "one page of several");
    capped(file(&live[..live.len() - 20]).path(), &render).stops(2, "document 1, line");
    capped(file("Error from server (Forbidden): no\n").path(), &render)
        .stops(2, "not a Kubernetes object");
    capped(file("").path(), &render)
        .ok()
        .says("warning: the snapshot has nothing of release tenant/pool");
    capped("/nonexistent".as_ref(), &render).stops(2, "cannot read /nonexistent");
}
