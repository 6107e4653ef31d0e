//! Expressions, evaluated against a small plan.

use serde_json::json;

use super::Evaluator;
use crate::scan::facts::PlanFacts;
use crate::scan::value::{Data, Value};

const ROOT: &str = r#"
variable "role" {}
variable "on" {}
variable "unset" { default = ["d"] }
variable "fresh" { ephemeral = true }
data "t" "late" {}
data "aws_eks_cluster_auth" "none" { count = var.on ? 0 : 1 }
ephemeral "aws_eks_cluster_auth" "a" { provider = aws.east }
module "child" { input = var.role }
locals {
  arn  = "role/${var.role}"
  loop = local.loop
  wide = [local.wide, local.wide]
}
"#;
const CHILD: &str = r#"
variable "input" {}
variable "other" { default = "o" }
output "both" { value = [var.input, var.other] }
"#;

fn describe(value: &Value) -> String {
    let data = match &value.data {
        Data::Null => "null".to_owned(),
        Data::Text(text) => text.clone(),
        Data::Unknown(gap) => format!("{gap:?}"),
        Data::List(_) | Data::Map(_) => {
            let parts: Vec<_> = value.entries().iter().map(|it| describe(&it.1)).collect();
            return format!("[{}]", parts.join(", "));
        }
    };
    match &value.origin {
        Some(origin) => format!("{data} from {origin}"),
        None => data,
    }
}

fn evaluate_in(mut facts: PlanFacts, expression: &str) -> String {
    let main = format!("{ROOT}\nlocals {{\nit = {expression}\n}}\n");
    facts.add_source("m-/main.tf", main.into_bytes());
    facts.add_source("m-child/main.tf", CHILD.into());
    facts.variables.insert("role".into(), Value::text("plan"));
    facts.variables.insert("on".into(), Value::text("true"));
    let attributes = Value::from(&json!({ "arn": "a", "json": "{\"k\":[1]}" }));
    for (name, index) in [("one", ""), ("counted", "[0]"), ("keyed", "[\"k\"]")] {
        let instances = vec![(index.to_owned(), attributes.clone())];
        let address = format!("data.t.{name}");
        facts.data_sources.insert(address, instances);
    }
    let mut evaluator = Evaluator::new(&facts);
    let scope = evaluator.scope("").unwrap();
    describe(&evaluator.value(&scope, scope.module.locals["it"].value))
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let actual = evaluate_in(PlanFacts::default(), expression);
        assert_eq!(actual, *expected, "{expression}");
    }
}

#[test]
fn a_frozen_value_keeps_its_origin() {
    check(&[
        ("local.arn", "role/plan from var.role"),
        ("var.unset[0]", "d from var.unset"),
        ("module.child.both", "[plan from var.role, o]"),
        (r#"concat(["a"], [var.role])"#, "[a, plan from var.role]"),
        (r#"var.on ? "a" : "b""#, "a from var.on"),
        (r#""%{if !var.on}a%{else}b%{endif}""#, "b from var.on"),
        (r#"{ plan = "p" }[var.role]"#, "p from var.role"),
        (r#"format("%s-%d", var.role, 2)"#, "plan-2 from var.role"),
        (r#"[for x in ["a", ""] : upper(x) if x != ""]"#, "[A]"),
        (r#"merge({ a = 1 }, { a = 2, b = 3 })"#, "[2, 3]"),
        (r#"compact(flatten([["a", [""]], null]))"#, "[a]"),
        (r#"lookup({}, "k", coalesce("", "d"))"#, "d"),
        ("one(data.t.counted[*].arn)", "a from data.t.counted[0]"),
        ("data.t.counted.*.arn[0]", "a from data.t.counted[0]"),
        (r#"data.t.keyed["k"].arn"#, r#"a from data.t.keyed["k"]"#),
        ("jsondecode(data.t.one.json).k.0", "1 from data.t.one"),
        ("try(data.t.counted[1].arn, null)", "null"),
    ]);
}

#[test]
fn operators_bind_as_in_terraform() {
    check(&[
        (r#"1 == 1 && "a" != "b" ? "y" : "n""#, "y"),
        ("true || false && false", "true"),
        ("false && false || true", "true"),
        ("!true || true", "true"),
        (r#"length([1]) > 0 && !false ? "y" : "n""#, "y"),
        (r#"!true ? "y" : "n""#, "n"),
        (r#"false ? "a" : false ? "b" : "c""#, "c"),
        ("false && a.b.c", "false"),
    ]);
}

#[test]
fn what_the_apply_reads_again_is_told_from_what_was_not_followed() {
    let undecided = r#"Unfollowed("a choice at apply that may take var.role")"#;
    check(&[
        (r#""role/${var.fresh}""#, "ReadAgain"),
        (
            r#""${var.fresh}/${var.role}""#,
            r#"Unfollowed("a value that the apply makes partly from var.role") from var.role"#,
        ),
        ("one(data.aws_eks_cluster_auth.none[*].token)", "null"),
        ("file(var.role)", "ReadAgain"),
        ("data.t.late.arn", "ReadAgain"),
        (r#"var.fresh == "" ? [] : ["a", var.fresh]"#, "ReadAgain"),
        ("var.fresh ? var.role : null", undecided),
        ("coalesce(var.fresh, var.role)", undecided),
        (r#"concat(["a"], var.fresh)"#, "[a, ReadAgain]"),
        ("aws_iam_role.r.arn", r#"Unfollowed("aws_iam_role.r")"#),
        (r#""--region=${var.fresh}""#, "[--region, ReadAgain]"),
        (
            "md5(var.role)",
            r#"Fixed("the function md5") from var.role"#,
        ),
        (
            "ephemeral.aws_eks_cluster_auth.a.token",
            r#"FreshToken(AuthLookup { module: "", provider: "aws.east" })"#,
        ),
    ]);
}

#[test]
fn only_terraform_is_not_applying_in_a_destroy() {
    for (is_destroy, is_opentofu, expected) in [
        (false, false, "true"),
        (true, false, "false"),
        (true, true, "true"),
    ] {
        let mut facts = PlanFacts::default();
        (facts.is_destroy, facts.is_opentofu) = (is_destroy, is_opentofu);
        assert_eq!(evaluate_in(facts, "terraform.applying"), expected);
    }
}

#[test]
fn an_endless_expression_stops_at_the_limits() {
    let stopped = r#"Unfollowed("an expression past the limits on depth and steps")"#;
    check(&[("local.loop", stopped), ("local.wide", stopped)]);
}
