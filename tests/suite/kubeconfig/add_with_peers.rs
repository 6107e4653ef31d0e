//! `kubeconfig add`, beside the real kubectl and AWS CLI.

use super::CONFIG;
use crate::rig::{Cluster, Rig, ekstoken};
use crate::simulator::{role_arn, user_arn};

/// Each would end a string, start a comment or a template, or change type, if it were written as it
/// is.
const ODD_NAMES: [&str; 7] = [
    "it's \"x\"",
    "a #b",
    "${HOME}: %{x}",
    "café 東京 😀",
    "no",
    "0123",
    "- [*a",
];

#[test]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_works_with_an_added_context_whatever_its_name() {
    let rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    rig.run(&format!(
        "kubeconfig add --name prod --role-arn {} --plan-role plan",
        rig.aws.role("plan")
    ))
    .ok();
    assert_eq!(rig.kubectl_user(""), role_arn("plan"));

    for (file, start) in [("block", ""), ("json", "{}")] {
        rig.write(file, start);
        for name in ODD_NAMES {
            let name = shlex::try_quote(name).unwrap();
            let alias = name.replace('{', "{{").replace('}', "}}");
            rig.run(&format!(
                "kubeconfig add --name prod --kubeconfig {file} --user-alias={alias}"
            ))
            .ok();
            assert_eq!(
                rig.kubectl_user(&format!("--kubeconfig {file} --context={name}")),
                user_arn("dev")
            );
        }
        assert_eq!(rig.names(file, "users"), ODD_NAMES);
    }

    rig.run("kubeconfig add --name prod --command absent/ekstoken")
        .ok()
        .stderr_has("clients will not find /");
    rig.run("kubeconfig add --name prod --command ekstoken")
        .ok();
    std::fs::remove_file(rig.path("bin/ekstoken")).unwrap();
    rig.tool("kubectl", "get --raw /api")
        .exits(1)
        .says("Install ekstoken and put it on PATH");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_entries_are_the_aws_clis_but_for_the_exec() {
    let rig = Rig::with_clusters(&["prod"]);
    for options in [
        "",
        "--user-alias me",
        "--alias here --user-alias me --proxy socks5://localhost:1080",
    ] {
        let command = format!("eks update-kubeconfig --name prod {options} --kubeconfig file");
        let [theirs, ours] = [Some("aws"), None].map(|program| {
            rig.write("file", "");
            let run =
                program.map_or_else(|| rig.run(&command), |program| rig.tool(program, &command));
            let mut data = rig.yaml("file");
            data["users"][0]["user"]["exec"].take();
            (
                run.ok().stdout.rsplit_once(' ').unwrap().0.to_owned(),
                ["clusters", "contexts", "users", "current-context"].map(|key| data[key].take()),
            )
        });
        assert_eq!(ours, theirs);
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn parallel_adds_beside_kubectl_lose_no_entry() {
    let rig = Rig::with_clusters(&["prod"]);
    let start = |n| {
        rig.start(&mut rig.command(
            ekstoken(),
            &format!("kubeconfig add --name prod --user-alias ours{n}"),
        ))
    };
    rig.tool("kubectl", "config set-context theirs").ok();
    let mut expected = vec!["theirs".to_owned()];
    std::thread::scope(|scope| {
        // kubectl does not wait for a lock: it fails, and is run again.
        let write = |n| {
            (0..200).any(|_| {
                rig.tool("kubectl", &format!("config set-context theirs{n}"))
                    .code
                    == Some(0)
            })
        };
        let kubectl = scope.spawn(move || (0..20).all(write));
        (0..20)
            .map(start)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|add| _ = add.finish().ok());
        assert!(kubectl.join().unwrap());
    });
    expected.extend((0..20).flat_map(|n| [format!("ours{n}"), format!("theirs{n}")]));
    let mut contexts = rig.names(CONFIG, "contexts");
    contexts.sort();
    expected.sort();
    assert_eq!(contexts, expected);
    assert_eq!(
        (rig.names(CONFIG, "users").len(), rig.files(".kube").len()),
        (20, 1)
    );
}
