//! The troubleshooting page quotes the program's messages, and every one of its refusals.

use walkdir::WalkDir;

use crate::pages::Page;
use crate::support::repository;

/// The first column of the tables that quote holdfast.
const COLUMN: &str = "| holdfast says |";

/// A file of the program, without its tests.
struct Code {
    path: String,
    text: String,
}

fn program() -> Vec<Code> {
    let mut all = Vec::new();
    for folder in ["src", "crates/core/src", "crates/host/src", "crates/lint/src"] {
        for file in WalkDir::new(repository().join(folder)).into_iter().map(Result::unwrap) {
            let path = file.path().strip_prefix(repository()).unwrap().display().to_string();
            if path.ends_with(".rs") && !path.contains("/tests") {
                let text = std::fs::read_to_string(file.path()).unwrap();
                let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
                all.push(Code { path, text });
            }
        }
    }
    all
}

/// The string literals of some Rust, with the lines that a `\` continues joined.
fn literals(code: &str) -> impl Iterator<Item = String> {
    let mut rest = code;
    std::iter::from_fn(move || {
        while !rest.starts_with('"') {
            let skipped = match rest {
                _ if rest.starts_with("//") => rest.find('\n')?,
                _ if rest.starts_with("'\"'") => 3,
                _ => rest.chars().next()?.len_utf8(),
            };
            rest = &rest[skipped..];
        }
        let (mut literal, mut chars) = (String::new(), rest[1..].chars());
        loop {
            match chars.next()? {
                '"' => break,
                '\\' => match chars.next()? {
                    '\n' => chars = chars.as_str().trim_start().chars(),
                    escaped => literal.push(escaped),
                },
                plain => literal.push(plain),
            }
        }
        rest = chars.as_str();
        Some(literal)
    })
}

/// The code spans in the first column of the page's tables of messages.
fn quotes() -> Vec<String> {
    let page = Page::read("docs/troubleshooting.md");
    let tables = page.text.split("\n\n").filter(|block| block.starts_with(COLUMN));
    let cells = tables.flat_map(str::lines).map(|row| row.split('|').nth(1).unwrap());
    let mut quotes = Vec::new();
    for cell in cells {
        // Words between spans begin a remark of the page's own, as in "`…`, from `status`".
        let parts: Vec<_> = cell.split('`').collect();
        let spans = parts.chunks_exact(2).take_while(|pair| [" ", ", "].contains(&pair[0]));
        quotes.extend(spans.map(|pair| pair[1].to_owned()));
    }
    quotes
}

/// The quote's words stand in the message in their order, with anything for each `…`.
fn is_of(quote: &str, message: &str) -> bool {
    let mut parts = quote.split('…');
    parts.try_fold(message, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// The message of each `Problem::refusal`, which is its first argument or the `let what` before it.
fn refusals(code: &Code) -> Vec<String> {
    let message = |(at, call): (usize, &str)| {
        let argument = code.text[at + call.len()..].trim_start();
        let written = match argument.starts_with("what,") {
            true => code.text[..at].rsplit_once("let what =").unwrap().1.trim_start(),
            false => argument,
        };
        let is_in_place = written.trim_start_matches("format!(").trim_start().starts_with('"');
        assert!(
            is_in_place,
            "{}: write a refusal's words in the call, or in `let what`",
            code.path
        );
        literals(written).next().unwrap()
    };
    code.text.match_indices("Problem::refusal(").map(message).collect()
}

/// The words for each variant of an enum, if this file has them.
fn variants(code: &Code, name: &str) -> Vec<String> {
    let Some((_, rest)) = code.text.split_once(&format!("Display for {name} {{")) else {
        return Vec::new();
    };
    literals(rest.split("\n}\n").next().unwrap()).collect()
}

fn all_messages() -> Vec<String> {
    program().iter().flat_map(|code| literals(&code.text)).collect()
}

/// A quote that some other sort of message has too, as many have "needed by", is no entry for these.
#[track_caller]
fn assert_quoted(messages: &[String]) {
    let (mut quotes, mut others) = (quotes(), all_messages());
    others.retain(|other| !messages.contains(other));
    quotes.retain(|quote| !others.iter().any(|other| is_of(quote, other)));
    let is_quoted = |message: &&String| quotes.iter().any(|quote| is_of(quote, message));
    let lacking: Vec<_> = messages.iter().filter(|message| !is_quoted(message)).collect();
    assert!(!messages.is_empty(), "none was found in the source");
    assert!(
        lacking.is_empty(),
        "docs/troubleshooting.md must quote words that are only in {lacking:#?}"
    );
}

#[test]
fn every_quoted_message_is_in_the_program() {
    let (messages, mut stale) = (all_messages(), quotes());
    stale.retain(|quote| !messages.iter().any(|message| is_of(quote, message)));
    assert!(stale.is_empty(), "docs/troubleshooting.md quotes what no message says: {stale:#?}");
}

#[test]
fn every_refusal_has_an_entry() {
    assert_quoted(&program().iter().flat_map(refusals).collect::<Vec<_>>());
}

#[test]
fn every_reason_to_keep_has_an_entry() {
    let program = program();
    for name in ["KeepReason", "UnsureReason"] {
        assert_quoted(&program.iter().flat_map(|code| variants(code, name)).collect::<Vec<_>>());
    }
}
