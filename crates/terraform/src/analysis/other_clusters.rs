//! The evidence that a provider is for another kind of cluster: a resource's type, a module's
//! source or a command. A name that someone chose is none.

use ekstoken_entry::program_of;

use super::address::Address;
use super::value::{Source, Value};

/// The providers of other clouds and of local clusters. Their resources' types start with these.
const PROVIDERS: [&str; 20] = [
    "alicloud",
    "azapi",
    "azuread",
    "azurerm",
    "civo",
    "digitalocean",
    "exoscale",
    "google",
    "hcloud",
    "ibm",
    "k3d",
    "kind",
    "linode",
    "minikube",
    "oci",
    "ovh",
    "rke",
    "scaleway",
    "talos",
    "vultr",
];
const COMMANDS: [&str; 6] = [
    "az",
    "doctl",
    "gcloud",
    "gke-gcloud-auth-plugin",
    "kubelogin",
    "oci",
];

pub fn is_other_type(resource_type: &str) -> bool {
    let provider = resource_type.split_once('_');
    provider.is_some_and(|(provider, _)| PROVIDERS.contains(&provider))
}

/// A registry address ends in its provider, and a repository is named `terraform-PROVIDER-NAME`.
pub fn is_other_module(source: &str) -> bool {
    let address = source.split("//").next().unwrap_or_default();
    let is_for = |provider: &&str| {
        let is_in_registry = !source.starts_with('.') && address.ends_with(&format!("/{provider}"));
        is_in_registry || source.contains(&format!("/terraform-{provider}-"))
    };
    PROVIDERS.iter().any(is_for)
}

pub fn is_other_command(command: &Value) -> bool {
    let is_other = |it: &Value| {
        it.sketch()
            .is_some_and(|it| COMMANDS.contains(&&*program_of(it)))
    };
    command.alternatives().iter().all(is_other)
}

/// Whether every value that a setting can have, unless it is unset, comes from another cluster.
pub fn is_from_other_cluster(setting: &Value) -> bool {
    let mut values = setting
        .alternatives()
        .into_iter()
        .filter(|it| !it.is_unset());
    values.all(|value| value.all_sources().iter().any(shows_other_cluster))
}

fn shows_other_cluster(source: &Source) -> bool {
    let Some(address) = source.name() else {
        return *source == Source::OtherCluster;
    };
    let local = Address::parse(address).local;
    let resource = local.strip_prefix("data.").unwrap_or(&local);
    resource
        .split_once('.')
        .is_some_and(|(resource_type, _)| is_other_type(resource_type))
}
