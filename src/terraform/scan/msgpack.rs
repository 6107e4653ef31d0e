//! The msgpack in which a plan keeps the values of its variables.

use std::collections::BTreeMap;

use super::limits::MAX_VALUE_DEPTH;
use super::value::{Data, Value};

/// The marker of the shortest binary string. The two after it have longer lengths.
const BINARY: u8 = 0xc4;

/// Decodes one value. `None` when it is cut short, too deep or of a type that no variable has.
pub(super) fn decode(bytes: &[u8]) -> Option<Value> {
    Decoder { rest: bytes }.value(0)
}

struct Decoder<'a> {
    rest: &'a [u8],
}

impl<'a> Decoder<'a> {
    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_VALUE_DEPTH {
            return None;
        }
        let marker = self.take(1)?[0];
        let value = match marker {
            0x00..=0x7f | 0xe0..=0xff => Value::text(marker.cast_signed()),
            0x80..=0x8f => self.map(u64::from(marker & 0x0f), depth)?,
            0x90..=0x9f => self.array(u64::from(marker & 0x0f), depth)?,
            0xa0..=0xbf => self.string(u64::from(marker & 0x1f))?,
            0xc0 => Data::Null.into(),
            0xc2 => Value::text(false),
            0xc3 => Value::text(true),
            0xcb => Value::text(f64::from_bits(self.number(8)?)),
            0xcc..=0xcf => Value::text(self.number(1 << (marker - 0xcc))?),
            0xd0..=0xd3 => {
                let width: u64 = 1 << (marker - 0xd0);
                let unused_bits = 64 - 8 * width;
                Value::text((self.number(width)? << unused_bits).cast_signed() >> unused_bits)
            }
            0xd9..=0xdb => {
                let length = self.number(1 << (marker - 0xd9))?;
                self.string(length)?
            }
            0xdc | 0xdd => {
                let length = self.number(2 << (marker - 0xdc))?;
                self.array(length, depth)?
            }
            0xde | 0xdf => {
                let length = self.number(2 << (marker - 0xde))?;
                self.map(length, depth)?
            }
            _ => return None,
        };
        Some(value)
    }

    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(length).ok()?)
    }

    /// An unsigned number of `width` bytes, the high byte first.
    fn number(&mut self, width: u64) -> Option<u64> {
        let bytes = self.take(width)?.iter();
        Some(bytes.fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn string(&mut self, length: u64) -> Option<Value> {
        Some(Value::text(String::from_utf8_lossy(self.take(length)?)))
    }

    /// A value of no fixed type is an array of two: its type as a binary string, and the value.
    fn array(&mut self, length: u64, depth: usize) -> Option<Value> {
        if length == 2 && (BINARY..=BINARY + 2).contains(self.rest.first()?) {
            let marker = self.take(1)?[0];
            let type_length = self.number(1 << (marker - BINARY))?;
            self.take(type_length)?;
            return self.value(depth + 1);
        }
        let mut items: Vec<Value> = Vec::new();
        for _ in 0..length {
            items.push(self.value(depth + 1)?);
        }
        Some(Data::List(items).into())
    }

    fn map(&mut self, length: u64, depth: usize) -> Option<Value> {
        let mut members: BTreeMap<String, Value> = BTreeMap::new();
        for _ in 0..length {
            let key = self.value(depth + 1)?.as_text()?.to_owned();
            members.insert(key, self.value(depth + 1)?);
        }
        Some(Data::Map(members).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typed_value_is_unwrapped_and_a_cut_one_is_refused() {
        let bytes = b"\x92\xc4\x02[]\x81\xa1k\x95\xd9\x01a\xc3\xd1\xff\x00\xcd\x01\x00\xff";
        let items = decode(bytes).unwrap().get("k").items();
        let texts: Vec<_> = items.iter().map(|item| item.as_text().unwrap()).collect();
        assert_eq!(texts, ["a", "true", "-256", "256", "-1"]);
        for end in 0..bytes.len() {
            assert!(decode(&bytes[..end]).is_none());
        }
        assert!(decode(&[0x91; 1000]).is_none());
    }
}
