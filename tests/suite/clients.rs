//! Real kubectl and Helm against a real API server.

use crate::rig::{Cluster, Rig};
use crate::simulator::role_arn;

#[test]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_and_helm_authenticate_as_the_role_asked_for() {
    let rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    let (plan, apply) = (rig.aws.role("plan"), rig.aws.role("apply"));

    for (version, role) in [("v1", &plan), ("v1beta1", &apply)] {
        cluster.use_exec(
            &rig,
            version,
            &format!("token --cluster-name prod --role-arn {role}"),
        );
        assert_eq!(rig.kubectl_user(""), **role);
    }

    rig.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
    );
    // The API server remembers a token for 10 s, so Helm's must differ from kubectl's.
    let as_helm = format!("token --cluster-name prod --role-arn {apply} --session-name helm");
    cluster.use_exec(&rig, "v1beta1", &as_helm);
    rig.aws.world().authenticated.clear();
    rig.tool("helm", "install first ./chart").ok();
    let mut seen = rig.aws.world().authenticated.clone();
    seen.dedup();
    assert_eq!(seen, [role_arn("apply")]);
    cluster.use_exec(
        &rig,
        "v1",
        &format!("token --cluster-name prod --role-arn {plan} --plan-role plan"),
    );
    rig.tool("helm", "list").ok().says("first");
    rig.tool("helm", "install second ./chart")
        .exits(1)
        .says(&format!("User \"{plan}\" cannot create"));

    cluster.use_exec(
        &rig,
        "v1",
        &format!("token --cluster-name another --role-arn {apply}"),
    );
    rig.tool("kubectl", "get --raw /api")
        .exits(1)
        .says("You must be logged in");

    cluster.use_exec(&rig, "v1", "token --cluster-name prod --expect-role apply");
    rig.tool("kubectl", "get --raw /api")
        .exits(1)
        .says("ekstoken: refused: arn:aws:iam::111122223333:user/dev is not the expected role");
}
