//! The cases of `benches/run`.
#![allow(
    dead_code,
    unused_imports,
    clippy::print_stdout,
    reason = "the suite uses the rest of the rig"
)]

#[path = "../../tests/rig/mod.rs"]
mod rig;
#[path = "../../tests/simulator/mod.rs"]
mod simulator;

mod large_files;
mod measure;

use std::collections::BTreeMap;

use measure::{Case, measure, print_table};
use rig::{Cluster, Rig, ekstoken, tool};
use serde_json::json;
use simulator::Authority;

const ROUNDS: usize = 15;

fn main() {
    let ours = |options: &str| {
        format!(
            "{} token --cluster-name prod {options}",
            ekstoken().display()
        )
    };
    let peer = |name: &str, args: &str| format!("{} {args}", tool(name).display());
    let (plan, apply) = (simulator::role_arn("plan"), simulator::role_arn("apply"));
    let role = ours(&format!(
        "--profile keys --plan-role {plan} --apply-role {apply} --phase apply"
    ));
    let sso = ours("--profile sso --plan-role plan --phase apply");
    let assume = format!("--role-arn {apply}");

    let (small, mut default_store, mut https) = (home(0), home(0), home(0));
    let (thousand, ten_thousand) = (home(1_000), home(10_000));
    default_store.unset("EKSTOKEN_CACHE");
    let authority = Authority::generate();
    https.set("AWS_ENDPOINT_URL", https.aws.listen(Some(&authority)).url);
    https.set("AWS_CA_BUNDLE", https.write("ca.pem", &authority.ca));

    let case = |name, rig, command: String, runs| Case {
        name,
        rig,
        command,
        runs,
        prepare: None,
    };
    let mut samples = measure(
        ROUNDS,
        &[
            case("`/bin/true`", &small, "/bin/true".into(), 100),
            case("Environment keys", &small, ours(""), 100),
            case("Profile keys", &small, ours("--profile keys"), 100),
            case(
                "Cached role, default store",
                &default_store,
                role.clone(),
                100,
            ),
            case("Cached role, file store", &small, role.clone(), 100),
            case(
                "Cached SSO, default store",
                &default_store,
                sso.clone(),
                100,
            ),
            case("Cached SSO, file store", &small, sso, 100),
            case(
                "Cached role, 1,000 profiles and entries",
                &thousand,
                role.clone(),
                100,
            ),
            case(
                "Cached role, 10,000 profiles and entries",
                &ten_thousand,
                role,
                30,
            ),
            Case {
                prepare: Some("rm -rf .cache/ekstoken"),
                ..case("Cold AssumeRole", &https, ours(&assume), 20)
            },
            case(
                "AWS CLI",
                &small,
                peer("aws", "eks get-token --cluster-name prod"),
                2,
            ),
            case(
                "AWS CLI, AssumeRole",
                &https,
                peer(
                    "aws",
                    &format!("eks get-token --cluster-name prod {assume}"),
                ),
                2,
            ),
            case(
                "aws-iam-authenticator (a 2019 build)",
                &small,
                peer("aws-iam-authenticator", "token -i prod"),
                5,
            ),
        ],
    );
    let cached = default_store.run("cache list --output json").json();
    let store = cached["entries"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|entry| entry["keyring"].as_str());
    default_store.run("cache clear").ok();

    // The cluster starts last, so that its background work does not slow the other cases.
    let mut planner = Rig::new();
    let cluster = Cluster::start(planner.become_role("plan"));
    cluster.use_exec(&planner, "v1", "token --cluster-name prod");
    planner.write(
        "static",
        cluster.kubeconfig(json!({ "token": planner.token("").token() })),
    );
    let kubectl = [
        ("kubectl, static token", "static"),
        ("kubectl, ekstoken", ".kube/config"),
    ];
    let kubectl = kubectl.map(|(name, file)| {
        case(
            name,
            &planner,
            peer("kubectl", &format!("--kubeconfig {file} get ns")),
            2,
        )
    });
    // The difference is small beside kubectl's own spread, so it takes many rounds to see.
    samples.extend(measure(500, &kubectl));

    drop(cluster);
    print_ratios(&print_table(&samples));
    let size = ekstoken().metadata().unwrap().len();
    println!(
        "\nThe binary is {:.1} MB. The default store was: {}.",
        size as f64 / 1e6,
        store.unwrap_or("files")
    );
    println!();
    large_files::run();
}

/// A home with keys, an SSO sign-in, and `extra` other profiles and cache entries.
fn home(extra: usize) -> Rig {
    let rig = Rig::signed_in();
    let sso = |name: &str| {
        format!(
            "[profile {name}]\nsso_session = work\nsso_account_id = 111122223333\nsso_role_name = Dev\nregion = eu-west-1\n\n"
        )
    };
    let others: String = (0..extra)
        .map(|index| sso(&format!("account-{index}")))
        .collect();
    let session = "[sso-session work]\nsso_start_url = https://made-up.awsapps.com/start\nsso_region = eu-west-1\n\n";
    rig.write(".aws/config", format!("{session}{}{others}", sso("sso")));
    rig.write(
        ".aws/credentials",
        format!("[keys]\n{}", rig.aws.user("dev").as_settings()),
    );
    rig.sso_sign_in("work", 8 * 3600);
    rig.token(&format!("--role-arn {}", rig.aws.role("apply")))
        .ok();
    let entry = rig.files(".cache/ekstoken").remove(0);
    (0..extra).for_each(|index| {
        _ = std::fs::copy(&entry, entry.with_file_name(format!("{index:064x}"))).unwrap()
    });
    rig
}

fn print_ratios(medians: &BTreeMap<&str, f64>) {
    println!("\n| Ratio of medians | Measured | Target |\n|---|---|---|");
    let ratio = |over: &str, under: &str, target: &str| {
        let ratio = medians[over] / medians[under];
        println!(
            "| {over} / {under} | {ratio:.0$} | {target} |",
            if ratio < 10.0 { 2 } else { 0 }
        );
    };
    for keys in ["Environment keys", "Profile keys"] {
        ratio(keys, "`/bin/true`", "at most 2");
        ratio("AWS CLI", keys, "at least 250");
        ratio("aws-iam-authenticator (a 2019 build)", keys, "at least 25");
    }
    for cached in medians.keys().filter(|name| name.ends_with("store")) {
        ratio(cached, "`/bin/true`", "at most 3");
    }
    ratio("AWS CLI, AssumeRole", "Cold AssumeRole", "at least 30");
    ratio("kubectl, ekstoken", "kubectl, static token", "at most 1.05");
    ratio(
        "Cached role, 1,000 profiles and entries",
        "Cached role, file store",
        "at most 2",
    );
    ratio(
        "Cached role, 10,000 profiles and entries",
        "Cached role, file store",
        "none",
    );
}
