//! Turning a file's bytes into text, and text back into that file's encoding.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// UTF-8, unless a byte order mark says otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

/// A file's text, with U+FFFD in place of any bytes that are not valid.
pub struct Decoded {
    pub text: String,
    pub encoding: Encoding,
    pub had_errors: bool,
}

pub fn decode(bytes: &[u8]) -> Decoded {
    let (text, _, had_errors) = UTF_8.decode(bytes);
    let encoding = match encoding_rs::Encoding::for_bom(bytes) {
        None => Encoding::Utf8,
        Some((marked, _)) if marked == UTF_16LE => Encoding::Utf16Le,
        Some((marked, _)) if marked == UTF_16BE => Encoding::Utf16Be,
        Some(_) => Encoding::Utf8WithBom,
    };
    Decoded {
        text: text.into_owned(),
        encoding,
        had_errors,
    }
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 | Self::Utf8WithBom => UTF_8.name(),
            Self::Utf16Le => UTF_16LE.name(),
            Self::Utf16Be => UTF_16BE.name(),
        }
    }

    /// A whole file, with its byte order mark if it has one.
    pub fn encode_file(self, text: &str) -> Cow<'_, [u8]> {
        if self == Self::Utf8 {
            return Cow::Borrowed(text.as_bytes());
        }
        Cow::Owned(self.encode(&format!("\u{feff}{text}")))
    }

    /// Text to append to a file.
    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 | Self::Utf8WithBom => text.as_bytes().to_vec(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_written_back_as_it_came() {
        let files: [&[u8]; 4] = [
            b"\xc3\xa9",
            b"\xef\xbb\xbf\xc3\xa9",
            b"\xff\xfe\xe9\0",
            b"\xfe\xff\0\xe9",
        ];
        for bytes in files {
            let decoded = decode(bytes);
            assert_eq!((decoded.text.as_str(), decoded.had_errors), ("é", false));
            assert_eq!(decoded.encoding.encode_file("é"), bytes);
        }
        assert!(decode(b"\xe9").had_errors);
        assert!(!decode("\u{fffd}\0".as_bytes()).had_errors);
    }
}
