//! Placeholders in `--alias` and `--user-alias`.

use super::{SEARCH, account, arn, with_fleet};
use crate::kubeconfig::CONFIG;
use crate::rig::Rig;

#[test]
fn an_accounts_name_stays_text() {
    let rig = with_fleet(&[(0, "eu-west-1", "a")]);
    let odd = "- \"x\": #{region} é\n\x1b[2J";
    let name = (account(0), odd.to_owned());
    rig.aws.world().portal.accounts.extend([name]);
    let off = (account(0), "af-south-1");
    rig.aws.world().eks.regions_off.push(off);
    let aliases = "--alias {account_name}/{{{name}}} --user-alias {account}-{region}";
    rig.run(&format!(
        "{SEARCH} --regions eu-west-1,af-south-1 {aliases}"
    ))
    .ok()
    .stderr_has("é\\n")
    .lacks("\x1b");
    let context = "- \"x\": #{region} é\\n\\u{1b}[2J/{a}";
    assert_eq!(rig.names(CONFIG, "contexts"), [context]);
    assert_eq!(rig.names(CONFIG, "users"), ["100000000000-eu-west-1"]);
}

#[test]
fn a_bad_alias_is_an_error_before_anything_is_written() {
    let rig = with_fleet(&[(0, "eu-west-1", "a"), (1, "eu-west-1", "a")]);
    let before = "clusters: [{name: kind, cluster: {server: 'https://kind'}}]\n\
        contexts: [{name: team-1, context: {cluster: kind}}]\n";
    rig.write(CONFIG, before);
    let fails = |options: &str, code, words: &str| {
        rig.run(&format!("{SEARCH} --regions eu-west-1 {options}"))
            .fails(code, words);
    };
    fails("--alias {nmae}", 2, "unknown placeholder");
    fails("--user-alias {profile}", 2, "{profile}, which has no value");
    assert!(rig.aws.actions().is_empty());

    let [first, second] = [0, 1].map(|number| arn(number, "eu-west-1", "a"));
    let clash = format!("{first} and {second} would both be called a.");
    fails("--alias {name}", 2, &clash);
    fails("--alias {account} --user-alias me", 2, "both be called me");
    fails("--alias {account_name}", 3, "the context of cluster kind");
    assert_eq!(rig.read(CONFIG), before);
}

#[test]
fn one_clusters_alias_follows_the_same_rules() {
    let rig = Rig::with_clusters(&["prod"]);
    rig.run("kubeconfig add --name prod --alias {team}")
        .fails(2, "unknown placeholder");
    for alias in ["{{team}}", "{name}.{{x}}"] {
        rig.run(&format!(
            "eks update-kubeconfig --name prod --alias {alias}"
        ))
        .ok();
    }
    assert_eq!(rig.names(CONFIG, "contexts"), ["{team}", "prod.{x}"]);
    for alias in ["{profile}", "{account_name}"] {
        rig.run(&format!("kubeconfig add --name prod --alias {alias}"))
            .fails(2, "has no value here");
    }
}
