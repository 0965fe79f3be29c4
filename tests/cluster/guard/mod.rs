//! The guard, as its chart runs it, beside plain Helm.

mod chart;
mod deployers;
mod faults;
mod harness;
mod process;
mod putting_back;
mod upgrades;
mod walk;
