//! Reads files and stdin as text, within the size limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;

use holdfast_core::manifest::{self, MAX_BYTES, Source};
use holdfast_core::problem::Problem;

/// Stdin, which must be UTF-8: the post-renderer hands these bytes on unchanged.
pub fn stdin() -> Result<Source> {
    let name = "stdin";
    utf8(name, read_bounded(name, io::stdin().lock())?)
}

/// Stdin in any encoding that a [`file`] may have.
pub fn stdin_as_file() -> Result<Source> {
    decode("stdin", read_bounded("stdin", io::stdin().lock())?)
}

/// A file in UTF-8 or UTF-16 (which a PowerShell redirect writes), without its byte order mark.
pub fn file(path: &Path) -> Result<Source> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
    decode(&name, read_bounded(&name, file)?)
}

/// A file's bytes as text; see [`file`]. Lines that all end in a lone CR get LF.
pub fn decode(name: &str, mut bytes: Vec<u8>) -> Result<Source> {
    match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(name, rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(name, rest, u16::from_be_bytes),
        [1..=0x7F, 0, ..] => utf16(name, &bytes, u16::from_le_bytes),
        [0, 1..=0x7F, ..] => utf16(name, &bytes, u16::from_be_bytes),
        _ => {
            if bytes.starts_with("\u{feff}".as_bytes()) {
                bytes.drain(..3);
            }
            if !bytes.contains(&b'\n') {
                bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            }
            utf8(name, bytes)
        }
    }
}

fn read_bounded(name: &str, reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut reader = reader.take(MAX_BYTES as u64 + 1);
    reader.read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    if bytes.len() > MAX_BYTES {
        let what = format!("the input passes the limit of {} MiB here", MAX_BYTES >> 20);
        return Err(bad_bytes(name, &bytes, &what, "split it, or leave out what is not needed"));
    }
    Ok(bytes)
}

fn utf8(name: &str, bytes: Vec<u8>) -> Result<Source> {
    String::from_utf8(bytes).map(|text| Source::new(name, text)).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let help = "save it as UTF-8; binary data belongs in base64";
        bad_bytes(name, valid, "these bytes are not UTF-8", help)
    })
}

fn utf16(name: &str, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Source> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    let whole = char::decode_utf16(pairs.iter().copied().map(unit))
        .try_for_each(|decoded| decoded.map(|c| text.push(c)));
    if whole.is_err() || !odd.is_empty() {
        return Err(bad_bytes(name, text.as_bytes(), "broken UTF-16", "save it as UTF-8"));
    }
    Ok(Source::new(name, text))
}

/// An error at the end of `before`.
fn bad_bytes(name: &str, before: &[u8], what: &str, help: &str) -> anyhow::Error {
    let (document, line) = manifest::position_after(before);
    Problem::failure(format!("{name}, document {document}, line {line}: {what}"), help).into()
}

fn unreadable(name: &str, error: &io::Error) -> Problem {
    Problem::failure(format!("cannot read {name}: {error}"), "check the path and its permissions")
}
