//! Which server is asked: `--server`, else the exec info's, else the one that EKS names.

use ekstoken_args::ServerArg;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Roots, Server};
use ekstoken_base::iam::Identity;
use ekstoken_base::names::{ClusterName, Endpoint};
use ekstoken_base::os::host::{self, EXEC_INFO_VARIABLE};
use ekstoken_broker::{AddressCache, Cluster, Eks, EntryId, Permit, Session};

use crate::api::ClusterClient;
use crate::endpoint::server_at;
use crate::lookup::{EksCaller, EksLookup};
use crate::target::TargetCluster;

/// What named the server.
pub enum ServerSource {
    Flag,
    ExecInfo,
    Eks,
    /// An earlier answer from EKS, in this cache entry.
    Cache(EntryId),
}

/// The server to ask, with a client for it.
pub struct ChosenServer {
    pub url: Endpoint,
    pub source: ServerSource,
    pub client: ClusterClient,
}

/// Everything that decides which server is asked.
pub struct ServerFinder<'a> {
    pub session: &'a Session<'a>,
    pub cluster: &'a ClusterName,
}

impl<'a> ServerFinder<'a> {
    pub fn find(&self, permit: &Permit) -> Result<ChosenServer> {
        let flags = &self.session.request().options.verify;
        let (mut server, source) = if let Some(ServerArg::Url(url)) = &flags.server {
            let server = Server {
                url: url.clone(),
                roots: Roots::System,
                proxy_url: None,
            };
            (server, ServerSource::Flag)
        } else if let Some(server) = self.server_in_exec_info()? {
            (server, ServerSource::ExecInfo)
        } else {
            self.server_in_eks(permit).map_err(with_way_round_eks)?
        };
        if let Some(data) = self.ca_data() {
            server.roots = http::authority(data, "--ca-data".to_owned())?;
        }
        let client = ClusterClient::new(&server, self.session.broker().aws().http())?;
        Ok(ChosenServer {
            url: server.url,
            source,
            client,
        })
    }

    /// `--ca-data`. An empty value is unknown at plan time.
    pub fn ca_data(&self) -> Option<&str> {
        let flags = &self.session.request().options.verify;
        flags.ca_data.as_deref().filter(|data| !data.is_empty())
    }

    /// Removes a cached address, so that the next search asks EKS.
    pub fn forget(&self, id: &EntryId) {
        AddressCache::new(self.session.broker()).evict(id);
    }

    /// A client sends its cluster only if its exec entry sets `provideClusterInfo`.
    fn server_in_exec_info(&self) -> Result<Option<Server>> {
        let info = host::raw_exec_info(&self.session.broker().host().env).unwrap_or_default();
        let cluster = &info["spec"]["cluster"];
        let text = |field: &str| cluster[field].as_str().filter(|text| !text.is_empty());
        let Some(address) = text("server") else {
            return Ok(None);
        };
        let url = http::server_url(address).map_err(|rule| {
            Kind::Input.error(
                format!("the server in {EXEC_INFO_VARIABLE} is invalid: {rule}"),
                "Correct the kubeconfig, or give --server",
            )
        })?;
        let roots = match text("certificate-authority-data") {
            Some(data) => http::authority(
                data,
                format!("the certificate authority in {EXEC_INFO_VARIABLE}"),
            )?,
            None if cluster["insecure-skip-tls-verify"] == true => Roots::Unverified,
            None => Roots::System,
        };
        let proxy_url = text("proxy-url").map(str::to_owned);
        Ok(Some(Server {
            url,
            roots,
            proxy_url,
        }))
    }

    fn server_in_eks(&self, permit: &Permit) -> Result<(Server, ServerSource)> {
        let broker = self.session.broker();
        let eks = Eks::new(
            broker.aws(),
            permit.credentials(),
            self.session.request().endpoint_url(),
        )?;
        let describe = || self.describe(&eks, permit)?.address();
        let cached = AddressCache::new(broker).obtain(&eks, self.cluster, describe)?;
        let source = match cached.status.entry_used() {
            Some(id) => ServerSource::Cache(id.clone()),
            None => ServerSource::Eks,
        };
        Ok((server_at(cached.entry.address)?, source))
    }

    /// Asks as the signer, and then as the caller. STS is asked who they are only after a denial.
    fn describe(&self, eks: &Eks, permit: &Permit) -> Result<Cluster> {
        let denial = match eks.describe_cluster(self.cluster) {
            Err(error) if error.is_access_denied() => error,
            answer => return answer,
        };
        let identity = self.identify(permit)?;
        let lookup = self.lookup(&identity, permit);
        let answer = lookup.ask_as_caller(|eks| eks.describe_cluster(self.cluster));
        answer.unwrap_or(Err(denial))
    }

    /// Asks STS whatever the cache holds, as the cluster does.
    pub fn identify(&self, permit: &Permit) -> Result<Identity> {
        self.session.broker().ask_identity(permit.credentials())
    }

    pub fn lookup(&self, identity: &'a Identity, permit: &'a Permit) -> EksLookup<'a> {
        let signer = EksCaller {
            identity,
            credentials: permit.credentials(),
        };
        let target = TargetCluster::new(self.cluster, None, None);
        EksLookup::new(self.session, &target, vec![signer])
    }
}

fn with_way_round_eks(mut error: Error) -> Error {
    error.cause = format!("--verify cannot find the cluster: {}", error.cause);
    error.remedy += ", or give --server and --ca-data";
    error
}
