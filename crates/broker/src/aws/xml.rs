//! Reading single values from STS's XML replies.

use aws_smithy_xml::decode::{Document, try_data};

/// The text of the first element with this name, unless it is empty. No name that ekstoken reads
/// appears twice in a reply.
pub fn xml_text(xml: &str, name: &str) -> Option<String> {
    let mut document = Document::new(xml);
    let mut element = document.next_start_element()?;
    while element.local() != name {
        element = document.next_start_element()?;
    }
    match try_data(&mut document.scoped_to(element)) {
        Ok(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn xml_is_read_through_layout_and_escapes() {
        let xml = "<?xml version='1.0'?>\n<R xmlns='x'>\n <Empty/>\n \
            <A><Token>\n a&#43;b&amp;c </Token></A></R>";
        assert_eq!(xml_text(xml, "Token").unwrap(), "a+b&c");
        assert_eq!(xml_text(xml, "Empty"), None);
        assert_eq!(xml_text(xml, "Absent"), None);
        assert_eq!(xml_text("<html", "A"), None);
    }
}
