//! What a search covers, and how it reports what it could not.

use std::time::Duration;

use serde_json::json;

use super::{REGIONS, SEARCH, account, arn, dev_role, signed_in_to_sso, with_fleet};
use crate::kubeconfig::CONFIG;
use crate::rig::Rig;
use crate::simulator::Fault;

const CREDENTIALS: &str = "GET /federation/credentials";

#[test]
fn forty_accounts_are_searched_in_parallel_with_one_session_each() {
    let mut rig = signed_in_to_sso();
    let arns = rig.aws.fleet(&REGIONS, "https://any.example", "Q0E=");
    rig.aws.world().latency = Duration::from_millis(30);
    rig.write(".aws/credentials", "[other]\n");
    rig.set("AWS_PROFILE", "other")
        .set("EKSTOKEN_CACHE", "none");
    rig.write(CONFIG, "current-context: mine\n");

    let run = rig.run(&format!("{SEARCH} --regions {}", REGIONS.join(",")));
    assert_eq!(run.ok().leaks_nothing().stderr, "");
    assert_eq!(rig.names(CONFIG, "contexts"), arns);
    let file = rig.yaml(CONFIG);
    assert_eq!(file["current-context"], "mine");
    let args = "token --cluster-name app-01 --region us-east-1 --sso-session work --sso-role Dev \
        --account 100000000001";
    assert_eq!(
        file["users"][1]["user"]["exec"]["args"],
        json!(shlex::split(args))
    );
    let actions = ["GET /assignment/accounts", CREDENTIALS, "GET /clusters"];
    assert_eq!(actions.map(|action| rig.aws.count(action)), [3, 40, 160]);
    let most = rig.aws.world().most_delayed_at_once;
    assert!((2..=32).contains(&most), "{most}");

    let first = rig.read(CONFIG);
    rig.run(&format!("{SEARCH} --regions all")).ok();
    assert_eq!(
        rig.read(CONFIG),
        first.replace(&REGIONS.join(" --regions "), "all")
    );
}

#[test]
fn ec2_is_asked_in_a_region_that_every_account_has() {
    let rig = with_fleet(&[(0, "eu-west-1", "a")]);
    let config = rig.read(".aws/config").replace("eu-west-1", "af-south-1");
    rig.write(".aws/config", config);
    rig.run(&format!("{SEARCH} --regions all")).ok();
    let world = rig.aws.world();
    let mut calls = world.calls.iter();
    let call = calls.find(|call| call.action == "DescribeRegions").unwrap();
    assert!(
        call.request
            .header("authorization")
            .unwrap()
            .contains("/us-east-1/ec2/")
    );
}

#[test]
fn leaving_an_sso_account_is_a_change_of_signer() {
    let mut rig = with_fleet(&[(0, "eu-west-1", "a")]);
    rig.run(&format!("{SEARCH} --regions eu-west-1")).ok();
    let user = format!("arn:aws:iam::{}:user/dev", account(0));
    let keys = rig.aws.world().issue(user, None);
    rig.export(&keys)
        .run("kubeconfig add --name a --region eu-west-1 --force")
        .ok()
        .stderr_has("changes from signing with --account 100000000000 --sso-role Dev")
        .lacks("loses");
}

#[test]
fn what_holds_nothing_is_skipped_by_reason_and_is_no_failure() {
    let mut clusters: Vec<_> = (0..7).map(|number| (number, "eu-west-1", "a")).collect();
    clusters.push((0, "af-south-1", "south"));
    let rig = with_fleet(&clusters);
    let mut world = rig.aws.world();
    world.portal.unassigned = (2..7).map(account).collect();
    world.eks.regions_off.push((account(1), "af-south-1"));
    world
        .eks
        .clusters
        .get_mut(&arn(1, "eu-west-1", "a"))
        .unwrap()["status"] = json!("CREATING");
    drop(world);
    rig.write(CONFIG, "current-context: mine\n");

    let run = rig.run(&format!(
        "{SEARCH} --regions 'eu-west-1, AF-South-1,us-east-1'"
    ));
    assert_eq!(
        run.ok().stderr,
        "ekstoken: skipped af-south-1 in team-1 (100000000001): \
         the account has not enabled the region.\n\
         ekstoken: skipped a in eu-west-1 in team-1 (100000000001): the cluster is CREATING.\n\
         ekstoken: skipped team-2 (100000000002), team-3 (100000000003), team-4 (100000000004) \
         and 2 more: you are not assigned that role there.\n"
    );
    let expected = [arn(0, "af-south-1", "south"), arn(0, "eu-west-1", "a")];
    assert_eq!(rig.names(CONFIG, "contexts"), expected);

    rig.run(&format!(
        "{SEARCH} --regions all --verbose --kubeconfig all"
    ))
    .ok()
    .stderr_has("team-6 (100000000006): you are not")
    .lacks("not enabled");
    assert_eq!(rig.names("all", "contexts"), expected);

    rig.run(&format!(
        "{SEARCH} --regions us-east-1 --kubeconfig new/none"
    ))
    .ok()
    .stderr_has("found no cluster as team-0");
    assert!(!std::fs::exists(rig.path("new")).unwrap());
}

#[test]
fn what_cannot_be_read_fails_the_run_after_the_rest_is_written() {
    let rig = with_fleet(&[0, 1, 2].map(|number| (number, "eu-west-1", "a")));
    rig.aws.world().eks.regions_rejecting = vec!["us-east-1"];
    rig.aws.world().eks.outsiders = vec![dev_role(0), dev_role(2)];
    let run = rig.run(&format!("{SEARCH} --regions eu-west-1,us-east-1"));
    run.exits(6)
        .stdout_has("Added new context")
        .stderr_has("cannot search us-east-1 in team-0 (100000000000), us-east-1 in team-1")
        .stderr_has("EKS ListClusters failed (UnrecognizedClientException")
        .stderr_has("the search is incomplete, since 3 of its lookups failed")
        .leaks_nothing();
    assert_eq!(run.stderr.lines().count(), 4, "{run}");
    assert_eq!(rig.names(CONFIG, "contexts"), [arn(1, "eu-west-1", "a")]);

    let outage = Fault::Error(503, "ServiceUnavailableException");
    rig.aws.fail_action("GET /clusters/a", 5, outage);
    rig.run(&format!("{SEARCH} --region eu-west-1")).exits(7);
}

#[test]
fn one_cause_is_one_error() {
    let rig = with_fleet(&[0, 1, 2].map(|number| (number, "eu-west-1", "a")));
    let fails = |options: &str, code, words: &str| {
        rig.run(&format!("{SEARCH} --cache-store none {options}"))
            .fails(code, words);
    };
    fails("", 2, "no region is set");
    fails("--regions eu-west-1,", 2, "--regions");
    fails("--regions all --profiles a", 2, "cannot be used with");
    fails(
        "--regions all --account 999999999999",
        6,
        "lists no account 9999",
    );
    rig.run("kubeconfig add --all --sso-session work --regions all")
        .fails(2, "Add --sso-role");
    for option in ["--regions all", "--profiles a", "--prune"] {
        rig.run(&format!("kubeconfig add --name a {option}"))
            .exits(2);
    }

    let unknown_key = Fault::Error(403, "UnrecognizedClientException");
    rig.aws.fail_action("GET /clusters", 3, unknown_key);
    fails("--regions eu-west-1", 6, "Check that the key is active");
    rig.aws.world().eks.denied.push("DescribeRegions");
    fails("--regions all", 6, "Allow ec2:DescribeRegions");
    rig.aws.world().portal.unassigned = (0..3).map(account).collect();
    fails("--regions all", 6, "in any of the accounts");

    rig.aws.world().portal.unassigned.clear();
    let login = "Run `ekstoken login --sso-session work`";
    let ended = Fault::Error(401, "UnauthorizedException");
    rig.aws.fail_action(CREDENTIALS, 2, ended);
    fails("--regions eu-west-1", 5, login);
    rig.aws.world().sso.access_tokens.clear();
    fails("--regions eu-west-1", 5, login);
    assert!(!std::fs::exists(rig.path(".kube")).unwrap());
}

#[test]
fn throttling_that_outlasts_a_calls_own_retries_is_waited_out() {
    let rig = with_fleet(&[(0, "eu-west-1", "a")]);
    for action in [CREDENTIALS, "GET /clusters", "GET /clusters/a"] {
        let throttled = Fault::Error(429, "TooManyRequestsException");
        rig.aws.fail_action(action, 6, throttled);
    }
    rig.run(&format!("{SEARCH} --regions eu-west-1")).ok();
    assert_eq!(rig.names(CONFIG, "contexts"), [arn(0, "eu-west-1", "a")]);
}

#[test]
fn a_server_that_repeats_its_page_token_is_not_followed() {
    for action in ["GET /assignment/accounts", "GET /clusters"] {
        let rig = with_fleet(&[(0, "eu-west-1", "a")]);
        let page = json!({ "accountList": [], "clusters": [], "nextToken": "again" });
        rig.aws
            .fail_action(action, 9, Fault::Reply(200, page.to_string()));
        rig.run(&format!("{SEARCH} --regions eu-west-1"))
            .fails(6, "offers the same page again");
        assert_eq!(rig.aws.count(action), 2);
    }
}

#[test]
fn a_region_is_taken_to_be_off_only_if_the_keys_work_elsewhere() {
    let mut rig = Rig::with_clusters(&["prod"]);
    let off = (crate::simulator::ACCOUNT.to_owned(), "af-south-1");
    rig.aws.world().eks.regions_off.push(off);
    rig.run("kubeconfig add --all --regions af-south-1")
        .ok()
        .stderr_has("skipped af-south-1 in this account");
    rig.set("AWS_ACCESS_KEY_ID", "AKIAUNKNOWN000000000");
    rig.run("kubeconfig add --all --regions af-south-1")
        .fails(6, "InvalidClientTokenId");
}
