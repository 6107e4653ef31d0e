//! Set-ups that work under real kubectl. `doctor` advises nothing, `sync` changes no byte, and
//! kubectl still works afterwards.
#![cfg(target_os = "linux")]
#![expect(
    clippy::print_stdout,
    reason = "--show-output gives the screens, to be read"
)]

use serde_json::json;

use super::access::{ADMIN, ADMIN_VIEW, VIEW, start};
use crate::rig::{CLUSTER, Cluster, Rig, Run, wait_until};
use crate::simulator::{ACCOUNT, PortForward, Proxy, Role, rfc3339, role_arn};

const EDIT_TEAM: &str = "AmazonEKSEditPolicy@team";
const ROWS: usize = 24;

struct SetUp {
    name: &'static str,
    /// The options of `kubeconfig add --all`.
    search: String,
    /// What the user then gives `kubectl config set-cluster`.
    cluster: String,
    variables: Vec<(&'static str, String)>,
    verdict: &'static str,
}

impl SetUp {
    fn of_role(name: &'static str, role: &str, verdict: &'static str) -> Self {
        Self {
            name,
            search: format!("--profile dev --role-arn {}", role_arn(role)),
            cluster: String::new(),
            variables: Vec::new(),
            verdict,
        }
    }

    fn of_tunnel(name: &'static str, cluster: String) -> Self {
        Self {
            cluster,
            ..Self::of_role(name, "admin", "it works")
        }
    }

    /// The variables are those of `examples/pipeline`.
    fn of_job(name: &'static str, phase: &str, verdict: &'static str) -> Self {
        Self {
            search: "--oidc file:jwt".into(),
            variables: vec![
                ("EKSTOKEN_PLAN_ROLE", role_arn("ci-plan")),
                ("EKSTOKEN_APPLY_ROLE", role_arn("ci-apply")),
                ("EKSTOKEN_PHASE", phase.into()),
            ],
            ..Self::of_role(name, "admin", verdict)
        }
    }

    fn of_profile(name: &'static str) -> Self {
        Self {
            search: format!("--profile {name}"),
            ..Self::of_role(name, "admin", "it works")
        }
    }
}

fn world() -> (Rig, Cluster) {
    let rig = Rig::new();
    let cluster = start(&rig);
    cluster.admin(&rig, "create namespace team").ok();
    let binding = format!("--clusterrole cluster-admin --group {EDIT_TEAM}");
    cluster
        .admin(&rig, &format!("-n team create rolebinding edit {binding}"))
        .ok();
    for (role, policy) in [
        ("reader", VIEW),
        ("admin", ADMIN),
        ("team", EDIT_TEAM),
        ("ci-plan", ADMIN_VIEW),
        ("ci-apply", ADMIN),
        ("guarded", ADMIN),
    ] {
        rig.aws
            .access_entry(CLUSTER, &rig.aws.role(role), &[policy]);
    }
    let guarded = Role {
        mfa_code: Some("123456".into()),
        ..Role::default()
    };
    let guarded = rig.aws.role_with("guarded", guarded);
    let keys = rig.aws.session("admin");
    let output = json!({
        "Version": 1, "AccessKeyId": keys.id, "SecretAccessKey": keys.secret,
        "SessionToken": keys.token, "Expiration": keys.expires.map(rfc3339),
    });
    let output = rig.write("helper.json", output.to_string());
    let dev = rig.aws.user("dev").as_settings();
    rig.write(
        ".aws/config",
        format!(
            "[profile dev]\n{dev}[profile helper]\ncredential_process = cat {output}\n\
             [profile mfa]\nsource_profile = dev\nrole_arn = {guarded}\n\
             mfa_serial = arn:aws:iam::{ACCOUNT}:mfa/dev\nmfa_process = echo 123456\n"
        ),
    );
    let jwt = rig.aws.world().jwt();
    rig.write("jwt", jwt);
    (rig, cluster)
}

/// What a terminal of 80 columns shows, which is checked to fit its rows.
#[track_caller]
fn on_terminal<'a>(rig: &'a Rig, args: &str) -> Run<'a> {
    let script = format!("stty cols 80 rows {ROWS}; NO_COLOR=1 ekstoken {args}");
    let mut command = rig.command("script", "--quiet --return /dev/null --command");
    let run = rig.start(command.arg(script)).finish();
    let rows = run
        .stdout
        .lines()
        .map(|line| line.len().div_ceil(80).max(1));
    assert!(rows.sum::<usize>() < ROWS, "{run}");
    println!("$ ekstoken {args}\n{}", run.stdout);
    run
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_set_up_that_works_is_left_alone() {
    const READS: &str = "it works, and is read-only";
    let (mut rig, cluster) = world();
    let forward = PortForward::start("127.0.0.1", &cluster.url);
    let elsewhere = PortForward::start("127.0.0.2", &cluster.url);
    let (http, socks) = (Proxy::start(), Proxy::socks());
    let table = [
        SetUp::of_role("a reader", "reader", READS),
        SetUp::of_role("an admin", "admin", "it works"),
        SetUp {
            search: format!("--profile dev -r {} -n team", role_arn("team")),
            ..SetUp::of_role("a team in one namespace", "team", "it works")
        },
        SetUp::of_tunnel("a port forward", format!("--server {}", forward.url)),
        SetUp::of_tunnel(
            "a TLS server name",
            format!("--server {} --tls-server-name localhost", elsewhere.url),
        ),
        SetUp::of_tunnel(
            "a port forward that is not verified",
            format!("--server {} --insecure-skip-tls-verify", elsewhere.url),
        ),
        SetUp::of_tunnel("an HTTP proxy", format!("--proxy-url {}", http.url)),
        SetUp::of_tunnel("a SOCKS proxy", format!("--proxy-url {}", socks.url)),
        SetUp::of_job("the plan job", "plan", READS),
        SetUp::of_job("the apply job", "apply", "it works"),
        SetUp::of_profile("mfa"),
        SetUp::of_profile("helper"),
    ];
    let arn = format!("arn:aws:eks:eu-west-1:{ACCOUNT}:cluster/prod");
    let plain = rig.env.clone();
    for set_up in table {
        println!("# {}", set_up.name);
        rig.env = plain.clone();
        for (name, value) in &set_up.variables {
            rig.set(name, value);
        }
        rig.shell("rm -rf .kube").ok();
        rig.run(&format!(
            "kubeconfig add --all --alias prod {}",
            set_up.search
        ))
        .ok();
        rig.tool(
            "kubectl",
            &format!("config set-cluster {arn} {}", set_up.cluster),
        )
        .ok();
        wait_until("kubectl works", || {
            rig.tool("kubectl", "get configmaps").code == Some(0)
        });
        rig.aws.world().authenticated.clear();

        let diagnosis = rig.doctor("");
        assert_eq!(diagnosis.status("read"), "ok", "{}", diagnosis.run);
        for check in diagnosis.checks() {
            assert!(check["remedy"].is_null(), "{check}");
        }
        diagnosis.run.ok().lacks("associate-access-policy");
        on_terminal(&rig, "doctor")
            .ok()
            .says(&format!("Verdict {} Context", set_up.verdict))
            .lacks("Next step");
        on_terminal(&rig, "whoami").ok().says("Seen as arn:");

        let before = rig.read(".kube/config");
        let sync = rig.run("kubeconfig sync");
        assert_eq!(
            sync.ok().stdout,
            "0 contexts added, 0 updated, 0 removed, 1 unchanged.\n"
        );
        assert_eq!(rig.read(".kube/config"), before);
        rig.tool("kubectl", "get configmaps").ok();
    }
    assert!(!http.seen().is_empty() && !socks.seen().is_empty());
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_reader_is_told_of_another_context_and_a_node_of_no_grant() {
    let (rig, _cluster) = world();
    for role in ["admin", "reader"] {
        let options = format!("--profile dev -r {} --alias {role}", role_arn(role));
        rig.run(&format!(
            "kubeconfig add --name prod {options} --user-alias {role}"
        ))
        .ok();
    }
    wait_until("the binding works", || {
        rig.doctor("").status("read") == "ok"
    });
    on_terminal(&rig, "doctor")
        .says("other contexts for this cluster may write: admin")
        .lacks("Next step");
    on_terminal(&rig, "doctor --phase apply")
        .exits(11)
        .says("AmazonEKSEditPolicy");

    let node = rig.aws.role("node");
    rig.aws.access_entry(CLUSTER, &node, &[]);
    let mut world = rig.aws.world();
    let entries = &mut world.eks.access.get_mut(CLUSTER).unwrap().entries;
    entries.get_mut(&node).unwrap().kind = Some("EC2_LINUX");
    drop(world);
    rig.doctor(&format!("-r {node}"))
        .run
        .exits(11)
        .stdout_has("the role of the cluster's nodes")
        .lacks("associate-access-policy");

    let stranger = format!("doctor -r {}", rig.aws.role("stranger"));
    on_terminal(&rig, &stranger).says("create-access-entry");
    rig.aws.world().eks.denied.push("ListAccessEntries");
    on_terminal(&rig, &stranger)
        .says("send this to an administrator")
        .lacks("mapping check");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_plan_reads_the_apply_role_from_eks_and_never_assumes_it() {
    let (mut rig, _cluster) = world();
    rig.set("AWS_PROFILE", "dev")
        .set("EKSTOKEN_PLAN_ROLE", role_arn("ci-plan"));
    let mut with = |apply: &str, expected: &[&str], words: &str| {
        rig.set("EKSTOKEN_APPLY_ROLE", rig.aws.role(apply));
        wait_until("the binding works", || {
            rig.doctor("-i prod").status("read") == "ok"
        });
        let not_assumed = ["credentials/apply not_run role_unavailable"];
        rig.doctor("-i prod")
            .finds(&[&not_assumed, expected].concat());
        on_terminal(&rig, "doctor -i prod").says(words);
        if apply == "stranger" {
            rig.aws.world().eks.denied.push("ListAccessEntries");
        }
    };
    with(
        "ci-apply",
        &[],
        "may write, going by AmazonEKSClusterAdminPolicy",
    );
    with(
        "reader",
        &["write/apply warning forbidden"],
        "AmazonEKSEditPolicy",
    );
    with(
        "stranger",
        &["mapping/apply failed no_access_entry"],
        "would get a 401",
    );
    with(
        "ci-apply",
        &[
            "mapping/plan not_run no_permission",
            "mapping/apply not_run no_permission",
        ],
        "its access entry could not be read",
    );
    for call in &rig.aws.world().calls {
        assert!(
            call.request
                .param("RoleArn")
                .is_none_or(|arn| arn == role_arn("ci-plan"))
        );
    }
}
