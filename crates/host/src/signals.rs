//! The signals that would end holdfast.

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// Takes over the signals that would end holdfast.
pub fn ending_signals() -> Result<Signals> {
    let wanted = [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hangs_up().then_some(SIGHUP));
    Signals::new(wanted).context("cannot listen for signals")
}

/// False under `nohup`, and where that cannot be told: a handler would undo it for Helm too.
fn hangs_up() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored
        .and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 0)
}
