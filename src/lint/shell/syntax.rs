//! The shell parser, behind bounds: its time grows exponentially with nesting, and it recurses.

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, Token};

use super::Unread;

pub const MAX_BYTES: usize = 1 << 20;
/// `$(…)`, `${…}` and parentheses within one another.
pub const MAX_EXPANSIONS: usize = 6;
/// `if`, loops, `case` and groups within one another.
pub const MAX_BLOCKS: usize = 24;

pub fn program(text: &str) -> Result<Program, Unread> {
    if text.len() > MAX_BYTES {
        return Err(Unread::TooLong);
    }
    check_expansions(text)?;
    let options = ParserOptions::default();
    let text = format!("{text}\n");
    let tokens = brush_parser::uncached_tokenize_str(&text, &options.tokenizer_options())
        .map_err(|_| Unread::Malformed)?;
    check_blocks(&tokens)?;
    brush_parser::parse_tokens(&tokens, &options).map_err(|_| Unread::Malformed)
}

pub fn word(text: &str) -> Result<Vec<WordPieceWithSource>, Unread> {
    check_expansions(text)?;
    word::parse(text, &ParserOptions::default()).map_err(|_| Unread::Malformed)
}

pub fn here_document(text: &str) -> Result<Vec<WordPieceWithSource>, Unread> {
    check_expansions(text)?;
    word::parse_heredoc(text, &ParserOptions::default()).map_err(|_| Unread::Malformed)
}

fn check_expansions(text: &str) -> Result<(), Unread> {
    let mut closers = Vec::new();
    let mut previous = b' ';
    for byte in text.bytes() {
        match (previous, byte) {
            (b'\\', _) => {
                previous = b' ';
                continue;
            }
            (b'$', b'{') => closers.push(b'}'),
            (b'$', b'[') => closers.push(b']'),
            (b'$' | b'@' | b'!' | b'?' | b'+' | b'*', b'(') => closers.push(b')'),
            (_, b'(') if closers.last() == Some(&b')') => closers.push(b')'),
            _ if closers.last() == Some(&byte) => drop(closers.pop()),
            _ => {}
        }
        if closers.len() > MAX_EXPANSIONS {
            return Err(Unread::TooDeep);
        }
        previous = byte;
    }
    Ok(())
}

fn check_blocks(tokens: &[Token]) -> Result<(), Unread> {
    let mut closers = Vec::new();
    let mut starts_command = true;
    for token in tokens {
        let (text, is_operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        let closer = match text {
            "(" if is_operator => Some(")"),
            "if" if starts_command => Some("fi"),
            "case" if starts_command => Some("esac"),
            "for" | "while" | "until" if starts_command => Some("done"),
            "{" => Some("}"),
            _ => None,
        };
        if closers.last() == Some(&text) {
            closers.pop();
        }
        closers.extend(closer);
        // The parser tries each of these twice.
        let costly = closers.iter().filter(|closer| matches!(**closer, ")" | "esac")).count();
        if closers.len() > MAX_BLOCKS || costly > MAX_EXPANSIONS {
            return Err(Unread::TooDeep);
        }
        starts_command = is_operator
            || matches!(
                text,
                "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "{" | "!"
            );
    }
    Ok(())
}
