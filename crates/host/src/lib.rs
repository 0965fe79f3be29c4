//! What the binary and the linter both need of the machine that they run on.

pub mod input;
pub mod signals;
pub mod temporary;
