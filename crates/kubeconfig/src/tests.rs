//! No sequence of additions and conversions changes who signs for a context that it did not name.

use std::path::PathBuf;

use ekstoken_base::os::env::Environment;
use ekstoken_entry::EntryCommand;
use proptest::prelude::*;

use super::*;

/// Contexts and users draw on one short list, so that names collide, made-up ones included.
const NAMES: [&str; 6] = ["a", "b", "c", "a@b", "a@2", "later"];
/// The contexts share users within a file, across files and through an anchor. One has a user
/// that does not exist yet.
const FILES: [&str; 2] = [
    "contexts:
- {name: a, context: {cluster: k, user: a}}
- {name: later, context: {cluster: k, user: later}}
users:
- name: b
  user:
    exec: &exec
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws
      args: [eks, get-token, --profile, first]
- name: c
  user:
    exec:
      args: [eks, get-token, --profile, overridden]
      <<: *exec
",
    "contexts:
- {name: b, context: {cluster: k, user: b}}
- {name: c, context: {cluster: k, user: c}}
- {name: a@b, context: {cluster: k, user: a}}
users:
- name: a
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws
      args: [eks, get-token]
      env: [{name: AWS_PROFILE, value: second}]
",
];

#[derive(Clone, Debug)]
enum Step {
    Add {
        context: &'static str,
        user: &'static str,
        profile: u8,
    },
    Convert(Option<&'static str>),
    Revert,
}

fn step() -> impl Strategy<Value = Step> {
    let name = || prop::sample::select(NAMES.as_slice());
    prop_oneof![
        4 => (name(), name(), 0..3u8).prop_map(|(context, user, profile)| {
            Step::Add { context, user, profile }
        }),
        1 => prop::option::of(name()).prop_map(Step::Convert),
        1 => Just(Step::Revert),
    ]
}

fn arguments(profile: u8) -> Vec<String> {
    vec!["token".to_owned(), format!("--profile=p{profile}")]
}

fn take(step: &Step, paths: &[PathBuf]) {
    let set = KubeconfigSet::open(paths, Access::Read).unwrap();
    let command = EntryCommand::Given("ekstoken".to_owned());
    let switch_all = |direction, only_user| {
        let mut revisions = Vec::new();
        for file in &set.files {
            let env = Environment::from_iter([("HOME", "/absent"), ("USERPROFILE", "/absent")]);
            let switched = switch(file, direction, only_user, &SignerCheck::new(&env)).unwrap();
            revisions.extend(switched.revision);
        }
        revisions
    };
    let revisions = match *step {
        Step::Convert(only_user) => switch_all(
            Direction::Convert(&command, ekstoken_broker::ProcessCaching::Off),
            only_user,
        ),
        Step::Revert => switch_all(Direction::Revert, None),
        Step::Add {
            context,
            user,
            profile,
        } => {
            let mut placement = Placement::new(&set, ContextLinks::default());
            let addition = Addition {
                cluster: "k".to_owned(),
                user: user.to_owned(),
                context: context.to_owned(),
                cluster_update: crate::ClusterUpdate {
                    endpoint: "https://k".to_owned(),
                    ..Default::default()
                },
                command: command.clone(),
                entry: crate::EntryUpdate::New(arguments(profile)),
                namespace: None,
                search: None,
            };
            placement.add(&addition).unwrap();
            placement.revisions().unwrap()
        }
    };
    for revision in revisions {
        std::fs::write(&revision.file.path, revision.document.text()).unwrap();
    }
}

/// A context's arguments and variables, or `None` if it cannot sign.
fn signer(context: &str, paths: &[PathBuf]) -> Option<(Vec<String>, String)> {
    let exec = Context::find(Some(context), paths).ok()?.exec;
    let variables = format!("{:?}", exec.variables());
    Some((exec.args?, variables))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..ekstoken_base::testing::seeded() })]

    #[test]
    fn only_the_named_context_changes_its_signer(steps in prop::collection::vec(step(), 1..8)) {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["first", "second"].map(|name| folder.path().join(name));
        for (path, text) in paths.iter().zip(FILES) {
            std::fs::write(path, text).unwrap();
        }
        let mut before = NAMES.map(|name| signer(name, &paths));
        for step in &steps {
            take(step, &paths);
            let after = NAMES.map(|name| signer(name, &paths));
            for (index, name) in NAMES.iter().enumerate() {
                match *step {
                    Step::Add { context, profile, .. } if context == *name => {
                        prop_assert_eq!(&after[index].as_ref().unwrap().0, &arguments(profile));
                    }
                    _ => prop_assert_eq!(&after[index], &before[index], "{}", name),
                }
            }
            before = after;
        }
    }
}
