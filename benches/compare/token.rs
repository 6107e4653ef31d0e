//! `token` with each source of credentials, beside its peers and under kubectl.

use std::collections::BTreeMap;

use serde_json::json;
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::homes;
use crate::measure::{Case, Samples, measure, print_table};
use crate::rig::bus::Bus;
use crate::rig::{Cluster, Rig, ekstoken, tool};
use crate::simulator::role_arn;

const ROUNDS: usize = 15;

const TRUE: &str = "`/bin/true`";
const KEYS: &str = "Environment keys";
const PROFILE_KEYS: &str = "Profile keys";
const PAIR: &str = "Cached pair, kernel keyring";
const PAIR_IN_FILES: &str = "Cached pair, files";
const SSO: &str = "Cached SSO, kernel keyring";
const HELPER: &str = "Cached `credential_process`, under `env -u`";
const ENV_TRUE: &str = "`/bin/true` under `env -u`";
/// hyperfine changes these for each run, and every variable is part of a helper's cache key.
const CLEAN: &str = "env -u HYPERFINE_ITERATION -u HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET";
const THOUSAND: &str = "Cached pair, files, 1,000 profiles and entries";
const COLD: &str = "Cold AssumeRole, one root";
const CLI: &str = "AWS CLI";
const CLI_COLD: &str = "AWS CLI, AssumeRole";
const AUTHENTICATOR: &str = "aws-iam-authenticator";
const EXEC: &str = "`exec -- true`, cached role";
const EXEC_CONTEXT: &str = "`exec -- true`, cached context";
const KUBECTL: &str = "kubectl, ekstoken";
const KUBECTL_STATIC: &str = "kubectl, static token";

/// Each is a case, the case that it is divided by, and the target.
const RATIOS: [(&str, &str, &str); 13] = [
    (KEYS, TRUE, "at most 2.0"),
    (PROFILE_KEYS, TRUE, "at most 2.0"),
    (PAIR, TRUE, "at most 2.3"),
    (PAIR_IN_FILES, TRUE, "at most 2.3"),
    (HELPER, TRUE, "at most 2.3"),
    (SSO, TRUE, "at most 2.3"),
    (EXEC, TRUE, "at most 10"),
    (EXEC_CONTEXT, TRUE, "at most 10"),
    (THOUSAND, PAIR_IN_FILES, "at most 2"),
    (CLI, KEYS, "at least 250"),
    (AUTHENTICATOR, KEYS, "at least 25"),
    (CLI_COLD, COLD, "at least 30"),
    (KUBECTL, KUBECTL_STATIC, "at most 1.05"),
];

pub fn run() {
    let mut samples = measure_sources();
    // The cluster starts last, so that its background work does not slow the other cases.
    samples.extend(measure_with_cluster());
    print_ratios(&print_table(&samples));
    let size = ekstoken().metadata().unwrap().len();
    println!("\nThe binary is {:.1} MB.", size as f64 / 1e6);
    println!("A timed command has {} ancestors.", ancestor_count());
}

/// The guard reads each of them. They are hyperfine, this program, and whatever started it.
fn ancestor_count() -> usize {
    let mut system = System::new().unwrap();
    system.refresh_processes(ProcessesToUpdate::All, true);
    let own = Pid::from_u32(std::process::id());
    let chain = std::iter::successors(Some(own), |pid| system.process(*pid)?.parent());
    1 + chain.count()
}

fn measure_sources() -> Vec<(&'static str, Samples)> {
    let (plan, apply) = (role_arn("plan"), role_arn("apply"));
    let pair = format!("--plan-role {plan} --apply-role {apply} --phase apply");
    let keys_and_pair = format!("--profile keys {pair}");
    let sso = "--profile sso --plan-role plan --phase apply";
    let assume = format!("--role-arn {apply}");
    let get_token = "eks get-token --cluster-name prod";

    let [small, thousand, ten_thousand] = [0, 1_000, 10_000].map(homes::plain);
    let [kernel, desktop] = ["kernel", "secret-service"].map(homes::with_keyring);
    let helper = homes::with_helper();
    let (container, instance) = (homes::in_container(), homes::on_instance());
    let (one_root, all_roots) = (homes::with_private_root(), homes::with_system_roots());
    let bus = Bus::start(&desktop);
    let _keyring = bus.start_gnome_keyring(&desktop);

    let entry =
        json!({ "command": "ekstoken", "args": ["token", "-i", "prod", "--profile", "sso"] });
    let context = json!({
        "current-context": "c",
        "contexts": [{ "name": "c", "context": { "user": "u" } }],
        "users": [{ "name": "u", "user": { "exec": entry } }],
    });
    kernel.write("context", context.to_string());
    let exec = |options: &str| format!("{} exec {options} -- /bin/true", ekstoken().display());

    let cold = |name, rig| Case {
        prepare: Some("rm -rf .cache/ekstoken"),
        ..case(name, rig, ours(&assume), 20)
    };
    #[rustfmt::skip]
    let cases = [
        case(TRUE, &small, "/bin/true".into(), 100),
        case(KEYS, &small, ours(""), 100),
        case(PROFILE_KEYS, &small, ours("--profile keys"), 100),
        case(PAIR, &kernel, ours(&keys_and_pair), 100),
        case(PAIR_IN_FILES, &small, ours(&keys_and_pair), 100),
        case(SSO, &kernel, ours(sso), 100),
        case(EXEC, &kernel, exec(&format!("--profile keys {assume}")), 50),
        case(EXEC_CONTEXT, &kernel, exec("--kubeconfig context"), 50),
        case(ENV_TRUE, &helper, format!("{CLEAN} /bin/true"), 100),
        case(HELPER, &helper, format!("{CLEAN} {}", ours("--profile helper --cache-process")), 100),
        case("The same helper, not cached", &helper, ours("--profile helper"), 5),
        case("Cached pair, Secret Service", &desktop, ours(&keys_and_pair), 20),
        case("Cached pair, container credentials", &container, ours(&pair), 30),
        case("Cached pair, instance credentials and region", &instance, ours(&pair), 30),
        case(THOUSAND, &thousand, ours(&keys_and_pair), 100),
        case("The same, with 10,000", &ten_thousand, ours(&keys_and_pair), 30),
        cold(COLD, &one_root),
        cold("Cold AssumeRole, the system's roots", &all_roots),
        case(CLI, &small, peer("aws", get_token), 2),
        case(CLI_COLD, &one_root, peer("aws", &format!("{get_token} {assume}")), 2),
        case(AUTHENTICATOR, &small, peer("aws-iam-authenticator", "token -i prod"), 5),
    ];
    let samples = measure(ROUNDS, &cases);
    let helper_entries = helper.run("cache list").stdout;
    assert_eq!(helper_entries.matches("credential-process").count(), 1);
    // A keyring that did not answer would have left its case uncached.
    for rig in [&kernel, &desktop, &helper] {
        let cached = rig.run("cache list --output json").json();
        let mut entries = cached["entries"].as_array().unwrap().iter();
        assert!(entries.any(|entry| entry["keyring"].is_string()));
        rig.run("cache clear").ok();
    }
    samples
}

fn measure_with_cluster() -> Vec<(&'static str, Samples)> {
    let mut rig = Rig::new();
    let cluster = Cluster::start(rig.become_role("plan"));
    cluster.use_exec(&rig, "v1", "token --cluster-name prod");
    let token = rig.token("").token();
    rig.write("static", cluster.kubeconfig(json!({ "token": token })));

    let (url, ca_data) = (&cluster.url, cluster.ca_data());
    let verify = ours(&format!("--verify --server {url} --ca-data {ca_data}"));
    let mut samples = measure(ROUNDS, &[case("Keys and `--verify`", &rig, verify, 20)]);

    let files = [(KUBECTL_STATIC, "static"), (KUBECTL, ".kube/config")];
    let kubectl = files.map(|(name, file)| {
        let command = peer("kubectl", &format!("--kubeconfig {file} get ns"));
        case(name, &rig, command, 2)
    });
    // The difference is small beside kubectl's own spread, so it takes many rounds to see.
    samples.extend(measure(300, &kubectl));
    samples
}

fn case<'a>(name: &'static str, rig: &'a Rig, command: String, runs: u32) -> Case<'a> {
    Case {
        name,
        rig,
        command,
        runs,
        prepare: None,
    }
}

fn ours(options: &str) -> String {
    let program = ekstoken();
    format!("{} token --cluster-name prod {options}", program.display())
}

fn peer(name: &str, args: &str) -> String {
    format!("{} {args}", tool(name).display())
}

fn print_ratios(medians: &BTreeMap<&str, f64>) {
    println!("\n| Ratio of medians | Measured | Target |\n|---|---|---|");
    for (over, under, target) in RATIOS {
        let mut time = medians[over];
        if over == HELPER {
            time -= medians[ENV_TRUE] - medians[TRUE];
        }
        let ratio = time / medians[under];
        let decimals = if ratio < 10.0 { 2 } else { 0 };
        println!("| {over} / {under} | {ratio:.decimals$} | {target} |");
    }
}
