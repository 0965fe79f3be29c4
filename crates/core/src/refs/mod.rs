//! Which kinds are templates and holders, and who references what.

mod kinds;
mod path;
mod reference;

pub use kinds::{CORE_GROUP, KindPattern, Role, Rules};
pub use path::PathRule;
pub use reference::Reference;

#[cfg(test)]
mod tests;
