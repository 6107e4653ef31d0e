//! The gate's levels, and the edges of following a plan's providers, on plans made by hand.

use std::io::{Cursor, Write};

use super::{CLEAN_STATE, DATA_ADDRESS, DATA_SOURCE, state_with};
use crate::rig::Rig;
use crate::simulator::role_arn;

impl Rig {
    /// Writes `tfplan`, with no changes and with these files. A folder is a module of that name.
    pub fn write_plan(&self, state: &str, files: &[(&str, &str)]) {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let mut add = |name: &str, contents: &str| {
            let options = zip::write::SimpleFileOptions::default();
            zip.start_file(name, options).unwrap();
            zip.write_all(contents.as_bytes()).unwrap();
        };
        add("tfplan", "\x08\x03");
        add("tfstate", state);
        let mut manifest = Vec::new();
        for (path, contents) in files {
            let (module, name) = path.split_once('/').unwrap_or(("", path));
            add(&format!("tfconfig/m-{module}/{name}"), contents);
            manifest.push(serde_json::json!({ "Key": module, "Dir": module }));
        }
        add(
            "tfconfig/modules.json",
            &serde_json::to_string(&manifest).unwrap(),
        );
        self.write("tfplan", zip.finish().unwrap().into_inner());
    }

    /// The rules of the findings and then of the warnings in `tfplan`.
    fn rules(&self) -> String {
        let run = self.run("scan tfplan --plan-role plan --output json");
        let file = &run.leaks_nothing().json()["files"][0];
        let lists = ["findings", "warnings"].map(|list| file[list].as_array().unwrap().clone());
        let items = lists.concat();
        let rules: Vec<_> = items
            .iter()
            .map(|it| it["rule"].as_str().unwrap())
            .collect();
        rules.join(" ")
    }
}

fn kubectl(exec: &str) -> String {
    format!("provider \"kubectl\" {{\nexec {{\n{exec}\n}}\n}}\n")
}

#[test]
fn fail_on_sets_the_exit_code_and_not_the_verdict() {
    let rig = Rig::signed_in();
    let with_token = state_with(&rig.token("").token(), "prod");
    let used = format!("{DATA_SOURCE}provider \"kubectl\" {{ token = {DATA_ADDRESS}.token }}");
    for (state, source, verdict, codes) in [
        (&*with_token, &*used, "found", [11, 11, 11, 11]),
        (&with_token, DATA_SOURCE, "found", [0, 11, 11, 11]),
        (
            CLEAN_STATE,
            &kubectl("command = \"aws\""),
            "clean",
            [0, 0, 0, 11],
        ),
        (CLEAN_STATE, "", "clean", [0, 0, 0, 0]),
    ] {
        rig.write_plan(state, &[("main.tf", source)]);
        let flags = [
            "--fail-on replayed",
            "",
            "--fail-on stored",
            "--fail-on warning",
        ];
        for (flag, code) in flags.into_iter().zip(codes) {
            let run = rig.run(&format!("scan tfplan --output json {flag}"));
            assert_eq!(run.exits(code).json()["verdict"], verdict);
        }
    }
}

#[test]
fn a_token_is_only_stored_when_the_whole_module_shows_no_use_of_it() {
    let rig = Rig::signed_in();
    let state = state_with(&rig.token("").token(), "prod");
    for (name, contents, expected) in [
        ("a.tf", "# data.aws_eks_cluster_auth.this", "stored-token"),
        (
            "a.tf",
            "locals { a = data.aws_eks_cluster_auth.that }",
            "stored-token",
        ),
        (
            "a.tofu",
            "locals { a = data.aws_eks_cluster_auth[\"this\"] }",
            "frozen-token",
        ),
        (
            "a.tf",
            "locals { a = \"%{for x in [1]}${data.aws_eks_cluster_auth.this.token}%{endfor}\" }",
            "frozen-token",
        ),
        ("a.tf.json", "{}", "stored-token"),
        ("a.tf", "locals {", "frozen-token unfollowed-expression"),
    ] {
        rig.write_plan(&state, &[("main.tf", DATA_SOURCE), (name, contents)]);
        assert_eq!(rig.rules(), expected, "{contents}");
    }
}

#[test]
fn arguments_are_read_as_token_reads_them() {
    let rig = Rig::signed_in();
    let plan = role_arn("plan");
    for (args, expected) in [
        (format!(r#""token", "--role={plan}""#), "frozen-plan-role"),
        (
            format!(r#""eks", "get-token", "--role-a", "{plan}""#),
            "frozen-plan-role",
        ),
        (
            format!(r#""token", "--apply-role", "{plan}""#),
            "frozen-plan-role",
        ),
        (format!(r#""token", "--plan-role", "{plan}""#), ""),
        (r#""token", "-i", a.b.c, "--region=${a.b.c}""#.into(), ""),
        (
            format!(r#""token", a.b.c, "-r", "{plan}""#),
            "frozen-plan-role unfollowed-expression",
        ),
        (
            r#""token", "--no-such-flag""#.into(),
            "unfollowed-expression",
        ),
    ] {
        let source = kubectl(&format!("command = \"/bin/ekstoken\"\nargs = [{args}]"));
        rig.write_plan(CLEAN_STATE, &[("main.tf", &source)]);
        assert_eq!(rig.rules(), expected, "{args}");
    }
}

#[test]
fn a_large_local_is_worked_out_once() {
    let rig = Rig::signed_in();
    let cluster = |n| {
        format!(
            "c{n} = {{ ca = \"{}\", role = {:?} }}\n",
            "A".repeat(1_500),
            role_arn("plan")
        )
    };
    let mut source = format!(
        "locals {{\nall = {{\n{}}}\n}}\n",
        (0..50).map(cluster).collect::<String>()
    );
    for n in 0..50 {
        let args =
            format!(r#"["token", "--ca-data", local.all.c{n}.ca, "-r", local.all["c{n}"].role]"#);
        source += &kubectl(&format!("command = \"ekstoken\"\nargs = {args}"));
    }
    rig.write_plan(CLEAN_STATE, &[("main.tf", &source)]);
    assert_eq!(rig.rules(), ["frozen-plan-role"; 50].join(" "));
}

#[test]
fn a_secret_in_the_source_is_never_shown() {
    let rig = Rig::signed_in();
    let secret = rig.aws.world().secret();
    let fresh_token = "ephemeral \"aws_eks_cluster_auth\" \"a\" {}\nprovider \"helm\" {\n\
                       kubernetes {\ntoken = ephemeral.aws_eks_cluster_auth.a.token\n}\n}\n";
    for (source, expected) in [
        (
            kubectl(&format!(
                "command = \"KEY={secret} aws\"\nargs = [{secret:?}]"
            )),
            "unguarded-command",
        ),
        (
            format!("provider \"kubectl\" {{ client_key = yamldecode({secret:?}).key }}"),
            "frozen-client-key",
        ),
        (
            format!("{fresh_token}provider \"aws\" {{ secret_key = {secret:?} }}"),
            "frozen-keys unguarded-provider",
        ),
    ] {
        rig.write_plan(CLEAN_STATE, &[("main.tf", &source)]);
        assert_eq!(rig.rules(), expected);
    }
}

#[test]
fn the_suggested_block_keeps_the_identity() {
    let rig = Rig::signed_in();
    let state = state_with(&rig.token("").token(), "prod");
    let role = "assume_role {\nrole_arn = a.b.c\nexternal_id = \"x\"\n}\n";
    for (settings, expected) in [
        ("profile = \"ops\"", r#""--profile", "ops"]"#),
        (
            role,
            r#""--role-arn", "ROLE_ARN", "--external-id", "EXTERNAL_ID"]"#,
        ),
        (&role.repeat(2), "# PROFILE must sign as"),
        ("access_key = \"k\"", r#""--profile", "PROFILE"]"#),
    ] {
        let source = format!("{DATA_SOURCE}provider \"aws\" {{\n{settings}\n}}\n");
        rig.write_plan(&state, &[("main.tf", &source)]);
        rig.run("scan tfplan").exits(11).stdout_has(expected);
    }
}
