//! A private temporary folder. It holds values, secrets among them, so a signal removes it too.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use signal_hook::low_level::emulate_default_handler;
use tempfile::TempDir;

use holdfast_host::signals::ending_signals;
use holdfast_host::temporary;

/// Every folder made so far. Writers hold the lock, so that none undoes a removal.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Scratch {
    folder: TempDir,
    entries: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let mut folders = folders();
        if folders.is_empty() {
            remove_on_signal()?;
        }
        let folder = temporary::folder()?;
        folders.push(folder.path().to_owned());
        Ok(Self { folder, entries: AtomicUsize::new(0) })
    }

    /// Has `write` make a file or a folder under a new name, and gives its path.
    pub fn add(&self, suffix: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let number = self.entries.fetch_add(1, Ordering::Relaxed);
        let path = self.folder.path().join(format!("{number}{suffix}"));
        let _writing = folders();
        write(&path)?;
        Ok(path)
    }
}

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove_on_signal() -> Result<()> {
    let mut signals = ending_signals()?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            let folders = folders();
            folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
            drop(emulate_default_handler(signal));
        }
    });
    Ok(())
}
