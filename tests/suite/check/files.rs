//! Which files are read, and what becomes of those that cannot be.

use super::{FROZEN, lines, lines_of, with_files};
use crate::rig::native;

const FOUND: [&str; 2] = [
    "main.tf:1 kubernetes [data_token] unguarded",
    "main.tf:2 frozen-token",
];

#[test]
fn a_bom_and_crlf_change_nothing_and_copies_of_modules_are_skipped() {
    let rig = with_files(&[
        (
            "main.tf",
            &format!("\u{feff}{}", FROZEN.replace('\n', "\r\n")),
        ),
        (".terraform/modules/a/main.tf", FROZEN),
        ("a/.terragrunt-cache/b/main.tf", FROZEN),
        (
            "for.tf",
            "locals {\r\n  a = [for\r\n  b in var.c : b]\r\n}\r\n",
        ),
        (".git/main.tf", FROZEN),
        (".#main.tf", "{"),
    ]);
    assert_eq!(lines(&rig), FOUND);
    let twice = rig.run("terraform check infra ./infra/ infra/main.tf --output json");
    assert_eq!(lines_of(&twice.json()), FOUND);
}

#[test]
fn a_named_file_is_read_with_its_modules_locals_and_reported_alone() {
    let rig = with_files(&[
        (
            "main.tf",
            "provider \"kubernetes\" {\n  token = local.token\n}\n",
        ),
        (
            "locals.tf",
            "locals { token = data.aws_eks_cluster_auth.this.token }",
        ),
        ("other.tf", "provider \"helm\" {}"),
        ("other.tf.json", "{}"),
    ]);
    let run = rig.run_in("infra", "terraform check main.tf --output json");
    assert_eq!(lines_of(&run.exits(11).json()), FOUND);
}

#[test]
fn an_override_file_replaces_settings() {
    let replacement = "provider \"kubernetes\" {\n token = null\n exec { command = \"aws\" }\n}\n";
    assert_eq!(
        lines(&with_files(&[
            ("main.tf", FROZEN),
            ("a_override.tf", replacement)
        ])),
        [
            "main.tf:1 kubernetes [aws_cli] unguarded",
            "a_override.tf:3 unguarded-command"
        ]
    );
}

#[test]
fn a_module_is_read_as_terraform_and_as_opentofu_would() {
    let rig = with_files(&[
        (
            "main.tf",
            "provider \"kubernetes\" {\n  exec = { command = local.command, args = [\"token\"] }\n}\n",
        ),
        ("locals.tf", "locals { command = \"ekstoken\" }"),
        ("locals.tofu", "locals { command = \"aws\" }"),
    ]);
    assert_eq!(
        lines(&rig),
        [
            "main.tf:1 kubernetes [ekstoken,aws_cli] unguarded",
            "main.tf:2 unguarded-command",
        ]
    );
}

#[test]
fn generated_providers_have_the_lines_of_their_terragrunt_file() {
    let source = r#"generate "provider" {
  path     = "provider.tf"
  contents = <<-EOF
    provider "kubernetes" {
      host  = ${jsonencode(local.host)}
      token = "$${data.aws_eks_cluster_auth.this.token}"
    }
    %{ if local.has_helm }
    provider "helm" {
      kubernetes = { exec = { command = "aws", args = ["é-${get_env("A", "b")}"] } }
    }
    %{ endif }
  EOF
}
generate "elsewhere" {
  path     = "other.tf"
  contents = file("other.tpl")
}
generate "notes" {
  path     = "notes.txt"
  contents = file("notes.tpl")
}
generate "partial" {
  path     = "partial.tf"
  contents = <<EOF
${local.providers}
EOF
}
"#;
    for newline in ["\n", "\r\n"] {
        assert_eq!(
            lines(&with_files(&[("root.hcl", &source.replace('\n', newline))])),
            [
                "root.hcl:4 kubernetes [data_token] unguarded",
                "root.hcl:9 helm [aws_cli] unguarded",
                "root.hcl:6 frozen-token",
                "root.hcl:10 unguarded-command",
                "root.hcl:15 unfollowed-expression",
                "root.hcl:23 unfollowed-expression",
            ]
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_is_never_passed() {
    let nested = |open: &str| format!("a = {}", open.repeat(100_000));
    for (name, contents, words) in [
        (
            "a.tf.json",
            b"{\n\"a\" 1}".to_vec(),
            "line 2: it is not valid HCL (expected JSON",
        ),
        (
            "a.tf",
            b"\na = \"s3cret\" b\n".to_vec(),
            "line 2: it is not valid HCL",
        ),
        (
            "a.tf",
            b"\n\n# s3cret \xe9\n".to_vec(),
            "line 3: it is not valid UTF-8",
        ),
        ("a.tf", vec![b' '; (2 << 20) + 1], "more than 2 MiB"),
        ("a.tf", nested("[").into(), "at most 100 nested levels"),
        ("a.tf", nested("\"${").into(), "at most 100 nested levels"),
        ("a.tf", nested("!").into(), "at most 100 nested levels"),
        ("a.tf", nested("a?b:").into(), "at most 100 nested levels"),
        (
            "a.tf.json",
            "[".repeat(100_000).into(),
            "at most 100 nested levels",
        ),
        (
            "a.tf",
            "a {\n".repeat(100_000).into(),
            "at most 100 nested levels",
        ),
        ("a.tf", nested("1+").into(), "expected an expression"),
    ] {
        let rig = with_files(&[("main.tf", "# For kubernetes.")]);
        rig.write(&format!("infra/{name}"), contents);
        rig.run("terraform check infra")
            .exits(3)
            .stderr_has(words)
            .lacks("s3cret");
        rig.write(
            "infra/main.tf",
            "# For no cluster, so the folder is not parsed.",
        );
        rig.run("terraform check infra").ok();
    }
}

#[test]
fn the_other_files_are_still_checked() {
    let rig = with_files(&[("a.tf", "{"), ("main.tf", "# For helm.")]);
    rig.run("terraform check infra")
        .exits(3)
        .stdout_has("1 file not read");
    rig.write("infra/main.tf", FROZEN);
    let run = rig.run("terraform check infra --output json");
    run.exits(11).stderr_has("1 file could not be read");
    assert_eq!(run.json()["verdict"], "failed");
    assert_eq!(lines(&rig), [FOUND[0], FOUND[1], "a.tf:1 unread"]);
}

#[test]
fn exclusions_and_waivers_are_counted() {
    let waived = format!("# ekstoken:ignore frozen-token\n{FROZEN}");
    let rig = with_files(&[
        ("main.tf", &waived),
        ("a/examples/b/main.tf", FROZEN),
        ("a/old.tf", FROZEN),
    ]);
    for globs in [
        "examples --exclude '*/old.tf'",
        "'**/examples/**' --exclude 'a/o*'",
    ] {
        rig.run(&format!("terraform check infra --exclude {globs}"))
            .ok()
            .stdout_has("0 findings, 0 warnings, 1 waived, 2 paths excluded.");
    }
    rig.run("terraform check infra --exclude example --exclude old.tf")
        .exits(11);
    rig.write("states/good.tfstate", r#"{"version":4,"lineage":"l"}"#);
    rig.write("states/cut.tfstate", "");
    rig.run("scan states --exclude 'cut.*'")
        .ok()
        .stdout_has("1 path excluded");
}

#[test]
fn a_unit_is_checked_with_what_it_includes() {
    let root = format!("generate \"k\" {{\npath = \"k.tf\"\ncontents = <<EOF\n{FROZEN}EOF\n}}\n");
    let unit =
        "include {\npath = \"${dirname(find_in_parent_folders(\"root.hcl\"))}/root.hcl\"\n}\n";
    let rig = with_files(&[("root.hcl", &root), ("unit/terragrunt.hcl", unit)]);
    rig.run_in("infra/unit", "terraform check")
        .exits(11)
        .stdout_has(&native("../root.hcl:5"));
}

#[test]
fn no_source_is_not_clean() {
    let rig = with_files(&[("notes/a.txt", ""), ("unit/terragrunt.hcl", "inputs = {}")]);
    #[cfg(unix)]
    rig.shell("mkdir pipe && mkfifo pipe/a.tf").ok();
    for (path, words) in [
        ("infra/notes", "holds no Terraform source"),
        ("infra/unit", "holds no Terraform source"),
        ("infra/notes/a.txt", "not a .tf, .tofu or Terragrunt file"),
        ("missing", "cannot read missing"),
        #[cfg(unix)]
        ("pipe", "not a regular file"),
    ] {
        rig.run(&format!("terraform check {path}")).fails(3, words);
    }
}
