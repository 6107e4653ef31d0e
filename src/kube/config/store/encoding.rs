//! How a file was saved, so that it can be saved that way again.

use crate::base::text;
use crate::kube::yaml::line_end;

#[derive(Clone, Copy)]
pub struct Form {
    encoding: Encoding,
    /// The line end that was added to a last line without one, so that edits can deal in whole lines.
    added: &'static str,
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8 { bom: &'static str },
    Utf16(fn(u16) -> [u8; 2]),
    Latin1,
}

impl Form {
    pub fn decode(bytes: &[u8]) -> (Self, String) {
        let encoding = match bytes {
            [0xff, 0xfe, ..] => Encoding::Utf16(u16::to_le_bytes),
            [0xfe, 0xff, ..] => Encoding::Utf16(u16::to_be_bytes),
            [0xef, 0xbb, 0xbf, ..] => Encoding::Utf8 { bom: "\u{feff}" },
            _ if str::from_utf8(bytes).is_ok() => Encoding::Utf8 { bom: "" },
            _ => Encoding::Latin1,
        };
        let text = text::decode(bytes.to_vec());
        let added = if text.is_empty() || text.ends_with(['\n', '\r']) {
            ""
        } else {
            line_end(&text)
        };
        (Self { encoding, added }, text + added)
    }

    /// `None` when the encoding lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let text = text.strip_suffix(self.added).unwrap_or(text);
        match self.encoding {
            Encoding::Utf8 { bom } => Some([bom, text].concat().into_bytes()),
            Encoding::Utf16(bytes) => Some(
                [0xfeff]
                    .into_iter()
                    .chain(text.encode_utf16())
                    .flat_map(bytes)
                    .collect(),
            ),
            Encoding::Latin1 => text.chars().map(|c| u8::try_from(c).ok()).collect(),
        }
    }
}
