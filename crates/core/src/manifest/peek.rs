//! Learns what it can about a document without parsing it. Wherever the text is not plainly a
//! block mapping, the answer is "unknown" and the parser decides.

use super::GroupKind;
use super::split::lines;
use super::yaml::MAX_DEPTH;

/// The kind of the one object in `text`.
pub fn kind(text: &str) -> Option<GroupKind> {
    let fields = top_level(text)?;
    // Kubernetes reads anything with `items` as a list.
    if fields.iter().any(|(key, _)| *key == "items") {
        return None;
    }
    let word = |key| {
        let value = only(&fields, key)?[key.len() + 1..].trim();
        let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        let value = unquoted('"').or_else(|| unquoted('\'')).unwrap_or(value);
        let plain = value.bytes().all(|b| b.is_ascii_alphanumeric() || b"./-".contains(&b));
        (plain && !value.is_empty()).then_some(value)
    };
    Some(GroupKind::of(word("apiVersion")?, word("kind")?))
}

/// A document with only the `apiVersion`, `kind` and `metadata` of `text`.
pub fn header(text: &str) -> Option<String> {
    let fields = top_level(text)?;
    let field = |key| only(&fields, key).map(|field| format!("{field}\n"));
    ["apiVersion", "kind", "metadata"].into_iter().map(field).collect()
}

/// Whether `text` could be an alias bomb or be nested too deeply.
pub fn may_pass_limits(text: &str) -> bool {
    let bytes = text.as_bytes();
    let starts_token = |sigil| {
        memchr::memchr_iter(sigil, bytes).any(|at| {
            at > 0
                && b" \t\r\n[{,".contains(&bytes[at - 1])
                && bytes.get(at + 1).is_some_and(|next| !b" \t\r\n&".contains(next))
        })
    };
    let deep_flow = |open, close| {
        let mut depth = 0_usize;
        memchr::memchr2_iter(open, close, bytes).any(|at| {
            depth = if bytes[at] == open { depth + 1 } else { depth.saturating_sub(1) };
            depth > MAX_DEPTH / 4
        })
    };
    let deep_block = |line: &[u8]| {
        line.get(..MAX_DEPTH / 2).is_some_and(|start| start.iter().all(|b| b" -?".contains(b)))
    };
    (starts_token(b'&') && starts_token(b'*'))
        || deep_flow(b'[', b']')
        || deep_flow(b'{', b'}')
        || lines(bytes).any(|(_, line)| deep_block(line))
}

/// Each key in column 0, with the text from there to the next.
fn top_level(text: &str) -> Option<Vec<(&str, &str)>> {
    let mut keys = Vec::new();
    for (at, line) in lines(text.as_bytes()) {
        match line {
            [b'#' | b'\r' | b'\n', ..] => {}
            [b' ', ..] | [b'-', b' ' | b'\r' | b'\n', ..] if !keys.is_empty() => {}
            _ => {
                let length = line.iter().take_while(|b| b.is_ascii_alphanumeric()).count();
                if !matches!(line[length..], [b':'] | [b':', b' ' | b'\r' | b'\n', ..]) {
                    return None;
                }
                keys.push(at..at + length);
            }
        }
    }
    let ends = keys.iter().skip(1).map(|key| key.start).chain([text.len()]);
    Some(
        keys.iter()
            .zip(ends)
            .map(|(key, end)| (&text[key.clone()], &text[key.start..end]))
            .collect(),
    )
}

fn only<'a>(fields: &[(&str, &'a str)], key: &str) -> Option<&'a str> {
    let mut found = fields.iter().filter(|(name, _)| *name == key);
    found.next().filter(|_| found.next().is_none()).map(|(_, field)| *field)
}
