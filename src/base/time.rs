//! The clock, and times and durations as they are read and shown.

use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

const MINUTE: u32 = 60;
const HOUR: u32 = 60 * MINUTE;

/// The source of the current time. It is passed in, so that a test can fix it.
#[derive(Clone, Copy)]
pub struct Clock(pub fn() -> DateTime<Utc>);

impl Clock {
    pub fn now(self) -> DateTime<Utc> {
        (self.0)()
    }
}

/// How long to wait for an answer: from a second to an hour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout(pub Duration);

impl FromStr for Timeout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse_seconds(text) {
            Some(seconds @ 1..=HOUR) => Ok(Self(Duration::from_secs(seconds.into()))),
            _ => Err("a timeout is from 1 to 3600 seconds".to_owned()),
        }
    }
}

/// Reads a duration such as `900`, `90s`, `15m` or `1h30m`. A number with no unit is seconds.
pub(super) fn parse_seconds(text: &str) -> Option<u32> {
    let mut total: u32 = 0;
    for part in text.split_inclusive(['h', 'm', 's']) {
        let unit = match part.chars().last() {
            Some('h') => HOUR,
            Some('m') => MINUTE,
            _ => 1,
        };
        let Ok(count) = part.trim_end_matches(['h', 'm', 's']).parse::<u32>() else {
            return None;
        };
        total = total.checked_add(count.checked_mul(unit)?)?;
    }
    Some(total)
}

/// Reads the forms of time that the AWS CLI takes from credential helpers and its own caches.
pub fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim();
    if let Ok(unix_seconds) = text.parse::<f64>() {
        return DateTime::from_timestamp(unix_seconds as i64, 0);
    }
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    // A time with no zone is in UTC.
    if let Ok(time) = format!("{text}Z").parse() {
        return Some(time);
    }
    if let Ok(time) = DateTime::parse_from_rfc2822(text) {
        return Some(time.to_utc());
    }
    None
}

/// A time in RFC 3339, to the second: "2030-01-02T03:04:05Z".
pub fn timestamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// The length of a span, in its two largest units: "4 min 2 s".
pub fn span(span: TimeDelta) -> String {
    let span = span.abs();
    let days = span.num_days();
    let hours = span.num_hours() % 24;
    let minutes = span.num_minutes() % 60;
    let seconds = span.num_seconds() % 60;
    if days > 0 {
        format!("{days} d {hours} h")
    } else if hours > 0 {
        format!("{hours} h {minutes} min")
    } else if minutes > 0 {
        format!("{minutes} min {seconds} s")
    } else {
        format!("{seconds} s")
    }
}

/// How far a time is from now: "in 4 min 2 s" or "3 h 0 min ago".
pub fn relative(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    if time > now {
        format!("in {}", span(time - now))
    } else {
        format!("{} ago", span(now - time))
    }
}

/// A time in both forms: "in 4 min 2 s, at 2030-01-02T03:04:05Z".
pub fn moment(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    format!("{}, at {}", relative(time, now), timestamp(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_leniently() {
        for form in [
            "2030-01-02T03:04:05Z",
            "2030-01-02T03:04:05UTC",
            "2030-01-02 04:04:05+01:00",
            "2030-01-02T03:04:05+0000",
            "2030-01-02T03:04:05",
            "Wed, 02 Jan 2030 03:04:05 GMT",
            "1893553445",
        ] {
            assert_eq!(
                parse_time(form).map(timestamp).as_deref(),
                Some("2030-01-02T03:04:05Z"),
                "{form}"
            );
        }
        assert_eq!(parse_time("soon"), None);
    }

    #[test]
    fn a_number_with_no_unit_is_seconds_wherever_it_stands() {
        for (text, seconds) in [("900", 900), ("90s", 90), ("1h30", 3630), ("+1m+5", 65)] {
            assert_eq!(parse_seconds(text), Some(seconds), "{text}");
        }
        for text in ["1M", "1d", "500ms", "1.5h", "1h 30m", "5ss"] {
            assert_eq!(parse_seconds(text), None, "{text}");
        }
    }

    #[test]
    fn a_span_shows_its_two_largest_units() {
        for (seconds, shown) in [
            (-59, "59 s"),
            (60, "1 min 0 s"),
            (3_661, "1 h 1 min"),
            (86_460, "1 d 0 h"),
        ] {
            assert_eq!(span(TimeDelta::seconds(seconds)), shown);
        }
    }
}
