//! Says what a command is waiting for: a spinner on a terminal, and else a line for each change.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::ProgressBar;

use crate::report;

pub struct Progress {
    spinner: ProgressBar,
    told: String,
}

impl Progress {
    pub fn start() -> Self {
        let spinner = match std::io::stderr().is_terminal() {
            true => ProgressBar::new_spinner(),
            false => ProgressBar::hidden(),
        };
        spinner.enable_steady_tick(Duration::from_millis(120));
        Self { spinner, told: String::new() }
    }

    pub fn waiting_for(&mut self, what: &str) {
        if self.spinner.is_hidden() && what != self.told {
            report::tell(&format!("Waiting for {what}\n"));
        }
        self.spinner.set_message(format!("Waiting for {what}"));
        what.clone_into(&mut self.told);
    }

    /// Lines that stay.
    pub fn tell(&self, text: &str) {
        self.spinner.suspend(|| report::tell(text));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.spinner.finish_and_clear();
    }
}
