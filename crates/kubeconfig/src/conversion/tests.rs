use ekstoken_base::os::env::Environment;

use super::*;
use crate::SignerCheck;
use crate::store::Kubeconfig;

static COMMAND: EntryCommand = EntryCommand::Default {
    is_on_path: true,
    full_path: String::new(),
};
const CONVERT: Direction = Direction::Convert(&COMMAND, ekstoken_broker::ProcessCaching::Off);
const EXEC: &str =
    "apiVersion: client.authentication.k8s.io/v1, args: [eks, get-token, --cluster-name, c]";

fn switched(text: &str, direction: Direction, only: Option<&str>) -> (String, Vec<UserOutcome>) {
    let file =
        Kubeconfig::from_bytes("config".as_ref(), "config".into(), Some(text.into())).unwrap();
    let env = Environment::from_iter([("HOME", "/absent"), ("USERPROFILE", "/absent")]);
    let FileSwitch {
        revision, outcomes, ..
    } = switch(&file, direction, only, &SignerCheck::new(&env)).unwrap();
    let text = revision.map_or(text.to_owned(), |revision| {
        revision.document.text().to_owned()
    });
    (
        text,
        outcomes.into_iter().map(|(_, outcome)| outcome).collect(),
    )
}

fn commands(text: &str) -> Vec<Value> {
    let data: Value = serde_saphyr::from_str(text).unwrap();
    data["users"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["user"]["exec"]["command"].clone())
        .collect()
}

#[test]
fn every_layout_converts_and_comes_back_byte_for_byte() {
    let user = |rest: &str| {
        format!("users:\n- name: a\n  user:\n    exec: {{command: aws, {EXEC}}}\n{rest}")
    };
    let block = |rest: &str| {
        let start = "users:\n- name: a\n  user:\n    exec:\n      args: [eks, get-token]";
        let version = "apiVersion: 'client.authentication.k8s.io/v1alpha1' # old";
        format!("{start}\n      {version}\n      {rest}\n")
    };
    for text in [
        user("    extensions: null # none\n"),
        user("    extensions:\n"),
        user("    extensions: [ ]\n"),
        user("    extensions:\n      - {name: other, extension: {}} # theirs\n"),
        user("    extensions: [{name: other}]\n"),
        block("command: \"\\x61ws\""),
        block("command: !!str aws"),
        block("command: >- # folded\n        aws"),
        block("command:\n        aws"),
        block("command: aws\n      installHint: |+\n        Install.\n\n        Retry.\n\n# end"),
        block("command: aws\n      installHint: a long hint\n        that kubectl folded"),
        format!("{{users: [{{name: a, user: {{exec: {{command: aws, {EXEC}}}, }}}}]}}\n"),
        format!(
            "x: &x {{command: aws, {EXEC}}}\n\
             users:\n- user: {{exec: *x}}\n- user:\n    exec:\n      <<: *x\n"
        ),
        format!(
            "users:\n- user: &u\n    exec: {{command: aws, {EXEC}}}\n\
             - user: *u\n- user:\n    <<: *u\n"
        ),
        format!(
            "users:\n- user:\n    exec: {{command: &c aws, {EXEC}}}\n\
             - user:\n    exec: {{command: *c, {EXEC}}}\n"
        ),
    ] {
        let (converted, _) = switched(&text, CONVERT, None);
        assert!(
            commands(&converted)
                .iter()
                .all(|command| command == "ekstoken"),
            "{converted}"
        );
        assert_eq!(
            switched(&converted, CONVERT, None),
            (converted.clone(), vec![])
        );
        assert_eq!(
            switched(&converted, Direction::Revert, None).0,
            text,
            "{converted}"
        );
    }
}

#[test]
fn an_anchor_never_carries_a_change_to_something_else() {
    let first = format!("users:\n- name: a\n  user:\n    exec: &x {{command: &c aws, {EXEC}}}\n");
    for (rest, only) in [
        ("- name: b\n  user: {exec: *x}\n", Some("a")),
        (
            "- name: b\n  user: {exec: {<<: *x, args: [s3, ls]}}\n",
            None,
        ),
        ("current-context: *c\n", None),
    ] {
        let (text, outcomes) = switched(&format!("{first}{rest}"), CONVERT, only);
        assert_eq!(text, format!("{first}{rest}"));
        assert!(
            matches!(&outcomes[0], UserOutcome::LeftAlone { reason } if reason.contains("anchor")),
            "{outcomes:?}"
        );
    }
}

#[test]
fn a_wrapped_command_changes_only_if_all_that_share_it_are_converted() {
    let user = |name: &str, args: &str| {
        format!(
            "- name: {name}\n  user:\n    exec:\n      command: env\n      args: {args}\n      \
             apiVersion: client.authentication.k8s.io/v1\n"
        )
    };
    let text = format!(
        "users:\n{}{}",
        user("a", "&args [A=b, 'aws', eks, get-token]"),
        user("b", "*args")
    );
    assert_eq!(switched(&text, CONVERT, Some("a")).0, text);
    let (converted, _) = switched(&text, CONVERT, None);
    assert!(
        converted.contains("&args [A=b, \"ekstoken\", eks,"),
        "{converted}"
    );
    assert_eq!(switched(&converted, Direction::Revert, None).0, text);
}

#[test]
fn a_revert_that_would_break_the_entry_is_not_made() {
    let (converted, _) = switched(
        &format!("users:\n- user:\n    exec: {{command: aws, {EXEC}}}\n"),
        CONVERT,
        None,
    );
    for (from, to, reason) in [
        ("c]", "c, --plan-role, p]", "aws does not take --plan-role"),
        ("version: 1", "version: 3", "a newer ekstoken converted it"),
        (
            "replaced:",
            "lost:",
            "its ekstoken/revert extension is damaged",
        ),
    ] {
        let edited = converted.replace(from, to);
        assert_eq!(
            switched(&edited, Direction::Revert, None),
            (
                edited,
                vec![UserOutcome::LeftAlone {
                    reason: reason.into()
                }]
            )
        );
    }
}

#[test]
fn a_large_file_is_converted_and_reverted_exactly() {
    let list = |item: &dyn Fn(usize) -> String| (0..2_000).map(item).collect::<String>();
    let text = format!(
        "clusters:\n{}contexts:\n{}users:\n{}",
        list(&|n| format!("- name: c{n}\n  cluster: {{server: s}}\n")),
        list(&|n| format!("- name: c{n}\n  context: {{cluster: c{n}, user: c{n}}}\n")),
        list(&|n| format!("- name: c{n}\n  user:\n    exec: {{command: aws, {EXEC}}}\n")),
    );
    let (converted, outcomes) = switched(&text, CONVERT, None);
    assert_eq!(outcomes.len(), 2_000);
    assert_eq!(switched(&converted, Direction::Revert, None).0, text);
}
