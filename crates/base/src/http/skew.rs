//! Noticing from a reply's `Date` header that this machine's clock is wrong.

use std::fmt;

use chrono::{DateTime, TimeDelta, Utc};
use ureq::http::HeaderMap;

use crate::time::{parse_time, span};

/// AWS accepts signatures that are up to five minutes off. Its SDKs report skew from four.
const MAX_HARMLESS_SKEW: TimeDelta = TimeDelta::minutes(4);

/// How far this machine's clock is ahead of a server's, when that is enough to matter.
#[derive(Clone, Copy, Debug)]
pub struct ClockSkew(TimeDelta);

impl ClockSkew {
    pub(super) fn from_headers(headers: &HeaderMap, now: DateTime<Utc>) -> Option<Self> {
        let date = String::from_utf8_lossy(headers.get("date")?.as_bytes());
        let skew = now - parse_time(&date)?;
        (skew.abs() > MAX_HARMLESS_SKEW).then_some(Self(skew))
    }
}

impl fmt::Display for ClockSkew {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let distance = span(self.0);
        let side = if self.0 > TimeDelta::zero() {
            "ahead of"
        } else {
            "behind"
        };
        write!(
            f,
            "clock skew: this machine is {distance} {side} the server"
        )
    }
}
