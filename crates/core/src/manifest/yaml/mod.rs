//! YAML text to values and back, with Helm's reading of scalars and holdfast's limits.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy};

/// How deeply a document may nest.
pub const MAX_DEPTH: usize = 100;
/// What a document's aliases may expand to.
const MAX_ALIAS_NODES: usize = 100_000;
const MAX_ALIAS_BYTES: usize = 16 << 20;

/// Why a text could not be read. It never quotes the text, which may be a Secret.
#[derive(Debug)]
pub struct Fault {
    /// Within the text, from 1.
    pub line: usize,
    pub what: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Malformed,
    PastLimit,
}

impl Fault {
    pub fn help(&self) -> String {
        match self.cause {
            Cause::Malformed => "correct the YAML there".to_owned(),
            Cause::PastLimit => format!(
                "a document may nest {MAX_DEPTH} levels deep and its aliases may expand to \
                 {MAX_ALIAS_NODES} nodes and {} MiB; flatten it, or write the aliases out",
                MAX_ALIAS_BYTES >> 20
            ),
        }
    }
}

/// Reads one document.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        legacy_octal_numbers: true,
        allow_numeric_underscores: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        emit_comments: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIAS_NODES },
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            // An escape may be half as long again once it is read.
            max_total_scalar_bytes: text.len() + text.len() / 2 + MAX_ALIAS_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| fault(&error))
}

fn fault(error: &Error) -> Fault {
    let line = error.location().map_or(1, |at| at.line().max(1) as usize);
    let message = error.original_error().to_string();
    let past_limit = error.budget_breach().is_some() || message.contains("limit exceeded");
    let message = message.split(" at line ").next().unwrap_or_default();
    Fault {
        line,
        what: match past_limit {
            true => "it nests too deeply, or its aliases expand too far".to_owned(),
            false => message.to_owned(),
        },
        cause: if past_limit { Cause::PastLimit } else { Cause::Malformed },
    }
}

/// Writes a value so that Helm and kubectl get it back. Text with line breaks is quoted: their
/// parser rejects some block scalars that YAML allows, such as one that starts with a tab.
pub fn write(value: &impl Serialize) -> Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).context("cannot write YAML")
}

/// Writes a value for people to read, with scripts and files on lines of their own.
pub fn display(value: &impl Serialize) -> Result<String> {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).context("cannot write YAML")
}

/// A key with nothing after it, as when its items are commented out, has its default.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    Ok(<Option<T> as serde::Deserialize>::deserialize(deserializer)?.unwrap_or_default())
}
