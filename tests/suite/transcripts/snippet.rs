//! `snippet`.

use super::check;
use crate::rig::Rig;

#[test]
fn each_provider_and_source_of_the_host() {
    check(
        "snippet",
        &Rig::new(),
        "Nobody is signed in.",
        &[
            "ekstoken snippet --cluster-name prod --region eu-west-1 --plan-role ci-plan",
            "ekstoken snippet -i prod --provider helm2,kubectl --host-from variables",
            "ekstoken snippet -i prod --provider kubernetes --command bin/ekstoken --profile work",
            "ekstoken snippet -i prod --alias east",
            "ekstoken snippet",
            "ekstoken snippet -i prod --provider helm2,helm3",
        ],
    );
}
