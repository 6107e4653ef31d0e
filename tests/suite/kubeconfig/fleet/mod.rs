//! `kubeconfig add --all` over many accounts and regions.

mod keeping;
mod names;
mod profiles;
mod prune;
mod search;
mod tidy;
mod with_peers;

use crate::rig::Rig;

const REGIONS: [&str; 4] = ["eu-west-1", "us-east-1", "us-west-2", "eu-central-1"];
const START_URL: &str = "https://made-up.awsapps.com/start";
const SEARCH: &str = "kubeconfig add --all --sso-session work --sso-role Dev";

/// Signed in to the SSO session `work`, which lists no account yet. No region is set.
fn signed_in_to_sso() -> Rig {
    let mut rig = Rig::new();
    rig.unset("AWS_REGION");
    let session = format!("sso_start_url = {START_URL}\nsso_region = eu-west-1\n");
    rig.write(".aws/config", format!("[sso-session work]\n{session}"));
    rig.sso_sign_in("work", 3600);
    rig
}

fn account(number: usize) -> String {
    format!("1000000000{number:02}")
}

fn arn(number: usize, region: &str, name: &str) -> String {
    format!("arn:aws:eks:{region}:{}:cluster/{name}", account(number))
}

/// Each cluster has its account's number, its region and its name. Its account is `team-NUMBER`.
fn with_fleet(clusters: &[(usize, &str, &str)]) -> Rig {
    let rig = signed_in_to_sso();
    for &(number, region, name) in clusters {
        add_cluster(&rig, number, region, name);
    }
    rig
}

fn add_cluster(rig: &Rig, number: usize, region: &str, name: &str) {
    let server = format!("https://{name}.{region}.{number}.example");
    rig.aws
        .cluster_at(&arn(number, region, name), &server, "Q0E=");
    let accounts = &mut rig.aws.world().portal.accounts;
    accounts.insert(account(number), format!("team-{number}"));
}

fn dev_role(number: usize) -> String {
    let account = account(number);
    format!("arn:aws:iam::{account}:role/AWSReservedSSO_Dev_0123456789abcdef")
}
