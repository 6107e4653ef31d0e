use proptest::prelude::*;
use serde_json::json;

use super::*;

fn rewritten(text: &str, wanted: &Value) -> String {
    let document = Document::parse(text.to_owned()).unwrap();
    let edited = rewrite(&document, wanted, &ExactTexts::new());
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
        (
            "- name: a\n- name: b # 2\n- name: c\n- name: d # 4\n",
            "- name: b # 2\n- name: d # 4\n- name: e\n- name: f\n",
        ),
        ("- name: a # 1\n", "- name: b\n"),
        ("- name: a\n- name: b\n", "- name: b\n- name: a\n"),
        ("a: b\n---\nc: d\n", "a: b\ne: f\n---\nc: d\n"),
        (
            "{\n\t\"a\": null\n}\n",
            "{\n\t\"a\": [\n\t\t1\n\t],\n\t\"b\": {\n\t\t\"c\": \"d\"\n\t}\n}\n",
        ),
    ] {
        let wanted = Document::parse(after.to_owned()).unwrap().root().value();
        assert_eq!(rewritten(before, &wanted), after);
    }
}

#[test]
fn an_exact_text_that_reads_as_something_else_is_refused() {
    for (text, exact_text) in [
        ("a: b\n", "c\nd: e"),
        ("a: b\n", "'"),
        ("{\"a\": \"b\"}\n", "c"),
    ] {
        let document = Document::parse(text.to_owned()).unwrap();
        let exact_texts =
            ExactTexts::from([(document.root().get("a").unwrap().id, exact_text.to_owned())]);
        assert!(
            rewrite(&document, &json!({ "a": "c" }), &exact_texts).is_none(),
            "{exact_text}"
        );
    }
}

/// Gives the first item of `users` the key `n`, and its `c` another value.
fn with_user_changed(text: &str, exact_text: Option<&str>) -> Option<String> {
    let document = Document::parse(text.to_owned()).unwrap();
    let first = document.root().get("users").unwrap().items().next();
    let id = first.unwrap().get("c").unwrap().id;
    let mut wanted = document
        .root()
        .value_with(&HashMap::from([(id, json!("new"))]));
    wanted["users"][0]["n"] = json!(1);
    let exact_texts = ExactTexts::from_iter(exact_text.map(|text| (id, text.to_owned())));
    rewrite(&document, &wanted, &exact_texts).map(|edited| edited.text().to_owned())
}

#[test]
fn a_value_is_changed_through_anchors_and_merges() {
    for text in [
        "a: [b]\nusers:\n- c: old\n- c: other\nz: {}\n",
        "users:\n- &u {c: old}\n- *u\n- k: v\n  <<: *u\n",
        "x: &x [{c: old}]\nusers: *x\n",
        "users: &x [{c: old}]\ny: *x\n",
        "x: [&c old]\nusers: [{c: *c}]\n",
        "<<: {users: [{c: old}]}\na: b\n",
    ] {
        let edited = with_user_changed(text, None).expect(text);
        let first = &read_independently(&edited)["users"][0];
        assert_eq!(*first, json!({ "c": "new", "n": 1 }), "{edited}");
    }
}

#[test]
fn a_rewrite_that_reads_back_as_something_else_is_refused() {
    let text = "users:\n- n: 1\n  c: old\n";
    assert!(with_user_changed(text, Some("'new'")).is_some());
    for exact_text in ["other", "[new]", "new\n  d: e", "new\n- f", "new\ng: h"] {
        assert_eq!(with_user_changed(text, Some(exact_text)), None);
    }
}

/// Reads a text with another parser than the one that [`rewrite`] checks its own work with.
fn read_independently(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

/// Short strings, many of which mean something in YAML.
const AWKWARD_TEXT: &str =
    "(?s).{0,12}|[-a:#'\"$ {},\\[*&!|>%@`\\\\]{0,6}|(?i)no|null|0x1f|1e3|1:20";
/// A few lines of YAML's syntax, put together at random.
const ODD_DOCUMENT: &str = "(( {0,2})(- )?(a|b|<<|é): ?\
    (&x |\\*x|\\||>\\+|\\[c, |\\]|\\{a: |\\}|'|# é|é){0,2}\r?\n){0,5}";

proptest! {
    #![proptest_config(ekstoken_base::testing::seeded())]

    #[test]
    fn any_text_stays_text(text in AWKWARD_TEXT) {
        let wanted = json!({ "a": text, "b": [text, { "c": text }] });
        for before in ["", "a: x\nb: [y]\n", "{\n  \"a\": \"x\"\n}\n"] {
            prop_assert_eq!(&read_independently(&rewritten(before, &wanted)), &wanted);
        }
    }

    #[test]
    fn a_node_holds_a_value_exactly_if_its_copy_is_equal(one in ODD_DOCUMENT, two in ODD_DOCUMENT) {
        if let (Ok(one), Ok(two)) = (Document::parse(one), Document::parse(two)) {
            for node in one.nodes() {
                for value in one.nodes().chain(two.nodes()).map(Node::value) {
                    prop_assert_eq!(node.holds(&value), node.value() == value);
                }
            }
        }
    }

    #[test]
    fn any_document_is_edited_correctly_or_not_at_all(text in ODD_DOCUMENT) {
        let wanted = json!({ "a": { "b": ["c"] }, "b": "d" });
        if let Ok(document) = Document::parse(text)
            && let Some(edited) = rewrite(&document, &wanted, &ExactTexts::new())
        {
            prop_assert_eq!(read_independently(edited.first_document_text()), wanted);
        }
    }
}
