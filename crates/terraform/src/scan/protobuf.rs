//! Protobuf's wire format as a stream. The usual crates need a message whole in memory.

use std::io::{self, Read};

use super::error::{ScanError, ScanResult};

// The wire types, which are the low three bits of a field's tag.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

pub(super) enum FieldValue<'a> {
    Number(u64),
    /// A string, bytes or a message, which must be read to its end.
    Bytes(&'a mut dyn Read),
}

/// Gives `read_field` the number and value of each field, until `message` ends.
pub(super) fn for_each_field(
    message: &mut dyn Read,
    mut read_field: impl FnMut(u64, FieldValue) -> ScanResult<()>,
) -> ScanResult<()> {
    while let Some(tag) = next_varint(message)? {
        let field = tag >> 3;
        let length = match tag & 0b111 {
            VARINT => {
                let number = required_varint(message)?;
                read_field(field, FieldValue::Number(number))?;
                continue;
            }
            FIXED_64 => 8,
            LENGTH_DELIMITED => required_varint(message)?,
            FIXED_32 => 4,
            _ => return Err(ScanError::Damaged),
        };
        let mut bytes = message.take(length);
        read_field(field, FieldValue::Bytes(&mut bytes))?;
        if bytes.limit() > 0 {
            return Err(ScanError::Damaged);
        }
    }
    Ok(())
}

fn required_varint(input: &mut dyn Read) -> ScanResult<u64> {
    next_varint(input)?.ok_or(ScanError::Damaged)
}

/// Reads a number of seven bits to the byte, low bits first. `None` at the end of the input.
fn next_varint(input: &mut dyn Read) -> ScanResult<Option<u64>> {
    let mut number: u64 = 0;
    for shift in (0..64).step_by(7) {
        let mut byte = [0_u8];
        match input.read_exact(&mut byte) {
            Err(error) if shift == 0 && error.kind() == io::ErrorKind::UnexpectedEof => {
                return Ok(None);
            }
            other => other?,
        }
        number |= u64::from(byte[0] & 0x7f) << shift;
        let is_last_byte = byte[0] & 0x80 == 0;
        if is_last_byte {
            return Ok(Some(number));
        }
    }
    Err(ScanError::Damaged)
}
