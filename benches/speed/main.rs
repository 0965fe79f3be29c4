//! The tables of docs/performance.md and docs/guard.md. Run it with `hack/bench`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod fleet;
mod measure;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cluster/guard/process.rs"]
mod process;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use measure::{Contender, own_processor_time, race};
use serde_json::json;
use support::api::Namespace;
use support::controller::{MACHINE_TEMPLATE, owner, reference};
use support::proxy::Proxy;
use support::release::Release;
use support::{Helm, RunExt, repository};
use tempfile::NamedTempFile;

const TEMPLATE: &str = "kind: DemoMachineTemplate";
const HELD: &str = "# holdfast: held";

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let parts: [(&str, fn()); 6] = [
        ("loop", against_the_loop),
        ("scale", scale),
        ("crowd", crowd),
        ("bulk", bulk),
        ("lint", lint),
        ("guard", fleet::guard),
    ];
    for (name, part) in parts {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n## {name}\n");
            part();
        }
    }
}

fn of_chart(helm: Helm, chart: &str) -> Release {
    Release { chart: repository().join("testdata/charts").join(chart), ..Release::new(helm) }
}

/// A release with `count` templates, each referenced by a MachineSet, and all but one superseded.
fn seeded(count: usize) -> Release {
    let release = of_chart(Helm::V3, "lookup-loop");
    let spare = count - 1;
    // An install would open a connection for every template at once.
    release.upgrade_without_holdfast("--install --set loop=false").ok();
    release.upgrade_without_holdfast(&format!("--qps 5000 --set loop=false,spare={spare}")).ok();
    release.roll();
    let pool = release.get("MachineDeployment", "pool").unwrap();
    for index in 0..spare {
        let labels = json!({"cluster.x-k8s.io/cluster-name": "c", "cluster.x-k8s.io/deployment-name": "pool", "machine-template-hash": format!("{index}")});
        let metadata = json!({"labels": labels, "annotations": pool["metadata"]["annotations"], "ownerReferences": [owner(&pool)]});
        let machine = json!({"clusterName": "c", "version": "v1.34.3", "infrastructureRef": reference(MACHINE_TEMPLATE, &format!("pool-spare-{index}"))});
        let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": machine}});
        release.create(
            "MachineSet",
            &format!("pool-{index}"),
            json!({"metadata": metadata, "spec": spec}),
        );
    }
    release
}

fn render_to_file(release: &Release, words: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    assert!(
        release
            .on_chart("template", words)
            .stdout(file.reopen().unwrap())
            .status()
            .unwrap()
            .success()
    );
    file
}

fn printing(command: Command, expect: (&str, usize)) -> Contender<'_> {
    Contender { command, stdin: None, expect }
}

fn alone<'a>(release: &Release, render: &'a Path, held: usize) -> Contender<'a> {
    Contender {
        command: release.holdfast("--release pool"),
        stdin: Some(render),
        expect: (HELD, held),
    }
}

fn floor(release: &Release, count: usize) -> Contender<'static> {
    printing(
        release.kubectl(&format!("get --raw {}", release.path("MachineSet"))),
        (r#""kind":"MachineSet""#, count),
    )
}

fn against_the_loop() {
    println!(
        "| Templates | Helm | Static | holdfast adds | Times static | The loop adds | Share | The lean loop adds | Share |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for count in [10, 1_000] {
        let seeded = seeded(count);
        for helm in [Helm::V3, Helm::V4] {
            let release = Release { helm, ..seeded.clone() };
            let template = |words: &str| {
                let command = release.on_chart("template --dry-run=server", words);
                // The MachineDeployment's reference is one more.
                printing(command, (TEMPLATE, count + 1))
            };
            let fixed = || template(&format!("--set loop=false,spare={}", count - 1));
            let loops = [fixed(), template(""), template("--set namesOnly=true")];
            let [base, looped, lean] = race(5, loops).map(|cost| cost.seconds);
            let (looped, lean) = (looped - base, lean - base);
            // Helm 4's own time varies by as much as holdfast adds, so this pair needs more rounds.
            let pair = [fixed(), template("--set loop=false --post-renderer helm-holdfast")];
            let [base, held] = race(31, pair).map(|cost| cost.seconds);
            let adds = held - base;
            println!(
                "| {count} | {} | {base:.3} s | {adds:.3} s | {:.2} | {looped:.3} s | {:.1}% | {lean:.3} s | {:.1}% |",
                3 + helm as u8,
                held / base,
                100.0 * adds / looped,
                100.0 * adds / lean
            );
        }
    }
}

fn scale() {
    println!(
        "| Templates | holdfast alone | Of that, its own processor time | One raw list | Times the list | Peak memory | Requests |"
    );
    println!("|---|---|---|---|---|---|---|");
    let sizes = [10, 1_000, 10_000].map(|count| {
        let release = seeded(count);
        (count, render_to_file(&release, "--set loop=false"), release)
    });
    let contenders = std::array::from_fn::<_, 6, _>(|index| {
        let (count, render, release) = &sizes[index / 2];
        if index % 2 == 0 {
            alone(release, render.path(), count - 1)
        } else {
            floor(release, *count)
        }
    });
    let costs = race(9, contenders);
    for ((count, render, release), [held, list]) in sizes.iter().zip(costs.as_chunks().0) {
        let proxy = Proxy::start(|_| None);
        race(1, [alone(&proxy.before(release), render.path(), count - 1)]);
        let requests = proxy.requests();
        let pages = requests.iter().filter(|request| request.path.contains("continue=")).count();
        println!(
            "| {count} | {:.3} s | {:.3} s | {:.3} s | {:.2} | {:.0} MiB | {} and {} further pages |",
            held.seconds,
            held.processor_seconds,
            list.seconds,
            held.seconds / list.seconds,
            held.mebibytes,
            (requests.len() - pages) / 2,
            pages / 2
        );
    }
}

fn crowd() {
    println!(
        "| Releases in the namespace | holdfast alone | One raw list | Requests | Records read | Requests for template bodies |"
    );
    println!("|---|---|---|---|---|---|");
    for count in [1, 300] {
        let namespace = Namespace::fresh();
        let release = |name: &str| Release::within(Helm::V3, namespace.clone(), name);
        for name in (1..count).map(|index| format!("other-{index}")).chain(["pool".to_owned()]) {
            release(&name).upgrade_without_holdfast("--install --disable-openapi-validation").ok();
        }
        let release = release("pool");
        release.roll();
        let render = render_to_file(&release, "--set size=b,boot=b");
        let [held, list] = race(7, [alone(&release, render.path(), 2), floor(&release, count)]);
        let proxy = Proxy::start(|_| None);
        proxy.before(&release).post_render(&release.render("--set size=b,boot=b"), "").ok();
        let requests = proxy.requests();
        let whole = |part| {
            requests.iter().filter(|r| !r.is_for_metadata() && r.path.contains(part)).count()
        };
        let bodies = whole("demomachinetemplates") + whole("democonfigtemplates");
        println!(
            "| {count} | {:.3} s | {:.3} s | {} | {} | {bodies} |",
            held.seconds,
            list.seconds,
            requests.len(),
            whole("secrets")
        );
    }
}

fn bulk() {
    println!(
        "| Render | Helm | `helm template` | holdfast | Share | Peak memory | Times the input |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (documents, lines) in [(10_000, 80), (100, 8_192)] {
        for helm in [Helm::V3, Helm::V4] {
            let (release, values) =
                (of_chart(helm, "bulk"), format!("--set documents={documents},lines={lines}"));
            let render = render_to_file(&release, &values);
            let mut command = support::isolated(support::BINARY);
            command
                .words("--release pool -n tenant --allow-drop-all --live")
                .arg(repository().join("testdata/example/live.yaml"));
            let [template, held] = race(
                3,
                [
                    printing(release.on_chart("template", &values), ("kind: ConfigMap", documents)),
                    Contender { command, stdin: Some(render.path()), expect: (HELD, 1) },
                ],
            );
            let size = render.as_file().metadata().unwrap().len() as f64 / f64::from(1 << 20);
            println!(
                "| {size:.0} MiB in {documents} documents | {} | {:.2} s | {:.3} s | {:.1}% | {:.0} MiB | {:.1} |",
                3 + helm as u8,
                template.seconds,
                held.seconds,
                100.0 * held.seconds / template.seconds,
                held.mebibytes,
                held.mebibytes / size
            );
        }
    }
}

fn lint() {
    println!(
        "| Chart | `helm template` | `lint` in all | `lint`'s own processor time, at most | Share of one `helm template` |"
    );
    println!("|---|---|---|---|---|");
    for chart in ["pool", "lookup-loop"] {
        let release = of_chart(Helm::V3, chart);
        let lint = || {
            let mut command = release.holdfast("lint -o json");
            command.arg(&release.chart);
            command
        };
        let template = printing(release.on_chart("template", ""), ("kind: MachineDeployment", 1));
        let [template, whole] =
            race(5, [template, printing(lint(), ("\"findings\"", 1))]).map(|cost| cost.seconds);
        let own = own_processor_time(20, lint());
        println!(
            "| {chart} | {template:.3} s | {whole:.3} s | {own:.3} s | {:.0}% |",
            100.0 * own / template
        );
    }
}
