//! YAML text to values and back, with Helm's reading of scalars and holdfast's limits.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy};

/// How deeply a document may nest.
pub const MAX_DEPTH: usize = 100;
/// How many nodes a document's aliases may expand to.
const MAX_ALIAS_NODES: usize = 100_000;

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
                 {MAX_ALIAS_NODES} nodes; flatten it, or write the aliases out"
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
            max_total_scalar_bytes: super::MAX_BYTES,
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

/// Writes a value so that YAML 1.1 and 1.2 readers both get it back.
pub fn write(value: &impl Serialize) -> Result<String> {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).context("cannot write YAML")
}
