use proptest::prelude::*;
use serde_json::json;

use super::*;

fn rewritten(text: &str, wanted: &Value) -> String {
    let document = Document::parse(text.to_owned()).unwrap();
    let edited = rewrite(&document, wanted, &Spellings::new());
    edited
        .unwrap_or_else(|| panic!("cannot make {wanted} of {text:?}"))
        .text()
        .to_owned()
}

#[test]
fn only_what_differs_is_touched() {
    for (before, after) in [
        ("", "a:\n- b: c\n  d: e\n"),
        ("# note\n", "# note\na: b\n"),
        ("a: &x old # note\nb: *x\n", "a: &x new # note\nb: *x\n"),
        ("a: &x old\nb: *x\n", "a: &x new\nb: old\n"),
        (
            "a: &x {b: c}\nd:\n  <<: *x\n",
            "a: &x {b: \"e\"}\nd:\n  <<: *x\n  b: c\n",
        ),
        (
            "a: &x {b: c}\nd:\n  <<: *x\n  e: f\n",
            "a: &x {b: c}\nd:\n  e: f\n",
        ),
        (
            "a: null # note\nb:\nc: []\n",
            "a: # note\n- d\nb: e\nc:\n- f\n",
        ),
        (
            "a:\r\n    -   b: c\r\n# end\r\n",
            "a:\r\n    -   b: c\r\n        d: e\r\n    - f\r\ng: h\r\n# end\r\n",
        ),
        ("a:\n-\n  b: c\n- d # note\n", "a:\n- d # note\n"),
        (
            "a: >- # note\n  b\n  c\n\n# next\nd: e\n",
            "a: f\n\n# next\nd: e\n",
        ),
        ("a: |+\n  b\n\n", "a: |+\n  b\n\nc: d\n"),
        ("a: [b, c, d, ] # note\n", "a: [d, ] # note\n"),
        ("a: {b: c, d: e}\n", "a: {\"f\": \"g\"}\n"),
        ("a: b\n---\nc: d\n", "a: b\ne: f\n---\nc: d\n"),
        (
            "{\n\t\"a\": null\n}\n",
            "{\n\t\"a\": [\n\t\t1\n\t],\n\t\"b\": {\n\t\t\"c\": \"d\"\n\t}\n}\n",
        ),
    ] {
        assert_eq!(
            rewritten(
                before,
                &Document::parse(after.to_owned()).unwrap().root().value()
            ),
            after
        );
    }
}

#[test]
fn a_spelling_that_reads_as_something_else_is_refused() {
    for (text, spelling) in [
        ("a: b\n", "c\nd: e"),
        ("a: b\n", "'"),
        ("{\"a\": \"b\"}\n", "c"),
    ] {
        let document = Document::parse(text.to_owned()).unwrap();
        let spellings =
            Spellings::from([(document.root().get("a").unwrap().id, spelling.to_owned())]);
        assert!(
            rewrite(&document, &json!({ "a": "c" }), &spellings).is_none(),
            "{spelling}"
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_stays_text(text in "(?s).{0,12}|[-a:#'\"$ {},\\[*&!|>%@`\\\\]{0,6}|(?i)no|null|0x1f|1e3|1:20") {
        let wanted = json!({ "a": text, "b": [text, { "c": text }] });
        for before in ["", "a: x\nb: [y]\n", "{\n  \"a\": \"x\"\n}\n"] {
            let read: Value = crate::kube::yaml::parse(&rewritten(before, &wanted), "f".as_ref()).unwrap();
            prop_assert_eq!(&read, &wanted);
        }
    }

    #[test]
    fn any_document_is_edited_correctly_or_not_at_all(
        text in "(( {0,2})(- )?(a|b|<<|é): ?(&x |\\*x|\\||>\\+|\\[c, |\\]|\\{a: |\\}|'|# é|é){0,2}\r?\n){0,5}"
    ) {
        let wanted = json!({ "a": { "b": ["c"] }, "b": "d" });
        if let Some(edited) = Document::parse(text).ok().and_then(|old| rewrite(&old, &wanted, &Spellings::new())) {
            prop_assert_eq!(edited.root().value(), wanted);
        }
    }
}
