//! The guard, under stand-ins for Terraform. `terraform.rs` has the real ones.

use crate::rig::{Rig, Run};
use crate::simulator::{Fault, Role, role_arn};

/// Runs `token` below a script called `terraform`, with two shells in between.
pub fn under<'a>(rig: &'a Rig, terraform_args: &str, options: &str) -> Run<'a> {
    under_module(rig, terraform_args, &[], options)
}

/// As [`under`], with variables that the module sets and Terraform itself does not have.
#[cfg(target_os = "linux")]
pub fn under_module<'a>(
    rig: &'a Rig,
    terraform_args: &str,
    variables: &[(&str, &str)],
    options: &str,
) -> Run<'a> {
    let mut script = String::new();
    for (name, value) in variables {
        script += &format!("{name}='{value}' ");
    }
    script += &format!("sh -c 'ekstoken token -i prod {options}; exit $?'; exit $?");
    rig.write("terraform", script);
    rig.shell(&format!("sh ./terraform {terraform_args}"))
}

/// Windows has no `sh`, and macOS may hide the variables of its own programs from ekstoken. So
/// Terraform is `tests/platforms/stand_in.rs` here.
#[cfg(not(target_os = "linux"))]
pub fn under_module<'a>(
    rig: &'a Rig,
    terraform_args: &str,
    variables: &[(&str, &str)],
    options: &str,
) -> Run<'a> {
    use std::env::consts::EXE_SUFFIX;

    let ekstoken = crate::rig::ekstoken();
    let terraform = rig.path(&format!("terraform{EXE_SUFFIX}"));
    if !std::fs::exists(&terraform).unwrap() {
        let built = ekstoken.with_file_name(format!("examples/stand-in{EXE_SUFFIX}"));
        std::fs::copy(built, &terraform).expect("run `cargo build --example stand-in`");
    }
    let mut lines: Vec<String> = Vec::new();
    lines.extend(
        rig.env
            .iter()
            .map(|(name, value)| format!("{name}={value}")),
    );
    lines.extend(
        variables
            .iter()
            .map(|(name, value)| format!("{name}={value}")),
    );
    lines.extend([String::new(), ekstoken.display().to_string()]);
    lines.extend(shlex::split(&format!("token -i prod {options}")).unwrap());
    rig.write(&format!("{terraform}.command"), lines.join("\n"));
    rig.start(&mut rig.command(terraform, terraform_args))
        .finish()
}

fn pair(rig: &Rig) -> String {
    format!(
        "--plan-role {} --apply-role {}",
        rig.aws.role("plan"),
        rig.aws.role("apply")
    )
}

#[test]
fn a_plan_role_gets_no_token_in_an_apply() {
    let mut rig = Rig::new();
    rig.become_role("plan");
    for verb in ["plan", "plan -destroy -out apply", "import a b"] {
        assert_eq!(
            under(&rig, verb, "--plan-role plan").principal(),
            "role/plan"
        );
    }
    assert!(rig.aws.actions().is_empty(), "a plan has nothing to judge");
    for (args, verb) in [
        ("apply saved", "apply"),
        ("-chdir=plan destroy", "destroy"),
        ("test", "test"),
        ("refresh", "refresh"),
    ] {
        under(&rig, args, "--plan-role PLAN --phase plan").fails(
            10,
            &format!("role/plan is a plan role and this is an apply, going by `terraform {verb}`"),
        );
    }
    under(
        rig.set("TF_CLI_ARGS", "apply -auto-approve"),
        "",
        "--plan-role plan",
    )
    .fails(10, "`terraform apply`");
    assert_eq!(
        under(rig.become_role("apply"), "apply", "--plan-role plan").principal(),
        "role/apply"
    );
}

#[test]
fn a_module_cannot_undo_the_runners_plan_roles_or_phase() {
    let mut rig = Rig::new();
    rig.become_role("ci-plan")
        .set("EKSTOKEN_PLAN_ROLE", "other, ci-*,")
        .set("EKSTOKEN_PHASE", "Apply")
        .set("EKSTOKEN_APPLY_ROLE", "");
    rig.token("--plan-role unrelated --apply-role ci-plan --phase plan")
        .fails(10, "EKSTOKEN_PHASE=apply");
    rig.set("EKSTOKEN_PHASE", "aply")
        .token("")
        .fails(2, "invalid EKSTOKEN_PHASE");
    rig.set("EKSTOKEN_PHASE", "")
        .set("EKSTOKEN_PLAN_ROLE", "arn:aws:iam::1:role")
        .token("")
        .fails(2, "invalid EKSTOKEN_PLAN_ROLE");
}

#[test]
fn a_module_that_blanks_a_variable_removes_nothing() {
    let mut rig = Rig::new();
    rig.become_role("plan");
    for (name, value, verb) in [
        ("EKSTOKEN_PLAN_ROLE", "plan".to_owned(), "apply"),
        ("EKSTOKEN_APPLY_ROLE", "apply".to_owned(), "apply"),
        ("EKSTOKEN_EXPECT_ROLE", "apply".to_owned(), "plan"),
        ("TFC_AWS_PLAN_ROLE_ARN_east", role_arn("plan"), "apply"),
    ] {
        under_module(rig.set(name, value), verb, &[(name, " ")], "").fails(10, "role/plan is");
        rig.unset(name);
    }
    rig.set("EKSTOKEN_PHASE", "apply");
    under_module(
        &rig,
        "plan",
        &[("EKSTOKEN_PHASE", "plan")],
        "--plan-role plan",
    )
    .fails(10, "EKSTOKEN_PHASE=apply");
}

#[test]
fn a_hop_to_the_role_that_signs_is_dropped() {
    let mut rig = Rig::signed_in();
    let options = format!("{} --via {}", pair(&rig), role_arn("apply"));
    assert_eq!(under(&rig, "apply", &options).principal(), "role/apply");
    assert_eq!(rig.aws.count("AssumeRole"), 1);

    let jwt = rig.aws.world().jwt();
    let run = under(
        rig.set("JWT", jwt),
        "apply",
        &format!("{options} --oidc env:JWT"),
    );
    assert_eq!(run.principal(), "role/apply");
    assert_eq!(rig.aws.count("AssumeRole"), 1);
}

#[test]
fn under_a_provider_with_no_signal_a_plan_role_is_refused() {
    let mut rig = Rig::new();
    rig.become_role("plan").set("TF_PLUGIN_MAGIC_COOKIE", "x");
    rig.token("--plan-role plan").fails(10, "EKSTOKEN_PHASE");
    assert_eq!(
        rig.set("EKSTOKEN_PHASE", "plan")
            .token("--plan-role plan")
            .principal(),
        "role/plan"
    );
}

#[test]
fn only_the_expected_or_apply_role_gets_a_token() {
    let mut rig = Rig::signed_in();
    rig.token("--expect-role a --expect-role b")
        .fails(10, "user/dev is not the expected role (a or b)");
    rig.token("--apply-role a --phase apply")
        .fails(10, "is not the apply role");
    assert_eq!(rig.token("--apply-role a").principal(), "user/dev");
    assert_eq!(
        rig.become_role("b")
            .set("EKSTOKEN_EXPECT_ROLE", "a,b")
            .token("")
            .principal(),
        "role/b"
    );
}

#[test]
fn the_guard_judges_the_signer_and_not_the_caller() {
    let mut rig = Rig::new();
    let (plan, apply) = (rig.aws.role("plan"), rig.aws.role("apply"));
    rig.become_role("apply")
        .token(&format!("-r {plan} --plan-role plan --phase apply"))
        .fails(10, "is a plan role");
    assert!(rig.aws.actions().is_empty());
    assert_eq!(
        rig.become_role("plan")
            .token(&format!("-r {apply} --plan-role plan --phase apply"))
            .principal(),
        "role/apply"
    );

    rig.write(
        ".aws/config",
        format!(
            "[profile p]\nrole_arn = {plan}\nsource_profile = p\n{}",
            rig.aws.user("dev").as_settings()
        ),
    );
    rig.token("--profile p --plan-role plan --phase apply")
        .fails(10, "is a plan role");
}

#[test]
fn with_no_identity_there_is_no_token() {
    let rig = Rig::signed_in();
    rig.aws
        .fail_next(5, Fault::Error(503, "ServiceUnavailable"));
    rig.token("--plan-role plan --phase apply")
        .fails(7, "GetCallerIdentity");
    rig.aws.fail_next(1, Fault::Garbage);
    rig.token("--plan-role plan --phase apply")
        .fails(6, "no usable answer");
}

#[test]
fn the_phase_chooses_between_two_full_arns() {
    let mut rig = Rig::new();
    let pair = pair(&rig);
    for (caller, in_plan, in_apply) in [
        ("runner", "plan", "apply"),
        ("plan", "plan", "apply"),
        ("apply", "apply", "apply"),
    ] {
        rig.become_role(caller);
        assert_eq!(
            rig.token(&pair).principal(),
            format!("role/{in_plan}"),
            "{caller}"
        );
        assert_eq!(
            under(&rig, "plan", &pair).principal(),
            format!("role/{in_plan}"),
            "{caller}"
        );
        assert_eq!(
            under(&rig, "destroy", &pair).principal(),
            format!("role/{in_apply}"),
            "{caller}"
        );
    }
    assert_eq!(
        rig.aws.count("AssumeRole"),
        3,
        "a caller that is the role does not assume it"
    );

    rig.aws.role_with(
        "apply",
        Role {
            trusts: Some(vec![]),
            ..Role::default()
        },
    );
    under(rig.become_role("plan"), "apply", &pair)
        .fails(10, &format!("may not assume {}", role_arn("apply")));
    under(rig.become_role("runner"), "apply", &pair).fails(6, "AccessDenied");
}

#[test]
fn an_unknown_verb_is_no_plan_until_the_job_says_so() {
    let mut rig = Rig::new();
    rig.become_role("plan");
    for verb in ["rpcapi", "stacks plan", "future"] {
        under(&rig, verb, "--plan-role plan --phase plan").fails(10, "is not known to be a plan");
    }
    rig.set("EKSTOKEN_PHASE", "plan");
    assert_eq!(
        under(&rig, "rpcapi", "--plan-role plan").principal(),
        "role/plan"
    );
}

#[test]
fn a_refusal_names_the_credentials_and_who_set_them() {
    let mut rig = Rig::new();
    let planner = rig.aws.session("plan");
    under(rig.export(&planner), "apply", "--plan-role plan").fails(
        10,
        "its credentials come from AWS_ACCESS_KEY_ID. Run the job as",
    );

    let frozen = [
        ("AWS_ACCESS_KEY_ID", planner.id.as_str()),
        ("AWS_SECRET_ACCESS_KEY", &planner.secret),
        ("AWS_SESSION_TOKEN", planner.token.as_ref().unwrap()),
    ];
    under_module(
        rig.become_role("apply"),
        "apply",
        &frozen,
        "--plan-role plan",
    )
    .fails(
        10,
        "it is the module that sets AWS_ACCESS_KEY_ID, not the job",
    );
}

#[test]
fn the_flags_pair_beats_the_runners_and_the_default_role() {
    let mut rig = Rig::new();
    let pair = pair(&rig);
    let [other_plan, other_apply, default] =
        ["other-plan", "other-apply", "default"].map(|name| rig.aws.role(name));
    rig.become_role("runner")
        .set("EKSTOKEN_PLAN_ROLE", other_plan)
        .set("EKSTOKEN_APPLY_ROLE", other_apply)
        .set("DEFAULT_ROLE", default);
    assert_eq!(under(&rig, "plan", &pair).principal(), "role/plan");
    assert_eq!(under(&rig, "apply", &pair).principal(), "role/apply");
    assert_eq!(under(&rig, "apply", "").principal(), "role/other-apply");

    rig.set("EKSTOKEN_PLAN_ROLE", role_arn("apply"));
    under(&rig, "apply", &pair).fails(10, "role/apply is a plan role");
}

#[test]
fn role_choice_never_switches_off_in_silence() {
    let rig = Rig::signed_in();
    let pair = pair(&rig);
    let two_plan_roles = format!("{pair} --plan-role {}", role_arn("second"));
    let run = rig.token(&two_plan_roles);
    run.stderr_has("the phase chooses no role, because several plan roles are given");
    assert_eq!(run.principal(), "user/dev");

    for (options, reason) in [
        (two_plan_roles, "several plan roles are given as full ARNs"),
        (
            "--plan-role plan".to_owned(),
            "no plan role is given as a full ARN",
        ),
        (
            format!("{pair} -r {}", role_arn("plan")),
            "--role-arn names the role for every phase",
        ),
    ] {
        rig.run(&format!("whoami {options}"))
            .ok()
            .stdout_has(reason);
    }
}

#[test]
fn whoami_assumes_no_role_that_token_would_refuse() {
    let mut rig = Rig::signed_in();
    let pair = pair(&rig);
    let jwt = rig.aws.world().jwt();
    rig.set("TF_PLUGIN_MAGIC_COOKIE", "x").set("JWT", jwt);
    for options in [
        format!("--plan-role plan -r {}", role_arn("plan")),
        format!("{pair} --oidc env:JWT"),
        format!("{pair} --phase apply --expect-role other"),
        pair,
    ] {
        rig.run(&format!("whoami {options}")).exits(10);
    }
    assert_eq!(rig.aws.actions(), ["GetCallerIdentity"]);
}
