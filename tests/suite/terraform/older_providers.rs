//! The helm 2.17, kubernetes 2.38 and kubectl providers, configured by `snippet`.

use super::{REFUSAL, RELEASE, STOPPING, TYPED, objects, seen};
use crate::rig::{Cluster, Module, Rig};
use crate::simulator::role_arn;

in_both!(their_snippets_apply_and_destroy_and_a_refusal_stops_none);

const KUBECTL_MANIFEST: &str = r#"resource "kubectl_manifest" "manifest" {
  yaml_body = yamlencode({
    apiVersion = "v1", kind = "ConfigMap", metadata = { name = "manifest", namespace = "default" }
  })
}
"#;

const RESOURCES: [&str; 3] = [
    "helm_release.release",
    "kubectl_manifest.manifest",
    "kubernetes_config_map_v1.typed",
];

fn their_snippets_apply_and_destroy_and_a_refusal_stops_none(program: &'static str) {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let snippet = rig.run(
        "snippet -i prod --plan-role plan --host-from variables \
         --provider kubernetes,helm2,kubectl",
    );
    rig.write("module/providers.tf", &snippet.ok().stdout);
    rig.set("TF_VAR_cluster_endpoint", &cluster.url)
        .set("TF_VAR_cluster_ca_data", cluster.ca_data());
    let hcl = format!("{TYPED}{KUBECTL_MANIFEST}{RELEASE}");
    let module = Module::init_with_older_providers(&mut rig, program, &hcl);
    module
        .run(&rig, "version")
        .says("helm v2.17.0")
        .says("kubectl v2.1.3")
        .says("kubernetes v2.38.0");

    module
        .run(rig.become_role("apply"), "apply -auto-approve")
        .ok();
    assert_eq!(
        (seen(&rig), objects(&rig, &cluster)),
        (vec![role_arn("apply")], 3)
    );

    // helm 2.x misses a release only if it is really gone, so that is no finding.
    let secrets = cluster.admin(&rig, "get secrets -l owner=helm -o yaml");
    let secrets = rig.write("release.yaml", &secrets.ok().stdout);
    cluster.admin(&rig, "delete secrets -l owner=helm").ok();
    module.run(&rig, "plan -out gone").ok().says("1 to add");
    rig.write("shown", &module.run(&rig, "show -json gone").ok().stdout);
    rig.run("scan module/gone shown").ok();
    cluster.admin(&rig, &format!("create -f {secrets}")).ok();
    seen(&rig);

    rig.become_role("plan");
    for target in RESOURCES {
        let run = module.run(&rig, &format!("destroy -auto-approve -target {target}"));
        run.exits(1)
            .says(&format!("no kind \"{REFUSAL}"))
            .leaks_nothing();
        assert!(!run.has(STOPPING), "{run}");
        assert_eq!(module.resources(&rig), RESOURCES, "{run}");
    }
    // Without a refresh, it is the deletion that is refused.
    module
        .run(&rig, "destroy -auto-approve -refresh=false")
        .exits(1)
        .says(REFUSAL);
    assert_eq!(module.resources(&rig), RESOURCES);
    assert_eq!((seen(&rig), objects(&rig, &cluster)), (vec![], 3));

    module
        .run(rig.become_role("apply"), "destroy -auto-approve")
        .ok()
        .says("3 destroyed");
    assert_eq!(
        (seen(&rig), objects(&rig, &cluster)),
        (vec![role_arn("apply")], 0)
    );
}
