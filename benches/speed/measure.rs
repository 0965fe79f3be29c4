//! Times commands in turn, so that a busy moment slows all of them alike.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use wait4::Wait4;

pub struct Contender<'a> {
    pub command: Command,
    pub stdin: Option<&'a Path>,
    /// Text that its output must have this many times, so that a wrong answer is never timed.
    pub expect: (&'a str, usize),
}

#[derive(Clone, Copy)]
pub struct Cost {
    /// The median.
    pub seconds: f64,
    /// In the round that took the median time, with its children's.
    pub processor_seconds: f64,
    /// The largest resident set of any round.
    pub mebibytes: f64,
}

/// One round to warm up and check the output, then `rounds` that count.
pub fn race<const N: usize>(rounds: usize, mut contenders: [Contender; N]) -> [Cost; N] {
    let mut costs: [Vec<Cost>; N] = std::array::from_fn(|_| Vec::new());
    for round in 0..=rounds {
        for (contender, costs) in contenders.iter_mut().zip(&mut costs) {
            let output = tempfile::NamedTempFile::new().unwrap();
            let stdin =
                contender.stdin.map_or(Stdio::null(), |path| File::open(path).unwrap().into());
            let stdout = if round == 0 { output.reopen().unwrap().into() } else { Stdio::null() };
            let command = contender.command.stdin(stdin).stdout(stdout).stderr(Stdio::null());
            let start = Instant::now();
            let used = command.spawn().unwrap().wait4().unwrap();
            let seconds = start.elapsed().as_secs_f64();
            assert!(used.status.success(), "{command:?}");
            if round == 0 {
                assert_eq!(
                    occurrences(output.path(), contender.expect.0),
                    contender.expect.1,
                    "{command:?}"
                );
            } else {
                costs.push(Cost {
                    seconds,
                    processor_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
                    mebibytes: used.rusage.maxrss as f64 / f64::from(1 << 20),
                });
            }
        }
    }
    costs.map(|mut costs| {
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let mebibytes = costs.iter().map(|cost| cost.mebibytes).fold(0.0, f64::max);
        Cost { mebibytes, ..costs[costs.len() / 2] }
    })
}

/// An upper bound on the mean processor time of a command without its children's, from Linux's `/proc`.
pub fn own_processor_time(rounds: u32, mut command: Command) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let once = |_| {
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
            .unwrap();
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        assert!(child.wait().unwrap().success());
        let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        // Each of the two is rounded down to a tick, so a tick more for each is the most it can be.
        user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() + 1.0).sum::<f64>()
    };
    (0..rounds).map(once).sum::<f64>() / f64::from(rounds) / TICKS_A_SECOND
}

/// Counted by another process: a child's peak memory starts from this process's own.
fn occurrences(path: &Path, text: &str) -> usize {
    let found = Command::new("grep").args(["-oF", "--", text]).arg(path).output().unwrap();
    found.stdout.iter().filter(|byte| **byte == b'\n').count()
}
