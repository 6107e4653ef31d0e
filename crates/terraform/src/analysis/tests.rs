//! Expressions, evaluated against a small plan. The suite compares many more with real Terraform.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use super::value::HOLE;
use super::*;
use crate::source::{Folder, Module, Tool};

const ROOT: &str = r#"
variable "role" {}
variable "on" { type = bool }
variable "unset" { default = ["d"] }
variable "fresh" { ephemeral = true }
variable "typed" {
  type    = object({ role = optional(string, "plan"), n = optional(string, 1), set = set(string) })
  default = { set = ["b", "a", "b"], extra = 1 }
}
data "t" "late" {}
data "aws_eks_cluster_auth" "none" { count = var.on ? 0 : 1 }
ephemeral "aws_eks_cluster_auth" "a" { provider = aws.east }
resource "aws_iam_role" "r" {}
module "child" {
  input = var.role
  other = null
}
locals {
  arn  = "role/${var.role}"
  loop = local.loop.a.b.c
}
"#;

const CHILD: &str = r#"
variable "input" {}
variable "other" {
  default  = "o"
  nullable = false
}
output "both" { value = [var.input, var.other] }
"#;

fn describe(value: &Value) -> String {
    let all =
        |parts: Vec<Value>, between| parts.iter().map(describe).collect::<Vec<_>>().join(between);
    let data = match &value.data {
        Data::Null => "null".to_owned(),
        Data::Bool(it) => it.to_string(),
        Data::Number(it) => it.to_string(),
        Data::Text(text) => format!("'{}'", text.replace(HOLE, "?")),
        Data::Missing => "missing".to_owned(),
        Data::Unknown => "?".to_owned(),
        Data::OneOf(alternatives) => return all(alternatives.to_vec(), " or "),
        _ => {
            let parts = value
                .known_items()
                .into_iter()
                .chain(value.known_members().into_values());
            return format!(
                "[{}]",
                all(parts.chain(value.unknown_rest()).collect(), ", ")
            );
        }
    };
    let sources = value
        .sources
        .iter()
        .map(|it| format!(" <{}>", it.name().unwrap_or("apply")));
    data + &sources.collect::<String>()
}

fn evaluate(expression: &str) -> String {
    let module = |text: &str| {
        let mut folder = Folder::default();
        folder.add(Path::new("main.tf"), text.into());
        Rc::new(Module::new(&folder, Tool::Terraform))
    };
    let root = module(&format!("{ROOT}\nlocals {{\nit = {expression}\n}}\n"));
    let modules = BTreeMap::from([
        (String::new(), Rc::clone(&root)),
        ("child".into(), module(CHILD)),
    ]);
    let mut planned = PlannedValues::default();
    planned.variables.insert("role".into(), Value::text("plan"));
    planned.variables.insert("on".into(), Value::text("true"));
    let array = Data::List(Collection::Either, [Value::text("a")].into());
    let attributes = Value::map([("array".to_owned(), array.into())]);
    planned
        .data_sources
        .insert(Address::parse("data.t.one"), attributes);
    let configuration = Configuration { modules };
    let mut evaluator = Evaluator::new(&configuration, Some(&planned));
    let scope = evaluator.scope("").unwrap();
    describe(&evaluator.value(&scope, &root.locals["it"]))
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let actual: Vec<_> = cases
        .iter()
        .map(|(expression, _)| (*expression, evaluate(expression)))
        .collect();
    let wrong: Vec<_> = actual
        .iter()
        .zip(cases)
        .filter(|(it, case)| it.1 != case.1)
        .collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_frozen_value_keeps_its_origin() {
    check(&[
        ("local.arn", "'role/plan' <var.role>"),
        ("var.unset[0]", "'d' <var.unset>"),
        ("module.child.both", "['plan' <var.role>, 'o']"),
        (r#"concat(["a"], [var.role])"#, "['a', 'plan' <var.role>]"),
        (r#"var.on ? "a" : "b""#, "'a' <var.on>"),
        (r#""%{if !var.on}a%{else}b%{endif}""#, "'b' <var.on>"),
        (r#""%{for x in [1, 2]}${x},%{endfor}""#, "'1,2,'"),
        (r#"{ plan = "p" }[var.role]"#, "'p' <var.role>"),
        (r#"format("%s-%d", var.role, 2)"#, "'plan-2' <var.role>"),
        (r#"[for x in ["a", ""] : upper(x) if x != ""]"#, "['A']"),
        (r#"merge({ a = 1 }, { a = 2, b = 3 })"#, "[2, 3]"),
        (r#"compact(flatten([["a", [""]], null]))"#, "['a']"),
        (r#"lookup({}, "k", coalesce("", "d"))"#, "'d'"),
        (r#"jsondecode("{\"k\":[1]}").k.0"#, "1"),
        ("[{ a = [1] }].*.a[0]", "[1]"),
        ("[{ a = [1] }][*].a[0]", "[1]"),
    ]);
}

#[test]
fn types_and_operators_are_terraforms() {
    check(&[
        (r#"try(var.typed.role, "apply")"#, "'plan' <var.typed>"),
        (
            r#"try(var.typed.extra, var.typed.set[0], var.typed.n)"#,
            "'1' <var.typed>",
        ),
        ("tolist(var.typed.set)[0]", "'a' <var.typed>"),
        (r#"{ a = "apply", a = "plan" }.a"#, "'plan'"),
        (
            r#"[1 == "1", true == "true", null == [], var.on == true]"#,
            "[false, false, false, true <var.on>]",
        ),
        (r#"1 == 1 && "a" != "b" ? "y" : "n""#, "'y'"),
        (
            "[true || false && false, false && false || true, 1 < 2 == true]",
            "[true, true, true]",
        ),
        ("false && var.typed.a", "false <var.typed>"),
    ]);
}

#[test]
fn what_is_not_worked_out_exactly_has_all_its_outcomes() {
    check(&[
        (r#"[1] == [1] ? "a" : "b""#, "'a' or 'b'"),
        (r#""é" == "é" ? "a" : "b""#, "'a' or 'b'"),
        (r#"true ? 1 : "a""#, "1 or '1'"),
        (r#"try(one(["a"]), "b")"#, "'a' or 'b'"),
        (r#"try(data.t.one.array[0], "b")"#, "'a' or 'b'"),
        (r#"try(md5("a"), "b")"#, "? <the function md5> or 'b'"),
        (
            r#"merge({ a = 1 }, var.fresh, { b = 2 })"#,
            "[1 or ? <apply>, 2, ? <apply>]",
        ),
        (r#"concat(["a"], var.fresh)"#, "['a', ? <apply>]"),
        (r#"compact([var.fresh])"#, "[] or ['?' <apply>]"),
        (
            r#"["a"][var.fresh]"#,
            "'a' or ? <an index that is not known>",
        ),
        (
            r#""${var.fresh}/${var.role}""#,
            "'?/plan' <var.role> <apply>",
        ),
        ("one(data.aws_eks_cluster_auth.none[*].token)", "null"),
        ("file(var.role)", "? <apply>"),
        ("data.t.late.arn", "? <data.t.late> <apply>"),
        ("aws_iam_role.r.arn", "? <aws_iam_role.r>"),
        ("local.loop", "? <local.loop>"),
    ]);
}

#[test]
fn an_expression_that_doubles_at_each_step_stops_at_a_limit() {
    let doubling = (0..60).map(|n| format!("l{} = [local.l{n}, local.l{n}]\n", n + 1));
    let value = evaluate(&format!(
        "local.l60.0.0\nl0 = 1\n{}",
        doubling.collect::<String>()
    ));
    assert!(value.contains("past the limits"), "{value}");
}
