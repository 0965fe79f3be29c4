//! File names as code scanning and annotations want them: from the top of the repository.

use std::env;
use std::path::{Path, PathBuf};

/// Outside any repository they are from the working directory, and else as they were given.
pub fn relative(file: &str) -> String {
    let within = || {
        let here = env::current_dir().ok()?;
        let path = resolved(&here.join(file))?;
        let root = root_of(&here).filter(|root| path.starts_with(root)).or(root_of(&path));
        Some(path.strip_prefix(root.unwrap_or(&here)).ok()?.display().to_string())
    };
    within().unwrap_or_else(|| file.to_owned())
}

fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// Without links and `..`. The end of a path may lie within an archive.
fn resolved(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|start| {
        let (real, rest) = (start.canonicalize().ok()?, path.strip_prefix(start).ok()?);
        Some(real.components().chain(rest.components()).collect())
    })
}
