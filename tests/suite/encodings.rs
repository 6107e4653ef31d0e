//! Files in other encodings, and files with a stray byte.

use serde_json::json;

use crate::rig::Rig;

const NOT_UTF8: &str = "is not valid UTF-8. Save the file as UTF-8.";

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

fn utf16le(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn utf16be(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

fn utf32le(text: &str) -> Vec<u8> {
    text.chars()
        .flat_map(|c| u32::from(c).to_le_bytes())
        .collect()
}

fn with_bom(text: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{text}");
    [utf16le(&text), utf16be(&text), text.into_bytes()]
}

/// A profile with the keys of a user called `dev`.
fn profile(rig: &Rig, name: &str) -> String {
    format!("[profile {name}]\n{}", rig.aws.user("dev").as_settings())
}

fn state(token: &str) -> String {
    let outputs = json!({ "o": { "value": format!("café{token}") } });
    let state = json!({ "version": 4, "lineage": "l", "outputs": outputs });
    format!("{state:#}")
}

#[test]
fn an_aws_file_with_a_bom_is_read() {
    let rig = Rig::new();
    for config in with_bom(&profile(&rig, "équipe")) {
        rig.write(".aws/config", config);
        assert_eq!(rig.token("--profile équipe").principal(), "user/dev");
    }
}

#[test]
fn a_stray_byte_that_nothing_uses_is_harmless() {
    let rig = Rig::new();
    let wanted = profile(&rig, "équipe");
    for unused in [
        &b"# Ana\x92s account\n"[..],
        b"description = caf\xe9\n",
        b"[profile other]\ncredential_process = caf\xe9\n",
        b"[profile caf\xe9]\n[profile caf\xe8]\n",
    ] {
        rig.write(".aws/config", [wanted.as_bytes(), unused].concat());
        assert_eq!(rig.token("--profile équipe").principal(), "user/dev");
    }
}

#[test]
fn a_stray_byte_in_a_value_that_is_used_names_the_line() {
    let rig = Rig::new();
    for (key, rest) in [
        ("aws_secret_access_key", "aws_access_key_id = id"),
        ("credential_process", ""),
        (
            "source_profile",
            "role_arn = arn:aws:iam::111122223333:role/r",
        ),
        ("sso_session", "sso_role_name = r"),
    ] {
        let config = format!("[default]\n{key} = hushé\n{rest}\n");
        rig.write(".aws/config", latin1(&config));
        let run = rig.token("");
        run.fails(3, &format!("config, line 2: the value of {key} {NOT_UTF8}"));
        assert!(!run.has("hush"), "{run}");
    }
}

#[test]
fn a_profile_name_in_latin1_names_the_line_even_if_the_other_file_has_the_profile() {
    let rig = Rig::new();
    let config = format!("\n[profile équipe]\nrole_arn = {}\n", rig.aws.role("r"));
    rig.write(".aws/config", latin1(&config));
    let message = format!("config, line 2: this section's name {NOT_UTF8}");
    rig.token("--profile équipe").fails(3, &message);

    let keys = rig.aws.user("dev").as_settings();
    rig.write(".aws/credentials", format!("[équipe]\n{keys}"));
    rig.token("--profile équipe").fails(3, &message);
    rig.token("--profile other").fails(3, "which is not in");
}

#[test]
fn a_ca_bundle_whose_path_has_a_stray_byte_is_not_found() {
    let mut rig = Rig::signed_in();
    rig.write(".aws/config", latin1("[default]\nca_bundle = café.pem\n"));
    rig.token("").ok();
    let https = rig.aws.url.replace("http:", "https:");
    rig.set("AWS_ENDPOINT_URL", https);
    let role = rig.aws.role("r");
    rig.token(&format!("--role-arn {role}"))
        .fails(3, "names caf\u{fffd}.pem, which does not exist");
}

#[test]
fn a_key_with_a_stray_byte_is_not_passed_over() {
    let rig = Rig::new();
    let keys = rig.aws.user("dev").as_settings();
    let role = rig.aws.role("r");
    for config in [
        latin1(&format!("[default]\nrole_arn\u{a0}= {role}\n{keys}")),
        latin1(&format!("[default]\n\u{a0}\n{keys}")),
    ] {
        rig.write(".aws/config", config);
        rig.token("")
            .fails(3, &format!("config, line 2: this line {NOT_UTF8}"));
    }
    rig.write(".aws/config", utf16le(&format!("[default]\n{keys}")));
    rig.token("").fails(3, "config, line ");
}

#[test]
fn scan_finds_a_token_after_a_bom_or_a_stray_byte() {
    let rig = Rig::signed_in();
    let state = state(&rig.token("").token());
    for contents in with_bom(&state).into_iter().chain([latin1(&state)]) {
        rig.write("state", contents);
        let report = rig.run("scan state --output json").exits(11).json();
        assert_eq!(report["files"][0]["findings"][0]["address"], "output.o");
    }
}

#[test]
fn scan_never_calls_clean_what_it_could_not_decode() {
    let rig = Rig::signed_in();
    rig.write("infra/terraform.tfstate", state(""));
    rig.write("infra/package.json", utf16le("\u{feff}{\"name\":\"a\"}"));
    rig.write("infra/program", b"\x7fELF\0\0\0\0");
    rig.run("scan infra").ok();

    let state = state(&rig.token("").token());
    for contents in [
        utf16le(&state),
        utf16be(&state),
        utf32le(&state),
        utf32le(&format!("\u{feff}{state}")),
    ] {
        rig.write("infra/pulled.tfstate", contents);
        rig.run("scan infra/pulled.tfstate")
            .fails(3, "is not a Terraform or OpenTofu plan or state");
        let report = rig.run("scan infra --output json").exits(3).json();
        assert_eq!(report["verdict"], "failed");
    }
}
