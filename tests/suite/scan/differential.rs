//! Generated variables and expressions, whose values real Terraform gives and `scan` must not deny.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::rig::{Module, Rig};
use crate::simulator::role_arn;

const EXPRESSIONS: usize = 900;

/// A word in capitals stands for one of its forms, and the first `leaves` of those end a branch.
const GRAMMAR: [(&str, usize, &[&str]); 7] = [
    ("ARN", 2, &["local.plan", "local.apply"]),
    ("KEY", 6, &["\"a\"", "\"b\"", "\"c\"", "0", "1", "\"1\""]),
    (
        "ROLE",
        4,
        &[
            "ARN",
            "ARN",
            "VAR[KEY]",
            "VAR",
            "(TEST ? ROLE : ROLE)",
            "(TEST ? ARN : ARN)",
            "(TEST ? ARN : ARN)",
            "try(VAR[KEY], ROLE)",
            "try(VAR.a, ROLE)",
            "try(VAR.a.a, VAR[KEY], ARN)",
            "try(ROLE, ARN)",
            "try(one(LIST), ARN)",
            "try(tonumber(ATOM) > 0 ? ARN : ARN, ARN)",
            "LIST[KEY]",
            "MAP[KEY]",
            "lookup(MAP, KEY, ROLE)",
            "element(LIST, 4)",
            "coalesce(VAR, ROLE)",
            "coalesce(\"\", ROLE)",
            "join(\"\", slice(LIST, 0, 1))",
            "format(\"%s\", ROLE)",
            "\"%{if TEST}${ROLE}%{else}${ROLE}%{endif}\"",
            "trimspace(ROLE)",
            "{ \"${ATOM}\" = ARN, \"1\" = ARN }[KEY]",
            "jsondecode(jsonencode(MAP)).a",
            "lower(ROLE)",
        ],
    ),
    (
        "LIST",
        3,
        &[
            "[ARN, ARN]",
            "[ARN]",
            "VAR",
            "concat(LIST, LIST)",
            "tolist(toset(LIST))",
            "toset(LIST)",
            "compact([\"\", null, ROLE])",
            "flatten([LIST, [LIST]])",
            "[for k, v in LIST : v if k != KEY]",
            "[for k, v in MAP : v if TEST]",
            "(TEST ? LIST : LIST)",
            "coalescelist([], LIST)",
            "split(\",\", join(\",\", LIST))",
            "ROLE[*]",
            "formatlist(\"%s\", LIST)",
            "[MAP, MAP][*].a",
        ],
    ),
    (
        "MAP",
        3,
        &[
            "{ a = ARN, b = ARN }",
            "{ a = ARN, a = ARN }",
            "VAR",
            "merge(MAP, MAP)",
            "merge([MAP, null]...)",
            "tomap(MAP)",
            "{ for k, v in LIST : k => v }",
            "(TEST ? MAP : MAP)",
        ],
    ),
    (
        "TEST",
        2,
        &[
            "ATOM == ATOM",
            "ATOM != ATOM",
            "ATOM == ATOM",
            "VAR",
            "!(TEST)",
            "TEST && TEST",
            "TEST || TEST && TEST",
            "can(VAR[KEY])",
            "can(tobool(ATOM))",
            "length(ATOM) > 1",
            "length(LIST) == 2",
            "ATOM < ATOM",
            "contains(LIST, ROLE)",
            "contains([1, \"a\"], ATOM)",
            "LIST == LIST",
        ],
    ),
    (
        "ATOM",
        12,
        &[
            "1",
            "\"1\"",
            "1.0",
            "true",
            "\"true\"",
            "null",
            "\"\"",
            "VAR",
            "VAR",
            "VAR[KEY]",
            "\"e\\u0301\"",
            "\"\\u00e9\"",
            "(TEST ? ATOM : ATOM)",
            "coalesce(ATOM, ATOM)",
            "tostring(ATOM)",
            "tonumber(ATOM)",
            "tolist([ATOM, ATOM])[0]",
            "concat([ATOM], tolist([ATOM]))[0]",
            "lookup(tomap({ a = ATOM }), KEY, ATOM)",
            "upper(\"\\u00df\")",
            "2 - 1",
        ],
    ),
];

/// Each type with values that suit it. `ARN` is filled in.
const VARIABLES: [(&str, &[&str]); 13] = [
    ("string", &["ARN", "1", "true", "null", "\"\""]),
    ("number", &["\"1\"", "1", "0.1", "\"01\""]),
    ("bool", &["\"true\"", "false"]),
    ("any", &["ARN", "1", "0.1", "[ARN, 1]", "{ a = ARN }"]),
    ("list(string)", &["[ARN, ARN]", "[1]", "[]", "null"]),
    ("list(any)", &["[1, \"a\"]", "[ARN]"]),
    ("set(string)", &["[ARN, ARN, ARN]", "[]", "null"]),
    ("map(string)", &["{ a = ARN, b = 1 }", "{}"]),
    ("map(any)", &["{ a = true, b = ARN }"]),
    ("tuple([string, string])", &["[ARN, 1]"]),
    (
        "object({ a = optional(string, ARN), b = optional(string) })",
        &["{}", "{ a = null }", "{ a = ARN, c = ARN }"],
    ),
    (
        "object({ a = optional(object({ a = optional(string, ARN) }), {}) })",
        &["{}", "{ a = { a = ARN } }"],
    ),
    (
        "map(object({ a = optional(string, ARN) }))",
        &["{ a = {} }", "{ b = { a = ARN } }"],
    ),
];

fn expand(rng: &mut Rng, form: &str, depth: usize) -> String {
    let mut text = String::new();
    for piece in form.split_inclusive(|c: char| !c.is_ascii_uppercase()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_uppercase());
        match GRAMMAR.iter().find(|(name, ..)| *name == word) {
            Some((_, leaves, forms)) => {
                let form = forms[rng.usize(..if depth == 0 { *leaves } else { forms.len() })];
                text += &expand(rng, form, depth.saturating_sub(1));
            }
            None if word == "VAR" => text += &format!("var.v{}", rng.usize(..3 * VARIABLES.len())),
            None => text += word,
        }
        text += &piece[word.len()..];
    }
    text
}

/// The declarations, and a `.tfvars` file that sets some of them.
fn variables(rng: &mut Rng) -> (String, String) {
    let (mut declarations, mut values) = (String::new(), String::new());
    for (index, (constraint, suitable)) in VARIABLES
        .iter()
        .cycle()
        .take(3 * VARIABLES.len())
        .enumerate()
    {
        let [default, given] = [(); 2].map(|()| suitable[rng.usize(..suitable.len())]);
        let nullable = default == "null" || rng.bool();
        let block = format!(
            "variable \"v{index}\" {{\ntype = {constraint}\ndefault = {default}\nnullable = {nullable}\n}}\n"
        );
        declarations += &expand(rng, &block, 0);
        if rng.bool() {
            values += &expand(rng, &format!("v{index} = {given}\n"), 0);
        }
    }
    let literal = |text: String| {
        let text = text.replace("local.plan", &format!("{:?}", role_arn("plan")));
        text.replace("local.apply", &format!("{:?}", role_arn("apply")))
    };
    (
        literal(declarations)
            + &literal("locals {\nplan = local.plan\napply = local.apply\n}\n".into()),
        literal(values),
    )
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn scan_is_right_or_warns() {
    let mut rng = Rng::with_seed(21);
    let (declarations, values) = variables(&mut rng);
    let expressions: Vec<_> = (0..EXPRESSIONS)
        .map(|index| expand(&mut rng, "ROLE", 2 + index % 3))
        .collect();

    let mut rig = Rig::new();
    let tried: String = expressions
        .iter()
        .map(|it| format!("try(tostring({it}), null),\n"))
        .collect();
    let first =
        format!("provider \"kubernetes\" {{}}\noutput \"all\" {{\nvalue = [\n{tried}]\n}}\n");
    rig.write("module/variables.tf", declarations);
    rig.write("module/terraform.tfvars", values);
    let module = Module::init(&mut rig, "terraform", &first);
    module.run(&rig, "apply -auto-approve").ok();
    let real = module.run(&rig, "output -json all").ok().json();

    let is_role = |index: &usize| {
        [role_arn("plan"), role_arn("apply")]
            .iter()
            .any(|role| real[index] == *role)
    };
    let roles: Vec<usize> = (0..EXPRESSIONS).filter(is_role).collect();
    let provider = |index: &usize| {
        format!(
            "provider \"kubernetes\" {{\nalias = \"p{index}\"\nexec {{\napi_version = \"v1\"\n\
             command = \"ekstoken\"\nargs = [\"token\", \"-r\", {}]\n}}\n}}\n",
            expressions[*index]
        )
    };
    rig.write(
        "module/main.tf",
        roles.iter().map(provider).collect::<String>(),
    );
    module.run(&rig, "plan -out saved").ok();

    let report = &rig
        .run("scan module/saved --plan-role plan --output json")
        .json()["files"][0];
    let mut said = BTreeMap::new();
    for list in ["warnings", "findings"] {
        said.extend(
            report[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| (it["address"].to_string(), list)),
        );
    }
    let mut exact = 0;
    for index in &roles {
        let verdict = said
            .get(&format!("\"provider.kubernetes.p{index}\""))
            .copied();
        let right = (real[index] == role_arn("plan")).then_some("findings");
        assert!(
            verdict == right || verdict == Some("warnings"),
            "{verdict:?} for {}",
            expressions[*index]
        );
        exact += usize::from(verdict == right);
    }
    assert!(
        roles.len() > EXPRESSIONS / 3 && exact > roles.len() / 2,
        "{exact} of {}",
        roles.len()
    );
}
