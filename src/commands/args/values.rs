//! The values that flags take.

use std::time::Duration;

use holdfast_core::problem::count;
use holdfast_core::refs::KindPattern;

use crate::report;

pub fn kind(text: &str) -> Result<KindPattern, String> {
    text.to_owned().try_into()
}

/// An unset shell variable must not turn into a selector that matches everything.
pub fn selector(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("an empty selector would match everything"),
        _ => Ok(text.to_owned()),
    }
}

/// `90s`, `10m` or `1h30m`; a bare number is seconds, as in kubectl.
pub fn duration(text: &str) -> Result<Duration, String> {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed
        .ok()
        .filter(|length| *length <= CENTURY)
        .ok_or_else(|| "write a duration such as 90s, 10m or 1h30m".to_owned())
}

pub fn timeout(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|limit| !limit.is_zero())
        .ok_or_else(|| "it must be more than zero, such as 30s".to_owned())
}

/// A duration that is usually minutes or hours, so that a bare number is likely a slip.
#[derive(Clone, Copy)]
pub struct Age {
    length: Duration,
    is_bare: bool,
}

impl Age {
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self { length: duration(text)?, is_bare: text.parse::<u64>().is_ok() })
    }

    /// Warns of a bare number.
    pub fn given_as(self, flag: &str) -> Duration {
        if let number @ 1.. = self.length.as_secs()
            && self.is_bare
        {
            let seconds = count(number as usize, "second");
            report::warn(format!(
                "{flag} {number} means {seconds}; write {number}s, {number}m or {number}h"
            ));
        }
        self.length
    }
}
