//! One render a core, with progress on a terminal.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// Deeply nested YAML is read by recursion.
const STACK_BYTES: usize = 32 << 20;

/// The results come in the order of the jobs. The first error stops the jobs not yet begun.
pub fn in_parallel<J: Sync, R: Send>(
    title: &str,
    jobs: &[J],
    work: impl Fn(&J) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}")?;
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style).with_message(title.to_owned());
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(index) else { return done };
            done.push((
                index,
                work(job).inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed)),
            ));
            bar.inc(1);
        }
    };
    let count =
        thread::available_parallelism().map_or(2, |cores| cores.get().max(2)).min(jobs.len());
    let mut done = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        let threads = (0..count).map(start).collect::<Result<Vec<_>, _>>()?;
        let results = threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|error| panic::resume_unwind(error)));
        anyhow::Ok(results.collect::<Vec<_>>())
    })?;
    bar.finish_and_clear();
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
