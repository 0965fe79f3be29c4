//! The random walk with two leading guards as more actors, one of them behind a faulty proxy.

use std::sync::Mutex;

use super::harness::{Chart, through};
use crate::support::Helm;
use crate::support::api::eventually;
use crate::support::proxy::{Fault, Proxy};
use crate::support::release::Release;

crate::on_both_helms!(random_walk_beside_two_leaders_loses_nothing_in_use);

fn random_walk_beside_two_leaders_loses_nothing_in_use(helm: Helm) {
    let [seed, steps] = [("SEED", 1), ("STEPS", 14)].map(|(name, default)| {
        std::env::var(format!("HOLDFAST_TEST_WALK_{name}"))
            .map_or(default, |value| value.parse().unwrap())
    });
    let mut random = fastrand::Rng::with_seed(seed * 10 + helm as u64);
    let faults = Mutex::new(random.fork());
    let proxy = Proxy::start(move |_| {
        let mut random = faults.lock().unwrap();
        let fault =
            random.choice([Fault::Status(500), Fault::Status(429), Fault::Reset, Fault::CutOff]);
        fault.filter(|_| random.u8(..20) == 0)
    });
    let release = Release::new(helm).with("controlPlane=true").installed();
    let chart = Chart::install(&release, "");
    let troubled = || through(&proxy, &release, "--restore-after 1s");
    let (steady, mut other) = (chart.start(), troubled());
    for step in 1..=steps {
        release.await_pins();
        let values =
            format!("--set size={},boot={}", random.char('a'..='e'), random.char('a'..='c'));
        let action = random.u8(..12);
        println!("{helm:?} {step}: action {action}, {values}");
        // Helm fails on an object that goes between its own look and its write.
        let deploy = |run: &dyn Fn() -> crate::support::Run| {
            release.guarding(|| eventually(|| run().code == Some(0)));
        };
        match action {
            0..=3 => deploy(&|| release.upgrade_without_holdfast(&values)),
            4 => deploy(&|| release.wrapped_upgrade(&values)),
            5 => {
                let last = release.statuses().last().unwrap().0;
                deploy(&|| release.rollback(&(last - 1).max(1).to_string()));
            }
            6 => {
                let id = random.choice(release.referenced()).unwrap();
                let (kind, name) = id.split_once('/').unwrap();
                release.delete(kind, name);
            }
            7 => other = troubled(),
            8 => proxy.drop_watches(),
            9 => drop(release.guarding(|| release.prune("--confirm").ok())),
            _ => {
                release.drain();
                release.guarding(|| release.await_tidy());
            }
        }
        release.roll();
    }
    release.drain();
    release.await_tidy();
    drop(other);
    steady.stop();
}
