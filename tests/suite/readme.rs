//! The README's examples, taken from the file. Its settings are run as they stand, and its output
//! is compared with the transcripts.

use crate::rig::{Cluster, Module, Rig};

const README: &str = include_str!("../../README.md");

/// The values that the manual shows where a transcript has a placeholder.
const SAMPLE_VALUES: [(&str, &str); 5] = [
    ("[PID]", "4242"),
    ("[HOME]", "/home/me"),
    ("[SPAN]", "59 min 59 s"),
    ("...XXXX", "...7Q2M"),
    ("YYYY-MM-DDThh:mm:ssZ", "2026-12-25T13:02:13Z"),
];

fn first_block(page: &'static str, language: &str) -> &'static str {
    let start = page.split_once(&format!("```{language}\n")).unwrap().1;
    start.split_once("```").unwrap().0
}

fn example(language: &str) -> &'static str {
    first_block(README, language)
}

fn with_sample_values(transcript: &str) -> String {
    let mut text = transcript.to_owned();
    for (placeholder, value) in SAMPLE_VALUES {
        text = text.replace(placeholder, value);
    }
    text
}

#[test]
fn the_refusal_is_the_transcripts() {
    let transcript = with_sample_values(include_str!("../transcripts/guard/plan-role.txt"));
    let shown = example("text").trim_end().replace('\n', " ");
    assert!(transcript.lines().any(|line| line == shown), "{shown}");
}

#[test]
fn the_whoami_example_is_the_transcripts() {
    let shown = first_block(include_str!("../../docs/troubleshooting.md"), "console");
    let (command, output) = shown.split_once('\n').unwrap();
    let step = format!("{command}\n--- exit code 0\n--- stdout\n{output}\n");
    let transcript = with_sample_values(include_str!("../transcripts/whoami/context.txt"));
    assert!(transcript.contains(&step), "{step}");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_provider_and_kubeconfig_examples_work() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(rig.unset("TF_DISABLE_PLUGIN_TLS"));
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    cluster.bind(&rig, &crate::simulator::role_arn("ci-plan"), "reader");

    let resource =
        "resource \"kubernetes_config_map_v1\" \"map\" {\n metadata {\n name = \"map\"\n }\n}\n";
    let module = Module::init(
        &mut rig,
        "terraform",
        &format!("{}{resource}", example("hcl")),
    );
    module
        .run(rig.become_role("ci-plan"), "plan -out saved")
        .ok();
    module
        .run(&rig, "apply saved")
        .exits(1)
        .says("role/ci-plan is a plan role");
    module.run(&rig, "plan -out saved").ok();
    module
        .run(rig.become_role("apply"), "apply saved")
        .ok()
        .says("1 added");

    let rest = format!(
        "clusters: [{{ name: prod, cluster: {{ server: '{}', certificate-authority: \
         ../cluster/ca.pem }} }}]",
        cluster.url
    );
    rig.write(".kube/config", format!("{}{rest}\n", example("yaml")));
    rig.tool("kubectl", "--cluster prod --user prod get configmap map")
        .ok();
}
