//! Each fault at each request of a run: the answer is right, or the run stops and drops nothing.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::prune::leftover;
use crate::support::api::{Api, Namespace, eventually};
use crate::support::controller::MACHINE_TEMPLATE;
use crate::support::proxy::{Fault, Proxy, Request, TOKEN};
use crate::support::release::Release;
use crate::support::{Helm, Run};

const FAULTS: [Fault; 8] = [
    Fault::Status(401),
    Fault::Status(403),
    Fault::Status(410),
    Fault::Status(429),
    Fault::Status(500),
    Fault::Reset,
    Fault::CutOff,
    Fault::Stall,
];

/// A request, and which of the run's requests for the same thing it is.
type Turn = (String, usize);

fn key(request: &Request) -> String {
    format!("{} {}", request.method, request.path)
}

fn turns(requests: &[Request]) -> Vec<Turn> {
    let nth = |index: usize| {
        requests[..index].iter().filter(|earlier| key(earlier) == key(&requests[index])).count()
    };
    (0..requests.len()).map(|index| (key(&requests[index]), nth(index))).collect()
}

/// A proxy that injects the fault that it was last armed with, once.
struct Saboteur {
    proxy: Proxy,
    armed: Arc<Mutex<Option<(Turn, Fault)>>>,
}

impl Saboteur {
    fn start() -> Self {
        let armed = Arc::new(Mutex::new(None::<(Turn, Fault)>));
        let shared = Arc::clone(&armed);
        let proxy = Proxy::start(move |request| {
            let mut armed = shared.lock().unwrap();
            let ((_, skip), _) =
                armed.as_mut().filter(|((wanted, _), _)| *wanted == key(request))?;
            match skip.checked_sub(1) {
                Some(fewer) => *skip = fewer,
                None => return armed.take().map(|(_, fault)| fault),
            }
            None
        });
        Self { proxy, armed }
    }

    /// `run` gets the flag for its timeout.
    fn strike(&self, turn: &Turn, fault: &Fault, run: impl Fn(&str) -> Run) -> Run {
        *self.armed.lock().unwrap() = Some((turn.clone(), fault.clone()));
        // On a busy machine a short timeout can end a run before it reaches the stall.
        let timeouts =
            if *fault == Fault::Stall { ["400ms", "3s", "20s"].as_slice() } else { &["20s"] };
        for timeout in timeouts {
            let run = run(&format!("--request-timeout {timeout}"))
                .never_says(TOKEN)
                .never_says("panicked");
            let mut armed = self.armed.lock().unwrap();
            if armed.is_none() {
                return run;
            }
            *armed = Some((turn.clone(), fault.clone()));
        }
        panic!("{turn:?} was never requested");
    }
}

fn is_retried(fault: &Fault) -> bool {
    matches!(fault, Fault::Status(429 | 500) | Fault::Reset | Fault::CutOff)
}

#[test]
fn post_render_is_right_or_stops() {
    let release = Release::new(Helm::V3).with("machinePool=true").installed_with_a_spare();
    let secret = release.names("Secret").remove(0);
    release.patch("Secret", &secret, json!({"stringData": {"boot": "top-secret-by-hand"}}));
    let render = release.render("--set size=b,boot=b");
    let saboteur = Saboteur::start();
    let proxied = saboteur.proxy.before(&release);
    let right = proxied.post_render(&render, "").ok().stdout;
    assert_eq!(right.matches("# holdfast: held").count(), 4);
    let turns = turns(&saboteur.proxy.requests());
    assert!(turns.len() > 15);

    for (turn, fault) in turns.iter().flat_map(|turn| FAULTS.iter().map(move |fault| (turn, fault)))
    {
        let run = saboteur.strike(turn, fault, |timeout| proxied.post_render(&render, timeout));
        assert!(!run.stderr.contains("top-secret"));
        match run.code {
            Some(0) => assert_eq!(run.stdout, right, "{fault:?} at {turn:?}"),
            _ if is_retried(fault) => {
                panic!("{fault:?} at {turn:?} was not retried: {}", run.stderr)
            }
            _ => drop(run.stops(2, "help: ")),
        }
    }
}

/// Every `parts`-th request, from the `part`-th on, so that the parts run side by side.
fn prune_is_right_or_stops(part: usize, parts: usize) {
    let release = Release::new(Helm::V3).installed();
    leftover(&release, "held", json!({}));
    release.hold(MACHINE_TEMPLATE, "held");
    let needed = release.templates();
    let saboteur = Saboteur::start();
    let prune = |timeout: &str| {
        if release.get(MACHINE_TEMPLATE, "unused").is_none() {
            leftover(&release, "unused", json!({}));
        }
        saboteur.proxy.before(&release).prune(&format!("--confirm {timeout}"))
    };
    prune("").ok();
    let turns = turns(&saboteur.proxy.requests());
    assert!(turns.len() > 40);

    let in_order: BTreeSet<_> = turns.into_iter().collect();
    for turn in in_order.iter().skip(part).step_by(parts) {
        for fault in &FAULTS {
            let run = saboteur.strike(turn, fault, prune);
            let mut after = release.templates();
            let deleted = after.remove("DemoMachineTemplate/unused").is_none();
            assert_eq!(after, needed, "{fault:?} at {turn:?}");
            assert_eq!(deleted, run.code == Some(0), "{fault:?} at {turn:?}: {run:?}");
            assert!(
                deleted || !is_retried(fault),
                "{fault:?} at {turn:?} was not retried: {run:?}"
            );
        }
    }
}

#[test]
fn prune_is_right_or_stops_at_even_requests() {
    prune_is_right_or_stops(0, 2);
}

#[test]
fn prune_is_right_or_stops_at_odd_requests() {
    prune_is_right_or_stops(1, 2);
}

#[test]
fn fault_that_lasts_is_retried_a_few_times_only() {
    let release = Release::new(Helm::V3).installed();
    let attempts = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&attempts);
    let proxy = Proxy::start(move |request| {
        request
            .path
            .contains("/machinesets")
            .then(|| counted.fetch_add(1, Ordering::SeqCst))
            .map(|_| Fault::Status(500))
    });
    proxy
        .before(&release)
        .post_render(&release.render("--set size=b"), "")
        .stops(2, "cannot list machinesets");
    assert_eq!(attempts.load(Ordering::SeqCst), 5);
}

#[test]
fn broken_aggregated_api_elsewhere_stops_nothing() {
    let _alone = Api::second_to_oneself();
    let api = Api::second();
    let release = Release::within(Helm::V3, api.namespace(&Namespace::fresh().name), "pool");
    let release = release.with_variable("HELM_KUBECONTEXT", "second").installed();
    let path = "/apis/apiregistration.k8s.io/v1/apiservices";
    let spec = json!({
        "group": "metrics.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "service": {"namespace": "nowhere", "name": "nothing"}, "insecureSkipTLSVerify": true,
    });
    api.post(path, &json!({"metadata": {"name": "v1.metrics.example.com"}, "spec": spec}));
    eventually(|| api.get("/apis").unwrap().to_string().contains("metrics.example.com"));
    assert_eq!(api.get("/apis/metrics.example.com/v1"), None);

    let run = release.post_render(&release.render("--set size=b"), "");
    let pruned = release.prune("--confirm");
    api.send("DELETE", &format!("{path}/v1.metrics.example.com"), "application/json", &json!(null))
        .unwrap();
    run.ok().says("# holdfast: held");
    pruned.ok();
}
