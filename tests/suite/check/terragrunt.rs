//! Terragrunt's units and Terramate's blocks. `convert/terragrunt.rs` runs the real Terragrunt.

use super::{lines, with_files};

const AWS: &str = "provider \"aws\" {\nregion = \"eu-west-1\"\n}\n";
const TOKEN: &str = "data \"aws_eks_cluster_auth\" \"t\" {\nname = \"prod\"\n}\n\
    provider \"kubernetes\" {\ntoken = data.aws_eks_cluster_auth.t.token\n}\n";
const INCLUDE: &str = "include \"root\" {\npath = find_in_parent_folders(\"root.hcl\")\n}\n";

fn generate(path: &str, contents: &str) -> String {
    format!("generate {path:?} {{\npath = {path:?}\ncontents = <<EOF\n{contents}EOF\n}}\n")
}

fn source(path: &str) -> String {
    format!("terraform {{\nsource = \"{path}\"\n}}\n")
}

#[test]
fn a_unit_is_judged_with_its_local_source() {
    for unit in [
        source("../../modules//app"),
        source("${get_terragrunt_dir()}/../../modules/app"),
        format!(
            "{INCLUDE}{}",
            source("${path_relative_from_include()}/modules//app")
        ),
        format!("{INCLUDE}{}", source("${include.root.locals.modules}//app")),
    ] {
        let rig = with_files(&[
            ("modules/app/main.tf", TOKEN),
            (
                "root.hcl",
                "locals { modules = \"${get_parent_terragrunt_dir()}/modules\" }",
            ),
            ("live/prod/terragrunt.hcl", &unit),
        ]);
        rig.run_in("infra/live/prod", "terraform check")
            .exits(11)
            .stderr_has("main.tf:5")
            .lacks("unfollowed");
    }
}

#[test]
fn a_generated_file_replaces_the_modules_own_unless_it_is_skipped() {
    for (if_exists, code) in [("overwrite", 0), ("skip", 11)] {
        let generated = generate("main.tf", AWS)
            .replace("contents", &format!("if_exists = {if_exists:?}\ncontents"));
        let unit = source("../app") + &generated;
        let rig = with_files(&[("app/main.tf", TOKEN), ("prod/terragrunt.hcl", &unit)]);
        rig.run("terraform check infra/prod").exits(code);
    }
}

#[test]
fn a_template_is_read_and_a_remote_source_is_said_to_be_unread() {
    let root = "generate \"k\" {\npath = \"k.tf\"\n\
        contents = templatefile(\"${get_parent_terragrunt_dir()}/k.tf.tpl\", { name = \"prod\" })\n}\n";
    let rig = with_files(&[
        ("root.hcl", root),
        ("k.tf.tpl", &TOKEN.replace("prod", "${name}")),
        (
            "prod/terragrunt.hcl",
            &(INCLUDE.to_owned() + &source("git::https://example.invalid/m.git//app")),
        ),
    ]);
    let expected = [
        "k.tf.tpl:4 kubernetes [data_token] unguarded",
        "k.tf.tpl:5 frozen-token",
        "prod/terragrunt.hcl:5 unfollowed-expression",
    ];
    assert_eq!(lines(&rig), expected);
    rig.run("terraform convert infra")
        .ok()
        .says("it is in a template")
        .says("because it is remote");
}

#[test]
fn an_include_that_is_not_followed_blocks_only_its_own_unit() {
    let include = |path: &str| format!("include \"k\" {{\npath = \"{path}\"\n}}\n");
    let providers = generate("k.tf", &format!("{AWS}{TOKEN}"));
    let rig = with_files(&[
        ("_env/k.hcl", &providers),
        (
            "live/app/terragrunt.hcl",
            &include("${path_relative_to_include()}/../../_env/k.hcl"),
        ),
        (
            "live/odd/terragrunt.hcl",
            &(include("${get_env(\"A\")}") + &providers),
        ),
        ("live/vpc/terragrunt.hcl", &include("${get_env(\"A\")}")),
    ]);
    assert!(lines(&rig).contains(&"live/vpc/terragrunt.hcl:1 unfollowed-expression".into()));
    rig.run("terraform convert infra")
        .ok()
        .says("1 converted, 1 left alone")
        .says("was not found");
    assert!(rig.read("infra/_env/k.hcl").contains("ekstoken"));
}

#[test]
fn a_module_that_an_unread_source_may_name_keeps_its_token() {
    let rig = with_files(&[
        ("app/main.tf", &format!("{AWS}{TOKEN}")),
        ("other/main.tf", &format!("{AWS}{TOKEN}")),
        (
            "prod/terragrunt.hcl",
            &source("${get_env(\"MODULES\")}//app"),
        ),
    ]);
    rig.run("terraform convert infra")
        .ok()
        .says("1 converted, 1 left alone");
    assert!(rig.read("infra/other/main.tf").contains("ekstoken"));
}

#[test]
fn a_token_in_a_terramate_block_comes_with_the_block_to_paste() {
    let block = format!("generate_hcl \"k.tf\" {{\ncontent {{\n{AWS}{TOKEN}}}\n}}\n");
    with_files(&[("k.tm.hcl", &block)])
        .run("terraform convert infra")
        .ok()
        .says("terramate generate")
        .stdout_has(r#"["eks", "get-token", "--cluster-name", "prod", "--region", "eu-west-1"]"#);
}
