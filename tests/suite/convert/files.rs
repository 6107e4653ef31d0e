//! Reading and writing the user's files.

#[cfg(unix)]
use std::os::unix::fs::symlink;

use super::{AWS, DATA, EXEC, TOKEN};
use crate::rig::Rig;

fn switched_exec() -> String {
    EXEC.replace("\"aws\"", "\"ekstoken\"")
}

fn write_token_module(rig: &Rig) {
    rig.write("root/aws.tf", format!("{AWS}{DATA}"));
    rig.write("root/providers.tf", TOKEN);
}

#[test]
#[cfg(unix)]
fn a_file_keeps_its_mode_its_links_and_its_own_layout() {
    let rig = Rig::new();
    let untidy = |text: &str| text.replace("args    =", "args=").replace("  ", "\t");
    rig.write("shared/providers.tf", untidy(EXEC));
    rig.set_mode("shared/providers.tf", 0o640);
    rig.write("root/main.tf", "");
    symlink("../shared/providers.tf", rig.path("root/providers.tf")).unwrap();
    rig.run("terraform convert root shared")
        .ok()
        .stdout_has("1 provider: 1 converted.");
    assert_eq!(rig.read("shared/providers.tf"), untidy(&switched_exec()));
    assert_eq!(rig.mode("shared/providers.tf"), 0o640);
    assert!(std::fs::read_link(rig.path("root/providers.tf")).is_ok());
    assert_eq!(rig.files("shared").len(), 1);
}

#[test]
#[cfg(unix)]
fn a_file_that_modules_share_gets_no_one_modules_identity() {
    let rig = Rig::new();
    write_token_module(&rig);
    rig.write("other/aws.tf", AWS.replace("region", "profile") + DATA);
    symlink("../root/providers.tf", rig.path("other/providers.tf")).unwrap();
    for paths in ["other", "root other"] {
        rig.run(&format!("terraform convert {paths}"))
            .ok()
            .stdout_has("several modules load its file");
        assert_eq!(rig.read("root/providers.tf"), TOKEN);
        assert!(rig.read("root/aws.tf").contains(DATA));
    }
}

#[test]
fn terraform_and_opentofu_must_agree_on_the_signer() {
    let rig = Rig::new();
    write_token_module(&rig);
    rig.write("root/aws.tofu", AWS.replace("region", "profile") + DATA);
    rig.run("terraform convert root")
        .ok()
        .stdout_has("1 left alone");
    assert_eq!(rig.read("root/providers.tf"), TOKEN);
}

#[test]
fn an_unreadable_file_stays_whole_and_its_module_loses_nothing() {
    for (name, text, words) in [
        ("root/broken.tf", "a = 1\nb = = \"hush\"\n", "line 2"),
        ("root/more.tf.json", "{", "JSON"),
    ] {
        let rig = Rig::new();
        write_token_module(&rig);
        rig.write(name, text);
        rig.write("other/main.tf", EXEC);
        rig.run("terraform convert")
            .exits(3)
            .stdout_has(words)
            .stdout_has("1 converted, 1 left alone")
            .lacks("hush");
        assert_eq!(rig.read(name), text);
        assert_eq!(rig.read("root/providers.tf"), TOKEN);
        assert!(rig.read("root/aws.tf").contains(DATA));
        assert_eq!(rig.read("other/main.tf"), switched_exec());
    }
}

#[test]
fn the_data_source_stays_if_its_provider_cannot_be_written() {
    let rig = Rig::new();
    write_token_module(&rig);
    rig.make_read_only("root/providers.tf");
    rig.run("terraform convert root")
        .fails(3, "it is read-only");
    assert!(rig.read("root/aws.tf").contains(DATA));
}

#[test]
fn runs_at_once_leave_the_old_text_or_the_new() {
    let rig = Rig::new();
    let padding = "# A line.\n".repeat(20_000);
    for _ in 0..5 {
        rig.write("root/main.tf", format!("{EXEC}{padding}"));
        let start =
            |_| rig.start(&mut rig.command(crate::rig::ekstoken(), "terraform convert root"));
        let runs: Vec<_> = (0..4).map(start).collect();
        runs.into_iter().for_each(|run| drop(run.finish()));
        assert!(rig.read("root/main.tf") == switched_exec() + &padding);
        assert_eq!(rig.files("root").len(), 1);
    }
}

#[test]
fn the_options_reach_the_providers_that_they_are_for() {
    let rig = Rig::new();
    let helm = "provider \"helm\" {\n  kubernetes = {\n    token = data.aws_eks_cluster_auth.this.token\n  }\n}\n";
    let aws = "provider \"aws\" {\n  assume_role {\n    role_arn = var.role\n    external_id = \"-x\"\n  }\n}\n";
    rig.write("root/main.tf", format!("{aws}{DATA}{helm}{EXEC}"));
    let convert =
        "terraform convert root -n apps --verify=false --command '${path.root}/bin/ekstoken'";
    rig.run(convert).ok().stdout_has("2 converted");
    rig.run(convert).ok().stdout_has("2 already on ekstoken");
    let text = rig.read("root/main.tf");
    for (words, count) in [
        (r#" = "${path.root}/bin/ekstoken""#, 2),
        (r#"["--verify=false", "--namespace", "apps"]"#, 1),
        (r#"formatlist("--external-id=%s", compact(["-x"]))"#, 1),
        ("var.role", 2),
    ] {
        assert_eq!(text.matches(words).count(), count, "{words} in {text}");
    }
    rig.run("terraform check root --exclude none --output json")
        .ok()
        .lacks("unfollowed");
}

#[test]
fn only_the_named_files_change() {
    let rig = Rig::new();
    write_token_module(&rig);
    rig.run("terraform convert root/providers.tf")
        .ok()
        .stdout_has("its file was not named");
    assert!(rig.read("root/providers.tf").contains("eu-west-1"));
    assert!(rig.read("root/aws.tf").contains(DATA));
}

#[test]
fn a_dry_run_changes_nothing_and_shows_no_secret() {
    let rig = Rig::new();
    let source = r#"provider "kubernetes" {
  password = "hush"
  exec {
    # token = "hush"
    command = "aws" // hush
    env     = { AWS_SECRET_ACCESS_KEY = "hush" }
    args    = ["eks", "get-token", "--cluster-name", "prod"]
  }
  client_key = <<EOT
hush=
EOT
}
provider "helm" {
  kubernetes = { "token" : "hush", exec = { command = "aws", args = ["eks", "get-token"] } }
}
"#;
    rig.write("main.tf", source);
    rig.run("terraform convert --dry-run --plan-role plan")
        .ok()
        .stdout_has("+    command = \"ekstoken\"")
        .stdout_has("\"--plan-role\", \"plan\"]")
        .lacks("hush");
    assert_eq!(rig.read("main.tf"), source);
}
