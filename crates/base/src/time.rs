//! The clock, and times and durations as they are read and shown.

use std::str::FromStr;
use std::time::Duration;

use chrono::format::{self, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveDate, SecondsFormat, TimeDelta, Utc, Weekday};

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

/// Reads a duration such as `900`, `90s`, `15m` or `1h30m`. A number alone is seconds.
pub(super) fn parse_seconds(text: &str) -> Option<u32> {
    if let Ok(seconds) = text.parse() {
        return Some(seconds);
    }
    let mut total: u32 = 0;
    for part in text.split_inclusive(['h', 'm', 's']) {
        let unit = match part.chars().last() {
            Some('h') => HOUR,
            Some('m') => MINUTE,
            Some('s') => 1,
            _ => return None,
        };
        let Ok(count) = part.trim_end_matches(['h', 'm', 's']).parse::<u32>() else {
            return None;
        };
        total = total.checked_add(count.checked_mul(unit)?)?;
    }
    Some(total)
}

/// Reads the forms of time that the AWS CLI takes from credential helpers and its own caches, and
/// seconds since 1970. A time with no zone is in UTC.
pub fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim();
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    // Numbers of these lengths are dates without separators, such as 20300102.
    let is_compact_date = matches!(text.len(), 8 | 12 | 14) && !text.contains('.');
    if !is_compact_date && let Ok(unix_seconds) = text.parse::<f64>() {
        return DateTime::from_timestamp(unix_seconds as i64, 0);
    }
    if let Ok(time) = DateTime::parse_from_rfc2822(text) {
        return Some(time.to_utc());
    }
    parse_date_and_time(&date_first(text))
}

/// A time that is given as a JSON string, or as a number of seconds.
pub fn parse_json_time(value: &serde_json::Value) -> Option<DateTime<Utc>> {
    match value.as_str() {
        Some(text) => parse_time(text),
        None => DateTime::from_timestamp(value.as_f64()? as i64, 0),
    }
}

/// Drops a weekday, and moves the year that `date` prints last to its place after the day.
fn date_first(text: &str) -> String {
    let mut words: Vec<&str> = text.split_whitespace().collect();
    if let Some(first) = words.first()
        && first.trim_end_matches(',').parse::<Weekday>().is_ok()
    {
        words.remove(0);
    }
    if let [_, _, time, .., year] = words[..]
        && time.contains(':')
        && year.bytes().all(|byte| byte.is_ascii_digit())
    {
        words[2..].rotate_right(1);
    }
    words.join(" ")
}

/// Reads a date, and then an optional time of day and zone.
fn parse_date_and_time(text: &str) -> Option<DateTime<Utc>> {
    let (date, rest) = parse_date(text)?;
    let rest = rest
        .trim_start_matches(['T', 't', ',', ' '])
        .replace(',', ".");
    if rest.is_empty() {
        return Some(date.and_hms_opt(0, 0, 0)?.and_utc());
    }
    for form in [
        "%I:%M:%S %p",
        "%I:%M %p",
        "%H:%M:%S%.f",
        "%H:%M",
        "%H%M%S%.f",
        "%H%M",
        "%H",
    ] {
        let mut parsed = Parsed::new();
        let Ok(zone) = format::parse_and_remainder(&mut parsed, &rest, StrftimeItems::new(form))
        else {
            continue;
        };
        // This fails, and changes nothing, if the minute was given.
        let _ = parsed.set_minute(0);
        if let Ok(time) = parsed.to_naive_time()
            && let Some(offset) = parse_zone(zone.trim())
        {
            return date.and_time(time).and_utc().checked_sub_signed(offset);
        }
    }
    None
}

/// The date at the start of the text, and what follows it. As in the CLI, 1/2/2030 is in January.
fn parse_date(text: &str) -> Option<(NaiveDate, &str)> {
    for form in [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%m/%d/%Y",
        "%B %d, %Y",
        "%B %d %Y",
        "%d %B %Y",
        "%Y%m%d",
    ] {
        // A short year means that the form took a day or a month for it.
        if let Ok((date, rest)) = NaiveDate::parse_and_remainder(text, form)
            && date.year() >= 1000
        {
            return Some((date, rest));
        }
    }
    None
}

/// How far a zone is ahead of UTC. Other names than UTC's are ambiguous, and are not read.
fn parse_zone(zone: &str) -> Option<TimeDelta> {
    if matches!(zone.to_ascii_uppercase().as_str(), "" | "Z" | "UTC" | "GMT") {
        return Some(TimeDelta::zero());
    }
    let mut parsed = Parsed::new();
    if format::parse(&mut parsed, zone, StrftimeItems::new("%#z")).is_err() {
        return None;
    }
    Some(TimeDelta::seconds(parsed.offset()?.into()))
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
            "2030-01-01T19:04:05-08:00",
            "2030-01-02T04:04:05,5+01",
            "2030-01-02t03:04:05 GMT",
            "20300102T030405Z",
            "20300102030405",
            "2030/01/02 03:04:05",
            "1/2/2030 3:04:05 AM",
            "Wed Jan  2 03:04:05 UTC 2030",
            "Wednesday, January 2, 2030 4:04:05 AM +01:00",
        ] {
            assert_eq!(
                parse_time(form).map(timestamp).as_deref(),
                Some("2030-01-02T03:04:05Z"),
                "{form}"
            );
        }
        for form in [
            "soon",
            "",
            "2030-13-02",
            "2030-01-02T25:00Z",
            "2030-01-02T03:04 IST",
        ] {
            assert_eq!(parse_time(form), None, "{form}");
        }
    }

    #[test]
    fn the_parts_that_a_time_leaves_out_are_zero() {
        for (form, time) in [
            ("2030-01-02T03:04Z", "2030-01-02T03:04:00Z"),
            ("2030-01-02 03:04-08:00", "2030-01-02T11:04:00Z"),
            ("2 Jan 2030 3:04 PM", "2030-01-02T15:04:00Z"),
            ("2030-01-02T03Z", "2030-01-02T03:00:00Z"),
            ("2030-01-02", "2030-01-02T00:00:00Z"),
            ("20300102", "2030-01-02T00:00:00Z"),
        ] {
            assert_eq!(
                parse_time(form).map(timestamp).as_deref(),
                Some(time),
                "{form}"
            );
        }
    }

    #[test]
    fn a_number_with_no_unit_is_seconds_wherever_it_stands() {
        for (text, seconds) in [("900", 900), ("90s", 90), ("1h30m", 5400), ("+1m+5s", 65)] {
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
