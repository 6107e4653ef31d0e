//! Protobuf's wire format as a stream. The usual crates need a message whole in memory.

use std::io::{self, Read};

use super::error::{Fault, Outcome};

pub(super) enum Value<'a> {
    Number(u64),
    /// A string, bytes or a message, which must be read to its end.
    Bytes(&'a mut dyn Read),
}

/// Gives `field` the number and value of each field, until `message` ends.
pub(super) fn fields(
    message: &mut dyn Read,
    mut field: impl FnMut(u64, Value) -> Outcome<()>,
) -> Outcome<()> {
    while let Some(tag) = varint(message)? {
        let mut number = || varint(message)?.ok_or(Fault::Damaged(None));
        let length = match tag & 7 {
            0 => {
                field(tag >> 3, Value::Number(number()?))?;
                continue;
            }
            1 => 8,
            2 => number()?,
            5 => 4,
            _ => return Err(Fault::Damaged(None)),
        };
        let mut bytes = message.take(length);
        field(tag >> 3, Value::Bytes(&mut bytes))?;
        if bytes.limit() > 0 {
            return Err(Fault::Damaged(None));
        }
    }
    Ok(())
}

/// `None` at the end of the input.
fn varint(input: &mut dyn Read) -> Outcome<Option<u64>> {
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
        if byte[0] < 0x80 {
            return Ok(Some(number));
        }
    }
    Err(Fault::Damaged(None))
}
