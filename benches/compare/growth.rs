//! How `kubeconfig convert` and `sync` grow with the contexts, and how long a silent AWS takes.

use std::time::Instant;

use crate::measure::{Case, measure, print_table};
use crate::rig::{Cluster, Rig, ekstoken};

const NAMES: [[&str; 2]; 2] = [
    [
        "`kubeconfig convert`, 200 contexts with a profile each",
        "`kubeconfig sync`, 200 contexts with a profile each",
    ],
    [
        "`kubeconfig convert`, 2,000 contexts with a profile each",
        "`kubeconfig sync`, 2,000 contexts with a profile each",
    ],
];

pub fn run() {
    let rigs = [200, 2_000].map(fleet);
    let mut cases = Vec::new();
    for (rig, [convert, sync]) in rigs.iter().zip(NAMES) {
        let case = |name, args: &str, prepare| Case {
            name,
            rig,
            command: format!("{} kubeconfig {args}", ekstoken().display()),
            runs: 1,
            prepare,
        };
        cases.push(case(
            convert,
            "convert --kubeconfig copy",
            Some("cp aws copy"),
        ));
        cases.push(case(sync, "sync", Some("rm -rf .cache")));
    }
    let medians = print_table(&measure(5, &cases));
    println!("\n| Ten times the contexts | Times as long | Target |\n|---|---|---|");
    for (index, command) in ["convert", "sync"].into_iter().enumerate() {
        let ratio = medians[NAMES[1][index]] / medians[NAMES[0][index]];
        println!("| `kubeconfig {command}` | {ratio:.1} | at most 12 |");
    }
    let seconds = seconds_to_fail();
    println!("\nWith AWS silent, kubectl fails after {seconds:.1} s. The target is 25 s.");
}

/// Each profile has an SSO role in an account of its own, with one cluster.
fn fleet(size: usize) -> Rig {
    let rig = Rig::new();
    let mut profiles = "[sso-session work]\nsso_start_url = https://made-up.awsapps.com/start\n\
                        sso_region = eu-west-1\n"
        .to_owned();
    let mut users = "users:\n".to_owned();
    for number in 0..size {
        let account = format!("1000000{number:05}");
        profiles += &format!(
            "[profile p{number}]\nsso_session = work\nsso_account_id = {account}\n\
             sso_role_name = Dev\n"
        );
        users += &format!(
            "- name: u{number}\n  user:\n    exec:\n      command: aws\n      \
             apiVersion: client.authentication.k8s.io/v1beta1\n      \
             args: [eks, get-token, --cluster-name, app]\n      \
             env: [{{name: AWS_PROFILE, value: p{number}}}]\n"
        );
        let arn = format!("arn:aws:eks:eu-west-1:{account}:cluster/app");
        rig.aws.cluster_at(&arn, "https://any.example", "Q0E=");
    }
    rig.write(".aws/config", profiles);
    rig.write("aws", users);
    rig.sso_sign_in("work", 8 * 3600);
    rig.run("kubeconfig add --all --profiles p*")
        .ok()
        .stdout_has(&format!("{size} contexts added"));
    rig
}

fn seconds_to_fail() -> f64 {
    let rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    cluster.use_exec(
        &rig,
        "v1",
        &format!("token -i prod -r {}", rig.aws.role("plan")),
    );
    let _silence = rig.aws.hold_replies();
    let started = Instant::now();
    rig.tool("kubectl", "get pods").exits(1).says("timed out");
    started.elapsed().as_secs_f64()
}
