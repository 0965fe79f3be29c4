//! Helm: its command line, its release records, running it, and all that differs between 3 and 4.

pub mod amendment;
pub mod ancestor;
mod command_line;
mod flags;
mod history;
pub mod post_renderer;
mod program;
pub mod record;
mod relay;

pub use command_line::{CommandLine, Verb};
pub use history::{Driver, History, Revision, Status, Store};
pub use program::{Helm, Major};
pub use record::Record;
pub use relay::{Relay, ending_signals};
