//! Properties of the state and plan readers, on generated files.

use std::io::{Cursor, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ekstoken_presigned::sample;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::error::ScanError;
use super::limits::{MAX_FINDINGS, MAX_INFLATED};
use super::search::{TokenSearch, WINDOW};
use super::{ScanResult, ScannedFile};
use crate::analysis::{MAX_TEXT, Pipeline};
use crate::finding::Level;
use crate::finding::Level::{Replayed, Stored};

fn stream(input: impl Read) -> ScanResult<ScannedFile> {
    super::stream(input, &Pipeline::default())
}

/// The address and effect of each finding.
fn found(bytes: impl Read) -> ScanResult<Vec<(String, Level)>> {
    let findings = stream(bytes)?.tokens;
    assert!(
        findings
            .iter()
            .all(|finding| finding.expires == sample::EXPIRES.parse().ok()),
        "{findings:?}"
    );
    Ok(findings
        .into_iter()
        .map(|finding| (finding.address, finding.effect))
        .collect())
}

fn state(resources: Value) -> Value {
    json!({ "version": 4, "terraform_version": "1.15.5", "resources": resources })
}

fn data_source(attributes: Value) -> Value {
    let instances = json!([{ "attributes": attributes }]);
    state(json!([{ "mode": "data", "type": "t", "name": "n", "instances": instances }]))
}

/// Any JSON with no token in it, under keys that the readers look for too.
fn noise() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "(k8s-aws-v1\\.)?.{0,12}".prop_map(Value::from)
    ];
    let key = "name|mode|type|address|values|resources|instances|attributes|index_key|\
               change|after|outputs|.{0,4}";
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// A value that holds the token somewhere: in text, in JSON within text, in base64, or as a key.
fn hiding_place() -> impl Strategy<Value = Value> {
    let text = (".{0,9}", "([ \n\"].{0,9})?")
        .prop_map(|(before, after)| format!("{before}{}{after}", sample::token()));
    let leaf = (text, 0..4).prop_map(|(text, form)| match form {
        0 => json!(text),
        1 => json!(json!({ "token": text }).to_string()),
        2 => json!(STANDARD.encode(text)),
        _ => json!({ text: 1 }),
    });
    leaf.prop_recursive(3, 8, 2, |inner| {
        (inner, noise(), any::<bool>()).prop_map(|(inner, noise, list)| {
            if list {
                json!([noise, inner])
            } else {
                json!({ "a": inner, "b": noise })
            }
        })
    })
}

fn reversed(value: Value) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .rev()
            .map(|(key, value)| (key, reversed(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(reversed).collect(),
        other => other,
    }
}

/// The value as one of the ways in which a file of it is saved.
fn saved(value: Value, form: u8) -> Vec<u8> {
    match form {
        0 => value.to_string().into_bytes(),
        1 => reversed(value).to_string().into_bytes(),
        2 => format!("\u{feff}{value:#}\n")
            .replace('\n', "\r\n")
            .into_bytes(),
        3 => format!("\u{feff}{value}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        _ => format!("\u{feff}{value}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect(),
    }
}

/// A length-prefixed protobuf field.
fn field(number: usize, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoded: Vec<u8> = Vec::new();
    for mut varint in [number << 3 | 2, bytes.as_ref().len()] {
        while varint >= 0x80 {
            encoded.push(varint as u8 | 0x80);
            varint >>= 7;
        }
        encoded.push(varint as u8);
    }
    [&encoded, bytes.as_ref()].concat()
}

fn plan(changes: &[u8], prior: &Value, previous: &Value) -> Vec<u8> {
    let (prior, previous) = (saved(prior.clone(), 0), saved(previous.clone(), 0));
    plan_of_bytes(changes, prior, previous)
}

fn plan_of_bytes(changes: &[u8], prior: Vec<u8>, previous: Vec<u8>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let changes = [b"\x08\x03", changes].concat();
    for (name, bytes) in [
        ("tfplan", changes),
        ("tfstate", prior),
        ("tfstate-prev", previous),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn frozen_plan() -> Vec<u8> {
    plan(&[], &data_source(json!(sample::token())), &state(json!([])))
}

proptest! {
    #![proptest_config(ekstoken_base::testing::seeded())]

    #[test]
    fn a_state_gives_the_address_wherever_the_token_hides(
        value in hiding_place(),
        (module, key, start, end) in prop::sample::select(vec![
            (json!(null), json!(null), "", ""),
            (json!("module.a[0].module.b"), json!(12), "module.a[0].module.b.", "[12]"),
            (json!("module.a[\"é\"]"), json!("x\"${y}"), "module.a[\"é\"].", r#"["x\"$${y}"]"#),
        ]),
        form in 0..5_u8,
    ) {
        let instances = json!([
            { "index_key": "clean" },
            { "index_key": key, "attributes": { "value": value } },
        ]);
        let state = state(json!([{
            "module": module, "mode": "managed", "type": "t", "name": "n", "instances": instances,
        }]));
        let expected = [(format!("{start}t.n{end}"), Stored)];
        prop_assert_eq!(found(&saved(state, form)[..]).unwrap(), expected);
    }

    #[test]
    fn a_shown_plan_tells_replayed_from_stored(value in hiding_place(), form in 0..5_u8) {
        let resource = |mode: &str| json!({ "address": mode, "mode": mode, "values": value });
        let resources = [resource("data"), resource("managed")];
        let module = json!({ "child_modules": [{ "resources": resources }] });
        let shown = json!({
            "format_version": "1.2",
            "variables": { "v": { "value": value } },
            "resource_changes": [
                { "address": "new", "change": { "after": value } },
                { "address": "old", "change": { "before": value } },
            ],
            "output_changes": { "o": { "before": value, "after": value } },
            "prior_state": { "values": { "root_module": module } },
            "yet_to_come": value,
        });
        let expected = [
            ("data", Replayed), ("new", Replayed), ("output.o", Replayed), ("var.v", Replayed),
            ("managed", Stored), ("old", Stored), ("yet_to_come", Stored),
        ];
        let expected = expected.map(|(address, effect)| (address.to_owned(), effect));
        prop_assert_eq!(found(&saved(shown, form)[..]).unwrap(), expected);
    }

    #[test]
    fn an_unexpected_layout_neither_hides_a_token_nor_makes_one(
        section in "resources|outputs|values|prior_state|resource_changes|\
                    output_changes|configuration|variables",
        noise in noise(),
        value in hiding_place(),
    ) {
        let with = |value: Value| {
            saved(json!({ "version": 4, "lineage": "l", &section: value }), 0)
        };
        prop_assert_eq!(found(&with(noise)[..]).unwrap(), []);
        prop_assert_eq!(found(&with(value)[..]).unwrap().len(), 1);
    }

    #[test]
    fn a_token_is_found_once_across_the_edge_of_the_window(
        start in prop_oneof![WINDOW - 8_300..WINDOW - 8_100, WINDOW - 600..WINDOW + 9],
        is_base64: bool,
    ) {
        let token = if is_base64 { STANDARD.encode(sample::token()) } else { sample::token() };
        let mut expiries = Vec::new();
        let text = format!("{}{token}{}", " ".repeat(start), " ".repeat(9_000));
        TokenSearch::new()
            .run(&mut text.as_bytes(), |hit| expiries.push(hit.url().unwrap().expires()))
            .unwrap();
        prop_assert_eq!(expiries, [sample::EXPIRES.parse().ok()]);
    }

    #[test]
    fn a_change_replays_only_its_new_value(
        (action, values, effect) in prop::sample::select(vec![
            (0, vec![true], Replayed), (1, vec![true], Replayed), (3, vec![false, true], Replayed),
            (3, vec![true, false], Stored), (6, vec![true, true], Replayed),
            (5, vec![true], Stored), (8, vec![true], Stored),
        ]),
        before in prop::collection::vec(any::<u8>(), 0..200),
        after in prop::collection::vec(any::<u8>(), 0..200),
        is_address_first: bool,
    ) {
        let value = |&holds_token: &bool| {
            let text = if holds_token { sample::token() } else { String::new() };
            field(2, field(1, [&before, text.as_bytes(), &after].concat()))
        };
        let values = values.iter().flat_map(value);
        let change: Vec<u8> = [8, action].into_iter().chain(values).collect();
        let mut parts = [field(13, "t.n[0]"), field(9, change), field(99, &before)];
        parts.rotate_left(usize::from(!is_address_first));
        let plan = plan(&field(3, parts.concat()), &state(json!([])), &state(json!([])));
        prop_assert_eq!(found(&plan[..]).unwrap(), [("t.n[0]".to_owned(), effect)]);
    }

    #[test]
    fn any_bytes_as_a_plans_changes_are_an_error_or_leave_its_state_seen(
        changes in prop::collection::vec(0..40_u8, 0..12),
    ) {
        let plan = plan(&changes, &data_source(json!(sample::token())), &state(json!([])));
        if let Ok(found) = found(&plan[..]) {
            prop_assert_eq!(found, [("data.t.n".to_owned(), Replayed)]);
        }
    }

    #[test]
    fn a_cut_file_is_an_error(value in noise(), is_plan: bool, end: prop::sample::Index) {
        let bytes = if is_plan { frozen_plan() } else { saved(data_source(value), 0) };
        prop_assert!(stream(&bytes[..end.index(bytes.len())]).is_err());
    }

    #[test]
    fn a_damaged_plan_is_never_clean(at: prop::sample::Index, bits in 1..=255_u8) {
        let mut plan = frozen_plan();
        *at.get_mut(&mut plan) ^= bits;
        prop_assert!(stream(&plan[..]).map_or(true, |scanned| !scanned.tokens.is_empty()));
    }
}

#[test]
fn a_token_that_only_the_previous_state_has_is_a_leftover() {
    let plan = plan(&[], &state(json!([])), &data_source(json!(sample::token())));
    assert_eq!(
        found(&plan[..]).unwrap(),
        [("data.t.n".to_owned(), Level::Warning)]
    );
}

#[test]
fn a_plans_backend_is_replayed_and_its_drift_is_not() {
    let value = field(2, field(1, sample::token()));
    let backend = field(13, [field(1, "kubernetes"), value.clone()].concat());
    let drift = field(18, [field(9, &value), field(13, "t.n")].concat());
    let plan = plan(
        &[backend, drift, field(99, value)].concat(),
        &state(json!([])),
        &state(json!([])),
    );
    let expected = [
        ("backend.kubernetes", Replayed),
        ("t.n", Stored),
        ("tfplan", Stored),
    ];
    assert_eq!(
        found(&plan[..]).unwrap(),
        expected.map(|(address, effect)| (address.to_owned(), effect))
    );
}

#[test]
fn a_plans_actions_and_state_store_are_replayed() {
    let value = field(1, sample::token());
    let store = field(29, [field(1, "s"), field(2, &value)].concat());
    let action = field(30, [field(1, "action.t.n"), field(4, &value)].concat());
    let empty = state(json!([]));
    let plan = plan(&[store, action].concat(), &empty, &empty);
    let expected = ["action.t.n", "state_store.s"].map(|address| (address.to_owned(), Replayed));
    assert_eq!(found(&plan[..]).unwrap(), expected);

    let shown = json!({
        "format_version": "1.2", "planned_values": {},
        "action_invocations": [{ "address": "action.t.n", "config_values": sample::token() }],
    });
    assert_eq!(found(&saved(shown, 0)[..]).unwrap(), expected[..1]);
}

#[test]
fn a_token_used_as_a_name_is_not_shown() {
    for key in [sample::token(), STANDARD.encode(sample::token())] {
        let state =
            state(json!([{ "type": "t", "name": "n", "instances": [{ "index_key": key }] }]));
        assert_eq!(
            found(&saved(state, 0)[..]).unwrap(),
            [(r#"t.n["[hidden]"]"#.to_owned(), Stored)]
        );
    }
}

#[test]
fn a_plan_that_would_inflate_past_the_limit_is_refused_by_its_directory() {
    let mut plan = frozen_plan();
    let size_at = memchr::memmem::rfind(&plan, b"PK\x01\x02").unwrap() + 24;
    plan[size_at..size_at + 4].copy_from_slice(&(MAX_INFLATED as u32).to_le_bytes());
    assert!(matches!(stream(&plan[..]), Err(ScanError::InflatesTooFar)));
    // A size that understates does not get round the limit.
    plan[size_at..size_at + 4].copy_from_slice(&9_u32.to_le_bytes());
    assert!(matches!(stream(&plan[..]), Err(ScanError::Damaged)));
}

#[test]
fn an_endless_input_stops_at_its_limit() {
    let endless = |start: &'static str, byte: u8| {
        stream(start.as_bytes().chain(std::io::repeat(byte))).unwrap_err()
    };
    assert!(matches!(
        endless(r#"{"version":4,"lineage":"l","a":"#, b'['),
        ScanError::TooDeep
    ));
    assert!(matches!(
        endless("PK\x03\x04", 0),
        ScanError::PipedPlanTooLarge
    ));
    assert!(matches!(endless("", 0), ScanError::NotPlanOrState));
}

#[test]
fn the_findings_of_one_file_are_bounded() {
    let instance = |index: usize| json!({ "index_key": index, "attributes": "k8s-aws-v1.aHR0c" });
    for (count, truncated) in [(MAX_FINDINGS, false), (MAX_FINDINGS + 1, true)] {
        let state = state(json!([{ "instances": (0..count).map(instance).collect::<Value>() }]));
        let scanned = stream(&saved(state, 0)[..]).unwrap();
        assert_eq!(
            (scanned.tokens.len(), scanned.truncated),
            (MAX_FINDINGS, truncated)
        );
    }
}

#[test]
fn a_token_is_found_wherever_a_long_string_starts_to_be_streamed() {
    for start in [MAX_TEXT - 600, MAX_TEXT - 20, MAX_TEXT - 5, 3 * MAX_TEXT] {
        for filler in [" ", "\n", "é"] {
            let text = filler.repeat(start / filler.len()) + &sample::token();
            let found = found(&saved(data_source(json!(text)), 0)[..]).unwrap();
            assert_eq!(found, [("data.t.n".to_owned(), Stored)]);
        }
    }
}

#[test]
fn a_token_is_found_behind_escapes() {
    let escape = |byte: u8| format!("\\u{byte:04x}");
    let escaped: String = sample::token().bytes().map(escape).collect();
    let state = data_source(json!("TOKEN")).to_string();
    let found = found(state.replace("TOKEN", &escaped).as_bytes()).unwrap();
    assert_eq!(found, [("data.t.n".to_owned(), Stored)]);
}

#[test]
fn a_key_may_be_longer_than_a_read() {
    let attributes = json!({ "k".repeat(1 << 20): 1 });
    assert!(stream(&saved(data_source(attributes), 0)[..]).is_ok());
}

#[test]
fn damage_names_its_line() {
    for (rest, line) in [
        ("\"a\": tru }", 2),
        ("\r\n\"a\": \"\\ud800\"}", 3),
        ("\"a\": 1} 2", 2),
    ] {
        let text = format!("{{\"version\": 4, \"lineage\": \"l\",\n{rest}");
        let error = stream(text.as_bytes()).unwrap_err();
        assert!(
            matches!(error, ScanError::DamagedAtLine(found) if found == line),
            "{rest}"
        );
    }
}

/// Terraform writes a third with over 150 digits.
#[test]
fn a_data_source_may_hold_a_long_number() {
    let prior = data_source(json!({ "third": "NUMBER", "token": sample::token() })).to_string();
    let prior = prior.replace("\"NUMBER\"", &format!("0.{}", "3".repeat(155)));
    let plan = plan_of_bytes(&[], prior.into(), saved(state(json!([])), 0));
    let expected = [("data.t.n".to_owned(), Replayed)];
    assert_eq!(found(&plan[..]).unwrap(), expected);
}

#[test]
fn only_whitespace_may_follow_a_plans_state() {
    let empty = saved(state(json!([])), 0);
    let scan = |end: &[u8]| stream(&plan_of_bytes(&[], [&empty, end].concat(), empty.clone())[..]);
    assert!(scan(b" \r\n\n").is_ok());
    assert!(matches!(scan(b"\n\n{}"), Err(ScanError::Damaged)));
}
