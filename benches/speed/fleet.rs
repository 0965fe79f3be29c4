//! One guard of all namespaces over a fleet, on an API server that has nothing else.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::process::Guard;
use crate::support::api::{Api, Namespace, eventually};
use crate::support::controller::{CONFIG_TEMPLATE, MACHINE_TEMPLATE, clone_of, reference};
use crate::support::release::document;
use crate::support::{BINARY, RunExt, isolated, provided};

const NAMESPACES: usize = 1_000;
/// In each namespace. A pool has two templates, a MachineSet, and a Machine with two clones.
const POOLS: usize = 5;
/// An hour of five a minute, replayed one after the other.
const ROLLOUTS: usize = 300;
const KINDS: [&str; 7] = [
    MACHINE_TEMPLATE,
    CONFIG_TEMPLATE,
    "MachineDeployment",
    "MachineSet",
    "Machine",
    "DemoMachine",
    "DemoConfig",
];

pub fn guard() {
    let api = Api::second();
    let fleet: Vec<_> =
        (0..NAMESPACES).map(|index| api.namespace(&format!("fleet-{index}"))).collect();
    std::thread::scope(|scope| {
        for part in fleet.chunks(NAMESPACES / 8) {
            scope.spawn(|| part.iter().for_each(seed));
        }
    });

    let mut rounds: Vec<_> = (0..3).map(|_| (list(&fleet[0]), first_pass().1)).collect();
    rounds.sort_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)));
    println!("| Raw lists | First pass | Times the lists |\n|---|---|---|");
    for (list, pass) in rounds {
        println!("| {list:.2} s | {pass:.2} s | {:.2} |", pass / list);
    }

    let (guard, _) = first_pass();
    guard.rest(Duration::from_secs(2));
    let (passes, reads) = (guard.metric("passes_total", ""), reads_served(api));
    for namespace in &fleet {
        namespace.patch("Machine", "md0-1", json!({"status": {"phase": "Running"}}));
    }
    guard.rest(Duration::from_secs(10));
    println!(
        "\n{NAMESPACES} changes of a Machine's status and 10 s of rest: {} passes, {} reads.\n",
        guard.metric("passes_total", "") - passes,
        reads_served(api) - reads
    );

    println!("| Rollouts | Resident memory | Peak |\n|---|---|---|");
    let mut waits = [Vec::new(), Vec::new()];
    for (done, namespace) in fleet.iter().enumerate().take(ROLLOUTS + 1) {
        if done % (ROLLOUTS / 3) == 0 {
            println!(
                "| {done} | {:.0} MiB | {:.0} MiB |",
                mebibytes(&guard, "VmRSS"),
                mebibytes(&guard, "VmHWM")
            );
        }
        if done < ROLLOUTS {
            waits.iter_mut().zip(roll_out(namespace)).for_each(|(waits, wait)| waits.push(wait));
        }
    }
    assert_eq!(guard.metric("writes_total", "put_back"), 0);
    println!("\n| From a change to | Median | Longest |\n|---|---|---|");
    for (what, mut waits) in ["the pin", "the delete"].into_iter().zip(waits) {
        waits.sort_by(f64::total_cmp);
        println!("| {what} | {:.2} s | {:.2} s |", waits[ROLLOUTS / 2], waits[ROLLOUTS - 1]);
    }
    println!("\nLoad: {}", std::fs::read_to_string("/proc/loadavg").unwrap());
}

/// The chart's documents, once pool 0 has had `generation - 1` rollouts.
fn render(generation: usize) -> Vec<Value> {
    let of_pool = |pool: usize| {
        let (name, current) = (format!("md{pool}"), if pool == 0 { generation } else { 1 });
        let machine = format!("{name}-{current}");
        let commands: Vec<_> =
            (0..10).map(|step| format!("/usr/local/bin/prepare-node --step {step}")).collect();
        let spec = json!({"clusterName": "c", "version": "v1.34.3", "bootstrap": {"configRef": reference(CONFIG_TEMPLATE, &name)}, "infrastructureRef": reference(MACHINE_TEMPLATE, &machine)});
        [
            document(
                MACHINE_TEMPLATE,
                &machine,
                json!({"template": {"spec": {"size": machine, "image": "node-v1.34.3", "disks": [{"size": 100, "type": "ssd"}]}}}),
            ),
            document(CONFIG_TEMPLATE, &name, json!({"template": {"spec": {"commands": commands}}})),
            document(
                "MachineDeployment",
                &name,
                json!({"clusterName": "c", "replicas": 1, "template": {"spec": spec}}),
            ),
        ]
    };
    (0..POOLS).flat_map(of_pool).collect()
}

/// As Helm would make it, and as an earlier run of the guard would have left it if `is_pinned`.
fn apply(namespace: &Namespace, mut object: Value, is_pinned: bool) {
    let [kind, name] = [&object["kind"], &object["metadata"]["name"]]
        .map(|text| text.as_str().unwrap().to_owned());
    let mut annotations = json!({"meta.helm.sh/release-name": "pool", "meta.helm.sh/release-namespace": namespace.name});
    if is_pinned && kind.ends_with("Template") {
        annotations["helm.sh/resource-policy"] = json!("keep");
        annotations["holdfast/pinned"] = json!(name);
    }
    object["metadata"] =
        json!({"annotations": annotations, "labels": {"app.kubernetes.io/managed-by": "Helm"}});
    namespace.create(&kind, &name, object);
}

fn record(namespace: &Namespace, revision: usize) {
    let document = |object| format!("---\n{}", serde_saphyr::to_string(&object).unwrap());
    let manifest: String = render(revision).into_iter().map(document).collect();
    let release = json!({"name": "pool", "namespace": namespace.name, "manifest": manifest, "info": {"status": "deployed"}});
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(release.to_string().as_bytes()).unwrap();
    let labels = json!({"owner": "helm", "name": "pool", "version": revision.to_string(), "status": "deployed"});
    let data = json!({"release": BASE64_STANDARD.encode(gzip.finish().unwrap())});
    let secret =
        json!({"metadata": {"labels": labels}, "type": "helm.sh/release.v1", "stringData": data});
    namespace.create("Secret", &format!("sh.helm.release.v1.pool.v{revision}"), secret);
}

/// A MachineSet with its Machine and that one's clones, all named like the machine template.
fn start_machines(namespace: &Namespace, documents: &[Value]) {
    let [machine, config, pool] = documents else { panic!("a pool has three documents") };
    let (name, pool_name) =
        (machine["metadata"]["name"].as_str().unwrap(), &pool["metadata"]["name"]);
    let labels = json!({"cluster.x-k8s.io/cluster-name": "c", "cluster.x-k8s.io/deployment-name": pool_name});
    namespace.create(
        "MachineSet",
        name,
        json!({"metadata": {"labels": labels}, "spec": pool["spec"]}),
    );
    let spec = json!({"clusterName": "c", "bootstrap": {"configRef": reference("DemoConfig", name)}, "infrastructureRef": reference("DemoMachine", name)});
    namespace.create("Machine", name, json!({"metadata": {"labels": labels}, "spec": spec}));
    for (kind, template, group) in
        [("DemoMachine", machine, "infrastructure"), ("DemoConfig", config, "bootstrap")]
    {
        let mut clone = clone_of(template["metadata"]["name"].as_str().unwrap());
        clone["metadata"]["annotations"]["cluster.x-k8s.io/cloned-from-groupkind"] =
            json!(format!("{kind}Template.{group}.cluster.x-k8s.io"));
        clone["metadata"]["labels"] = labels.clone();
        clone["spec"] = template["spec"]["template"]["spec"].clone();
        namespace.create(kind, name, clone);
    }
}

fn seed(namespace: &Namespace) {
    record(namespace, 1);
    for documents in render(1).chunks(3) {
        documents.iter().for_each(|object| apply(namespace, object.clone(), true));
        start_machines(namespace, documents);
    }
}

/// How long the new template waited for its pin, and the old one for its delete.
fn roll_out(namespace: &Namespace) -> [f64; 2] {
    let until = |is_so: &dyn Fn() -> bool| {
        let start = Instant::now();
        eventually(is_so);
        start.elapsed().as_secs_f64()
    };
    let documents = render(2);
    record(namespace, 2);
    namespace.patch(
        "Secret",
        "sh.helm.release.v1.pool.v1",
        json!({"metadata": {"labels": {"status": "superseded"}}}),
    );
    apply(namespace, documents[0].clone(), false);
    namespace.patch("MachineDeployment", "md0", json!({"spec": documents[2]["spec"]}));
    let pin = until(&|| {
        namespace.get(MACHINE_TEMPLATE, "md0-2").unwrap()["metadata"]["annotations"]["holdfast/pinned"]
            == "md0-2"
    });
    start_machines(namespace, &documents[..3]);
    ["Machine", "DemoMachine", "DemoConfig", "MachineSet"]
        .iter()
        .for_each(|kind| namespace.delete(kind, "md0-1"));
    [pin, until(&|| namespace.get(MACHINE_TEMPLATE, "md0-1").is_none())]
}

/// The seconds that kubectl takes to fetch each kind, one after the other, parsing nothing.
fn list(any: &Namespace) -> f64 {
    let start = Instant::now();
    for kind in KINDS {
        let path = any.path(kind).replace(&format!("/namespaces/{}", any.name), "");
        let mut kubectl = isolated(provided("KUBECTL"));
        kubectl
            .env("KUBECONFIG", provided("KUBECONFIG"))
            .words("--context second get --raw")
            .arg(path);
        assert!(kubectl.stdout(Stdio::null()).status().unwrap().success());
    }
    start.elapsed().as_secs_f64()
}

fn first_pass() -> (Guard, f64) {
    let mut command = isolated(BINARY);
    command.env("KUBECONFIG", provided("KUBECONFIG"));
    command.words(
        "guard -A --kube-context second --confirm --min-age 0s --metrics-address 127.0.0.1:0",
    );
    let start = Instant::now();
    let guard = Guard::spawn(command).ready();
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(guard.metric("templates", "current") as usize, NAMESPACES * POOLS * 2);
    assert_eq!(guard.metric("writes_total", "") + guard.metric("errors_total", ""), 0);
    (guard, seconds)
}

/// Gets and lists of Cluster API's kinds and of Secrets, by the API server's own count.
fn reads_served(api: &Api) -> u64 {
    let metrics = api.forward(http::Request::get("/metrics").body(Vec::new()).unwrap()).into_body();
    let metrics = String::from_utf8(metrics).unwrap();
    let reads = metrics.lines().filter(|line| {
        line.starts_with("apiserver_request_total{")
            && (line.contains("cluster.x-k8s.io") || line.contains("resource=\"secrets\""))
            && (line.contains("verb=\"GET\"") || line.contains("verb=\"LIST\""))
    });
    reads.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

fn mebibytes(guard: &Guard, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", guard.child.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}
