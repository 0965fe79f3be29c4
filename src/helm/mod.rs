//! Helm: its command line, its release records, running it, and all that differs between 3 and 4.

pub mod amendment;
pub mod ancestor;
mod command_line;
mod flags;
pub mod post_renderer;
mod program;
mod signals;
mod store;

pub use command_line::{CommandLine, Verb};
pub use holdfast_core::release::{History, Record, Revision, Status};
pub use program::{Helm, Major};
pub use signals::SignalForwarder;
pub use store::{Driver, Store};
