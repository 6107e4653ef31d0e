//! The rules for helm 3.x, which takes a release that it cannot read for one that was deleted:
//! <https://github.com/hashicorp/terraform-provider-helm/issues/1669>.

use super::{Basis, Breach, ProviderModel};
use crate::analysis::{Method, Plugin, Source, Value};
use crate::finding::{self as rules, Level};

/// While the cluster's address is unknown, helm 3.x reads no release, and other providers fail.
pub fn cluster_in_same_root(model: &ProviderModel) -> Vec<Breach> {
    let place = model.place(&["host"]);
    let host = model.login.settings.setting("host");
    let mut of_host = host.iter().flat_map(Value::all_sources);
    // A plan shows whether any harm was in fact done.
    if model.basis == Basis::Source
        && let Some(Source::Deferred(lookup)) = of_host.find(|it| matches!(it, Source::Deferred(_)))
    {
        let (level, harm) = if model.provider.is_helm_3() {
            (Level::Replayed, "drops the releases from the state")
        } else {
            (
                Level::Warning,
                "fails to plan, since the provider then dials http://localhost",
            )
        };
        let fault = format!(
            "takes its host from {lookup}, which a plan does not read while what it depends on has \
             a change pending, so an upgrade of the cluster {harm}"
        );
        let remedy = "Take host and the certificate authority from the cluster's own resource or \
            module, as in `host = module.eks.cluster_endpoint`";
        let rule = rules::CLUSTER_IN_SAME_ROOT.at(level);
        return vec![Breach::new(rule, place, fault, remedy)];
    }
    if !model.provider.is_helm_3() {
        return Vec::new();
    }

    let plugins = model.login.plugins.iter();
    let names =
        plugins.flat_map(|it| [it.flag("--cluster-name"), it.flag("--cluster-id")].concat());
    let mut sources = host
        .into_iter()
        .chain(names)
        .flat_map(|it| it.all_sources());
    let Some(Source::Made(maker)) = sources.find(|it| matches!(it, Source::Made(_))) else {
        return Vec::new();
    };
    let fault = format!(
        "takes its cluster from {maker} in the same root, so a plan that replaces the cluster can \
         drop its releases from the state"
    );
    let remedy =
        "Move the releases to a root of their own, or gate each apply with `ekstoken scan`";
    vec![Breach::new(
        rules::CLUSTER_IN_SAME_ROOT,
        place,
        fault,
        remedy,
    )]
}

/// Without `--server`, ekstoken asks the cluster that EKS names, if it may ask EKS at all.
pub fn no_server(model: &ProviderModel) -> Vec<Breach> {
    let lacks_server = |plugin: &Plugin| {
        let is_read = plugin.call.is_ok() && plugin.unread.is_none();
        plugin.method == Method::Ekstoken
            && is_read
            && !plugin.has_flag("--server")
            && !plugin.turns_check_off()
    };
    if !model.provider.is_helm_3() || !model.login.plugins.iter().any(lacks_server) {
        return Vec::new();
    }
    vec![Breach::new(
        rules::NO_SERVER,
        model.place(&["exec", "args"]),
        "gives ekstoken no --server, so a cluster that is down or denies access may go unnoticed, \
         and its releases drop from the state",
        "Run `ekstoken terraform convert`, or add --server and --ca-data",
    )]
}
