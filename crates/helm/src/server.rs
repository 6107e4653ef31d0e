//! Which server is asked: `--server`, else the exec info's, else the one that EKS names.

use std::time::Duration;

use ekstoken_args::{ServerArg, VerifyOptions};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Roots, Server, TimeBudget};
use ekstoken_base::names::Switch;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::{self, EXEC_INFO_VARIABLE};
use ekstoken_broker::{AddressCache, ClusterAddress, Eks, EntryId, Permit, Resolver, VerifyMode};

use crate::api::{ClusterClient, Dialer};
use crate::decision::NamedBy;
use crate::messages::Objection;
use crate::provider::Provider;

/// The time for a call that the check can do without, such as the lookup in EKS.
pub const SIDE_CALL_TIME: Duration = Duration::from_secs(2);

/// The server to ask, with a client for it.
pub struct ChosenServer {
    pub client: ClusterClient,
    pub named_by: NamedBy,
    /// The address and its entry, if it is an earlier answer from EKS.
    cached: Option<(ClusterAddress, EntryId)>,
    /// Whether a certificate that is not trusted may only mean that ekstoken was given no
    /// authority, where the client has one.
    may_lack_authority: bool,
}

impl ChosenServer {
    pub fn find(permit: &Permit) -> Result<Self, Objection> {
        if let Some(server) = named_by_client(permit).map_err(Objection::Unreachable)? {
            return Self::new(server, NamedBy::Client, permit).map_err(Objection::Unreachable);
        }
        Self::in_eks(permit, || describe(permit)).map_err(Objection::NoServer)
    }

    /// Asks EKS again about a cached address that leads nowhere, since the cluster may have been
    /// created again. Says whether it has moved. If EKS does not answer, the address stays.
    pub fn follow_move(&mut self, permit: &Permit) -> bool {
        let Some((old, entry)) = self.cached.take() else {
            return false;
        };
        let new = match describe(permit) {
            Ok(address) if address != old => address,
            _ => return false,
        };
        AddressCache::new(permit.session().broker()).evict(&entry);
        match Self::in_eks(permit, || Ok(new)) {
            Ok(moved) => *self = moved,
            Err(_) => return false,
        }
        true
    }

    /// What a call that got no answer from Kubernetes means.
    pub fn objection_to(&self, error: Error) -> Objection {
        if error.is_certificate_fault && self.may_lack_authority {
            return Objection::NoServer(error);
        }
        Objection::Unreachable(error)
    }

    fn in_eks(permit: &Permit, describe: impl FnOnce() -> Result<ClusterAddress>) -> Result<Self> {
        let (request, broker) = (permit.session().request(), permit.session().broker());
        let eks = Eks::new(broker.aws(), permit.credentials(), request.endpoint_url())?;
        let found =
            AddressCache::new(broker).obtain(&eks, request.required_cluster()?, describe)?;
        let address = found.entry.address;
        let mut chosen = Self::new(server_at(address.clone())?, NamedBy::Eks, permit)?;
        chosen.cached = found
            .status
            .entry_used()
            .map(|entry| (address, entry.clone()));
        Ok(chosen)
    }

    fn new(mut server: Server, named_by: NamedBy, permit: &Permit) -> Result<Self> {
        let (request, broker) = (permit.session().request(), permit.session().broker());
        let mut client_env = &broker.host().env;
        if let Some(provider) = Provider::find(broker.host()) {
            add_provider_variables(&mut server, client_env)?;
            // An `HTTPS_PROXY` in exec's `env` is for AWS. The provider goes by its own.
            client_env = provider.process().environment().unwrap_or(client_env);
        }
        add_flags(&mut server, &request.options.verify)?;
        let is_strict = request.verify_mode == VerifyMode::Strict;
        Ok(Self {
            client: Dialer::new(broker.aws().http(), client_env).client(&server)?,
            named_by,
            cached: None,
            may_lack_authority: matches!(server.roots, Roots::System) && !is_strict,
        })
    }
}

/// The server at an address that EKS gave.
pub fn server_at(address: ClusterAddress) -> Result<Server> {
    let named_by = "the cluster's certificate authority".to_owned();
    let roots = http::authority(&address.ca_data, named_by)?;
    Ok(Server::at(address.endpoint, roots))
}

fn named_by_client(permit: &Permit) -> Result<Option<Server>> {
    let session = permit.session();
    if let Some(ServerArg::Url(url)) = &session.request().options.verify.server {
        return Ok(Some(Server::at(url.clone(), Roots::System)));
    }
    server_in_exec_info(&session.broker().host().env)
}

/// A client sends its cluster only if its exec entry sets `provideClusterInfo`.
fn server_in_exec_info(env: &Environment) -> Result<Option<Server>> {
    let info = host::raw_exec_info(env).unwrap_or_default();
    let cluster = &info["spec"]["cluster"];
    let text = |field: &str| cluster[field].as_str().filter(|text| !text.is_empty());
    let Some(address) = text("server") else {
        return Ok(None);
    };
    let invalid = |rule: String| {
        Kind::Input.error(
            format!("the server in {EXEC_INFO_VARIABLE} is invalid: {rule}"),
            "Correct the kubeconfig, or give --server",
        )
    };
    let roots = match text("certificate-authority-data") {
        Some(data) => {
            let named_by = format!("the certificate authority in {EXEC_INFO_VARIABLE}");
            http::authority(data, named_by)?
        }
        None if cluster["insecure-skip-tls-verify"] == true => Roots::Unverified,
        None => Roots::System,
    };
    let proxy_url = text("proxy-url").map(str::parse).transpose();
    Ok(Some(Server {
        url: http::server_url(address).map_err(invalid)?,
        roots,
        proxy_url: proxy_url.map_err(invalid)?,
        tls_server_name: text("tls-server-name").map(str::to_owned),
    }))
}

/// The providers take these variables for the settings that their block leaves out.
/// <https://github.com/hashicorp/terraform-provider-helm/blob/v3.1.2/helm/provider.go>
fn add_provider_variables(server: &mut Server, env: &Environment) -> Result<()> {
    if let Some(url) = env.parsed("KUBE_PROXY_URL")? {
        server.proxy_url = Some(url);
    }
    if let Some(name) = env.get("KUBE_TLS_SERVER_NAME") {
        server.tls_server_name = Some(name.to_owned());
    }
    if let Ok(Some(Switch::On)) = env.parsed("KUBE_INSECURE") {
        server.roots = Roots::Unverified;
    }
    Ok(())
}

/// An empty value is one that is null, or unknown at plan time.
fn add_flags(server: &mut Server, flags: &VerifyOptions) -> Result<()> {
    let is_insecure = flags
        .insecure_skip_tls_verify
        .unwrap_or(matches!(server.roots, Roots::Unverified));
    if is_insecure {
        server.roots = Roots::Unverified;
    } else if let Some(data) = non_empty(&flags.ca_data) {
        server.roots = http::authority(data, "--ca-data".to_owned())?;
    } else if matches!(server.roots, Roots::Unverified) {
        server.roots = Roots::System;
    }
    if let Some(name) = non_empty(&flags.tls_server_name) {
        server.tls_server_name = Some(name.to_owned());
    }
    if let Some(url) = &flags.proxy_url {
        server.proxy_url = Some(url.clone());
    }
    Ok(())
}

fn non_empty(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().filter(|value| !value.is_empty())
}

/// Asks EKS as the signer. A role that was made for the cluster often has no IAM permission at all,
/// so after a denial the caller that assumed it asks, if it is in the same account.
fn describe(permit: &Permit) -> Result<ClusterAddress> {
    let (request, broker) = (permit.session().request(), permit.session().broker());
    let is_optional = request.verify_mode != VerifyMode::Strict;
    let _budget = is_optional.then(|| TimeBudget::start(SIDE_CALL_TIME));
    let ask_as = |credentials| {
        let eks = Eks::new(broker.aws(), credentials, request.endpoint_url())?;
        eks.describe_cluster(request.required_cluster()?)?.address()
    };
    let denial = match ask_as(permit.credentials()) {
        Err(error) if error.is_access_denied() => error,
        answer => return answer,
    };
    let (Some(signer), Some(mut caller)) = (permit.identity(), permit.session().role_assumer())
    else {
        return Err(denial);
    };
    match Resolver::new(broker).identify(&mut caller) {
        Ok(identity) if identity.account() == signer.account() => ask_as(caller.credentials()),
        _ => Err(denial),
    }
}
