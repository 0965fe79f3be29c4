//! The guard behind the fault proxy: what it sends, and what it survives.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::harness::{QUIET, is_pinned, through};
use crate::support::Helm;
use crate::support::api::eventually;
use crate::support::controller::{MACHINE_TEMPLATE, clone_of};
use crate::support::proxy::{Fault, Proxy, Request};
use crate::support::release::Release;

type Rule = Box<dyn Fn(&Request) -> Option<Fault> + Send>;

/// A proxy whose plan a test can change as it goes.
struct Weather {
    proxy: Proxy,
    rule: Arc<Mutex<Rule>>,
}

impl Weather {
    fn fine() -> Self {
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let shared = Arc::clone(&rule);
        Self { proxy: Proxy::start(move |request| shared.lock().unwrap()(request)), rule }
    }

    fn set(&self, rule: impl Fn(&Request) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }
}

#[test]
fn at_rest_it_sends_nothing_and_a_machines_status_is_no_work() {
    let (release, other) = (Release::new(Helm::V3).installed(), Release::new(Helm::V3).installed());
    release.create("DemoMachine", "clone", clone_of(&release.template_of_size("a")));
    let proxy = Proxy::start(|_| None);
    let guard = through(&proxy, &release, &format!("-n {}", other.namespace.name)).ready();
    release.await_pins();
    guard.rest(QUIET);
    let passes = guard.metric("passes_total", "");
    // Other tests may change a CRD meanwhile.
    let sent = || {
        proxy
            .requests()
            .into_iter()
            .filter(|request| request.path != "/apis" && !request.is_watch())
    };
    drop(sent());
    for beat in 0..10 {
        release.patch("DemoMachine", "clone", json!({"status": {"beat": beat}}));
    }
    guard.rest(QUIET);
    assert_eq!((guard.metric("passes_total", ""), sent().count()), (passes, 0));

    release.deploy("--set size=b");
    release.drain();
    release.await_tidy();
    let own = format!("/namespaces/{}/", release.namespace.name);
    let paths: Vec<_> = sent().map(|request| request.path).collect();
    assert!(!paths.is_empty() && paths.iter().all(|path| path.contains(&own)), "{paths:?}");
}

#[test]
fn lost_watch_expired_version_and_restarting_server_only_delay_it() {
    let (release, weather) = (Release::new(Helm::V3).installed(), Weather::fine());
    let guard = through(&weather.proxy, &release, "--restore-after 0s").ready();
    let goes_on = |size: &str| {
        release.await_pins();
        release.guarding(|| release.deploy(&format!("--set size={size}")));
        release.drain();
    };
    weather.proxy.drop_watches();
    goes_on("b");
    release.await_tidy();

    // The server itself answers 410 to a version this old.
    weather.set(|request| {
        let path = request.path.replace("resourceVersion=", "resourceVersion=1&was=");
        request.is_watch().then(|| Fault::Rewrite { path, accept: request.accept.clone() })
    });
    weather.proxy.requests();
    weather.proxy.drop_watches();
    eventually(|| {
        weather.proxy.requests().iter().any(|r| r.path.contains("/machinesets?") && !r.is_watch())
    });
    weather.set(|_| None);
    goes_on("c");
    release.await_tidy();
    release.await_pins();

    weather.set(|_| Some(Fault::Status(503)));
    weather.proxy.drop_watches();
    eventually(|| guard.metric("failing_namespaces", "") == 1);
    goes_on("d");
    // It comes up without its CRDs.
    let accept = "application/json".to_owned();
    weather.set(move |request| match &*request.path {
        "/apis" => Some(Fault::Rewrite { path: "/apis".to_owned(), accept: accept.clone() }),
        path => path.contains("x-k8s.io").then_some(Fault::Status(404)),
    });
    guard.await_log("watching again");
    assert_eq!(release.sizes(), ["c", "d"]);
    weather.set(|_| None);
    release.await_tidy();
    assert_eq!(guard.metric("writes_total", "put_back"), 0);
    assert!(!guard.log().contains(crate::support::proxy::TOKEN));
    guard.stop();
}

#[test]
fn holder_that_no_watch_has_shown_or_that_comes_during_the_delete_keeps_its_template() {
    let (release, weather) = (Release::new(Helm::V3).installed(), Weather::fine());
    // The watch on Machines stays silent from the start.
    weather.set(|request| {
        (request.is_watch() && request.path.contains("/demomachines?")).then_some(Fault::Stall)
    });
    let guard = through(&weather.proxy, &release, "--request-timeout 5m").ready();
    release.await_pins();
    let old = release.template_of_size("a");
    let set = release.names("MachineSet").remove(0);
    release.deploy("--set size=b");
    release.create("DemoMachine", "unseen", clone_of(&old));
    weather.proxy.requests();
    release.delete("MachineSet", &set);
    eventually(|| weather.proxy.requests().iter().any(|r| r.path.contains("/demomachines?")));
    guard.rest(QUIET);
    assert_eq!(guard.metric("writes_total", "delete"), 0);

    let (namespace, name) = (release.namespace.clone(), old.clone());
    weather.set(move |request| {
        if request.method == "DELETE" {
            namespace.hold(MACHINE_TEMPLATE, &name);
        }
        None
    });
    release.delete("DemoMachine", "unseen");
    release.create("Machine", "wakes-the-guard", json!({}));
    release.await_event("PutBack");
    assert!(is_pinned(&release.get(MACHINE_TEMPLATE, &old).unwrap()));
}

/// Each life of the guard ends at its first write, which the server carries out.
#[test]
fn kill_at_each_write_loses_nothing() {
    let (release, weather) =
        (Release::new(Helm::V4).with("machinePool=true").installed(), Weather::fine());
    let lives_until = |is_done: &dyn Fn() -> bool| {
        let mut lives = 0;
        while !is_done() {
            weather.set(|_| Some(Fault::Status(503)));
            let mut guard = through(&weather.proxy, &release, "--restore-after 0s");
            let (pid, is_dead) = (Pid::from_child(&guard.child), AtomicBool::new(false));
            weather.set(move |request| match request.method == "GET" {
                true => None,
                false if is_dead.swap(true, Ordering::SeqCst) => Some(Fault::Status(503)),
                false => kill_process(pid, Signal::KILL).ok().map(|()| Fault::Reset),
            });
            eventually(|| is_done() || guard.child.try_wait().unwrap().is_some());
            weather.set(|_| Some(Fault::Status(503)));
            lives += 1;
        }
        lives
    };
    let objects = || {
        let mut objects =
            release.objects(&[MACHINE_TEMPLATE, "DemoConfigTemplate", "DemoConfig", "Secret"]);
        objects.retain(|id, _| !id.contains("sh.helm"));
        objects
    };
    let is_settled = |count| {
        let objects = objects();
        let is_whole =
            |object| is_pinned(object) && !object.to_string().contains("holdfast/field-managers");
        objects.len() == count && objects.values().all(is_whole)
    };
    assert!(lives_until(&|| is_settled(4)) >= 4);
    release.guarding(|| release.deploy("--set size=b,boot=b"));
    let old = release.template_of_size("a");
    release.delete(MACHINE_TEMPLATE, &old);
    lives_until(&|| is_settled(6));
    let managers = release.get(MACHINE_TEMPLATE, &old).unwrap()["metadata"]["managedFields"].take();
    let mut owners = managers
        .as_array()
        .unwrap()
        .iter()
        .filter(|manager| manager["fieldsV1"]["f:spec"].is_object());
    let owner = owners.next().unwrap();
    assert_eq!(
        (&owner["manager"], &owner["operation"], owners.count()),
        (&json!("helm"), &json!("Apply"), 0)
    );
    release.drain();
    lives_until(&|| is_settled(4));
    release.assert_tidy();
}
