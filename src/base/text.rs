//! Text on its way in from files and on its way out to people.

use std::borrow::Cow;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

/// Decodes a file as editors save it: UTF-8 with or without a BOM, UTF-16 with one, else Latin-1.
pub fn decode(mut bytes: Vec<u8>) -> String {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| -> String {
        String::from_utf16_lossy(
            &units
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<u16>>(),
        )
    };
    match bytes.as_slice() {
        [0xff, 0xfe, units @ ..] => return utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => return utf16(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    String::from_utf8(bytes)
        .unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
}

/// Escapes control characters, so that other people's text cannot add lines or drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| {
            if c.is_control() {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => Cow::Owned(format!("{}...", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Enough of an access key ID to recognise it.
pub fn masked_key(id: &str) -> String {
    match (id.get(..4), id.get(id.len().saturating_sub(4)..)) {
        (Some(start), Some(end)) if id.len() >= 16 => format!("{start}...{end}"),
        _ => "...".to_owned(),
    }
}

/// One word of a command that the user is told to run.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed(word))
}

pub fn timestamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// The length of a span, in its two largest units.
pub fn span(span: TimeDelta) -> String {
    match span.num_seconds().unsigned_abs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3_600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{} h {} min", seconds / 3_600, seconds % 3_600 / 60),
        seconds => format!("{} d {} h", seconds / 86_400, seconds % 86_400 / 3_600),
    }
}

/// "in 4 min 2 s" or "3 h 0 min ago".
pub fn relative(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    if time > now {
        format!("in {}", span(time - now))
    } else {
        format!("{} ago", span(now - time))
    }
}

/// "in 4 min 2 s, at 2030-01-02T03:04:05Z".
pub fn moment(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    format!("{}, at {}", relative(time, now), timestamp(time))
}

/// Reads the forms of time that the AWS CLI takes from credential helpers and its own caches.
pub fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim();
    if let Ok(seconds) = text.parse::<f64>() {
        return DateTime::from_timestamp(seconds as i64, 0);
    }
    (text.parse::<DateTime<Utc>>().ok())
        .or_else(|| format!("{text}Z").parse().ok())
        .or_else(|| {
            DateTime::parse_from_rfc2822(text)
                .ok()
                .map(|time| time.to_utc())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_alike() {
        let forms: [&[u8]; 5] = [
            b"caf\xc3\xa9",
            b"\xef\xbb\xbfcaf\xc3\xa9",
            b"caf\xe9",
            b"\xff\xfec\0a\0f\0\xe9\0",
            b"\xfe\xff\0c\0a\0f\0\xe9",
        ];
        for form in forms {
            assert_eq!(decode(form.to_vec()), "café");
        }
    }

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
    fn a_short_key_is_hidden_whole() {
        assert_eq!(masked_key("AKIAIOSFODNN7EXAMPLE"), "AKIA...MPLE");
        assert_eq!(masked_key("short"), "...");
    }
}
