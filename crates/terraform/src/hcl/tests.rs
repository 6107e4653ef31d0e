use std::path::Path;

use proptest::prelude::*;

use super::*;

fn parsed(text: &str) -> Result<Block, SyntaxError> {
    parse_body(&SourceFile::new(
        Path::new("main.tf"),
        Dialect::Native,
        text.to_owned(),
    ))
}

#[test]
fn valid_oddities_are_read() {
    for value in [
        "<<EOF\nsh -c \"cat <<EOF\nhello\nEOF\"\nEOFX\n  EOF",
        "[<<-A\n  ${<<B\nb\nB\n}\n  A\n, 1]",
        "{ a = 1, a = 2\n  (b) : 3, \"c\" = 4, for_each = 5, null = 6 }",
        "[for\n  k, v in a : v if k /* , */ != 1e-3]",
        "{ for k in a : k => k... }",
        "provider::a::b(c, d...)[*].e.0.*.f[\"g\"]",
        "\"%{~ if a ~}$${b}%{ else }%%{c}%{ for d in e }\\u00e9\\\"%{ endfor }%{ endif }$ %\"",
        "(a\n  ? -b # c\n  : !d)",
        "\"${\"${a # b\n}\"} # c // d\"",
        "größe-1",
    ] {
        for newline in ["\n", "\r\n"] {
            let value = value.replace('\n', newline);
            let text = format!("\u{feff}b \"l\" m {{ c = 1 }}{newline}a = {value}{newline}z = 1");
            let body = parsed(&text).unwrap_or_else(|error| panic!("{value}: {}", error.expected));
            assert_eq!(body.get("a").unwrap().text(), value);
            assert_eq!((body.blocks[0].label(1), body.attributes.len()), ("m", 2));
        }
    }
}

#[test]
fn an_error_is_where_the_text_stops_being_valid() {
    for (valid, rest) in [
        ("a = ", "\n"),
        ("a = 1", " b = 2"),
        ("a = \"b", "\n"),
        ("a = \"", "\\q\""),
        ("a = <<B\nc\n", ""),
        ("a = [1 ", "2]"),
        ("a {\n", ""),
        ("", "}"),
        ("a = \"%{ if b }c", "\""),
    ] {
        let error = parsed(&format!("{valid}{rest}")).err().expect(valid);
        assert_eq!(error.offset, valid.len(), "{valid}");
    }
}

#[test]
fn a_waiver_covers_the_item_right_below_it() {
    let text = "# ekstoken:ignore a-a, b-b because c-c\n# More.\nblock {\n  inner = {\n    \
        // ekstoken:ignore d-d\n    one = 1\n    two = 2 # ekstoken:ignore e-e\n    three = 3\n  }\n}\n\
        # ekstoken:ignore f-f\n\nafter = 1\n";
    let body = parsed(text).ok().unwrap();
    let waived = |path: &[&str]| {
        let rules = ["a-a", "b-b", "c-c", "d-d", "e-e", "f-f"].into_iter();
        rules
            .filter(|rule| body.place_of(path).waives(rule))
            .collect::<Vec<_>>()
    };
    assert_eq!(waived(&["block", "inner", "one"]), ["a-a", "b-b", "d-d"]);
    assert_eq!(waived(&["block", "inner", "three"]), ["a-a", "b-b"]);
    assert_eq!(waived(&["after"]), [""; 0]);
}

proptest! {
    #![proptest_config(ekstoken_base::testing::seeded())]

    #[test]
    fn any_text_is_read_or_refused_at_a_place_in_it(
        text in r#"(a = |a|é|\{|\}|\[|\]|\(|\)|"|\$\{|%\{|if |for |<<a\n|\n|\\|\.|\*|:|,|1|/\*|~| ){0,14}"#,
    ) {
        match parsed(&text) {
            Ok(body) => body.walk(&mut |it| it.value.walk(&mut |part| assert!(text.contains(part.text())))),
            Err(error) => prop_assert!(text.is_char_boundary(error.offset)),
        }
    }
}
