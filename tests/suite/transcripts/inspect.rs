//! `inspect`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::check;
use crate::rig::Rig;
use crate::simulator::token_url;

fn with_credential() -> Rig {
    let mut rig = Rig::new();
    rig.become_role("ci-plan");
    rig.write("credential.json", &rig.token("").ok().stdout);
    rig
}

#[test]
fn offline() {
    check(
        "inspect/offline",
        &with_credential(),
        "credential.json is a fresh token of the role ci-plan.",
        &[
            "ekstoken inspect - < credential.json",
            "ekstoken inspect - --output json < credential.json",
        ],
    );
}

#[test]
fn asking_sts() {
    check(
        "inspect/sts",
        &with_credential(),
        "credential.json is a fresh token of the role ci-plan, for the cluster prod.",
        &[
            "ekstoken inspect - -i prod < credential.json",
            "ekstoken inspect - -i prod --output json < credential.json",
            "ekstoken inspect - -i staging < credential.json",
        ],
    );
}

#[test]
fn broken_rules() {
    let rig = Rig::signed_in();
    let url = token_url(&rig.token("").token()).unwrap().to_string();
    let url = url
        .replace("https:", "http:")
        .replace("Expires=60", "Expires=901");
    rig.write(
        "token",
        format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(url)),
    );
    check(
        "inspect/broken",
        &rig,
        "token is the user dev's, with its scheme and lifetime altered.",
        &[
            "ekstoken inspect - < token",
            "ekstoken inspect - --output json < token",
            "ekstoken inspect - < /dev/null",
            "echo '{}' | ekstoken inspect -",
            "ekstoken inspect credential.json",
        ],
    );
}
