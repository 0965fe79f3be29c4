//! Helm: its command line, its release records, running it, and all that differs between 3 and 4.

mod program;

pub use program::{Helm, Major};
