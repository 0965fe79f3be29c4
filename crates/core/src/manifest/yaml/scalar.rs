//! What an unquoted scalar means to Helm, whose reader (go-yaml 2) follows neither YAML 1.1 nor 1.2.

use serde_json::{Number, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plain {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text,
}

impl Plain {
    pub fn of(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ => number(text).unwrap_or(Self::Text),
        }
    }

    /// As it reaches the API server, in JSON. `text` is what was written.
    pub fn value(self, text: String) -> Value {
        let number = match self {
            Self::Null => return Value::Null,
            Self::Bool(value) => return value.into(),
            Self::Text => None,
            Self::Int(value) => Number::from_i128(value),
            // JSON has one kind of number, and Go writes 3.0 as 3.
            Self::Float(value) => match value.to_string().parse::<i64>() {
                Ok(whole) if whole != 0 || value.is_sign_positive() => Some(whole.into()),
                _ => Number::from_f64(value),
            },
        };
        number.map_or(Value::String(text), Value::Number)
    }

    /// As a key of that JSON, where a null cannot stand.
    pub fn key(self, text: String) -> Option<String> {
        Some(match self {
            Self::Null => return None,
            Self::Bool(value) => value.to_string(),
            Self::Int(value) => value.to_string(),
            Self::Float(value) => float_key(value as f32),
            Self::Text => text,
        })
    }
}

fn number(text: &str) -> Option<Plain> {
    let bytes = text.as_bytes();
    let between_digits = |at: usize| {
        bytes[at - 1].is_ascii_digit() && bytes.get(at + 1).is_some_and(u8::is_ascii_digit)
    };
    match bytes.first()? {
        b'0'..=b'9' | b'+' | b'-' => {
            let bare = text.replace('_', "");
            integer(&bare).map(Plain::Int).or_else(|| float(&bare))
        }
        b'.' if memchr::memchr_iter(b'_', bytes).all(between_digits) => {
            float(&text.replace('_', ""))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<i128> {
    // Binary digits alone may have their sign after the prefix.
    if let Some(value) = text.strip_prefix("0b").and_then(|rest| i64::from_str_radix(rest, 2).ok())
    {
        return Some(value.into());
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let value = if text.starts_with('-') { -i128::from(size) } else { size.into() };
    (unsigned == text || i64::try_from(value).is_ok()).then_some(value)
}

/// A number too large for 64 bits, such as the name `5e12345`, is text.
fn float(text: &str) -> Option<Plain> {
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(Plain::Float)
}

/// Go's `%g`, with the fewest digits.
fn float_key(value: f32) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, e)| Some((digits, e.parse().ok()?))) {
        Some((_, -4..=5_i32)) => value.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if value.is_nan() => ".nan".to_owned(),
        None => scientific.replace("inf", ".inf"),
    }
}
