//! How to reach a cluster's API server.

use ureq::http::Uri;
use ureq::unversioned::transport::{ConnectionDetails, Connector, RustlsConnector, Transport};

use super::proxy::ProxyUrl;
use super::trust::Roots;
use crate::names::Endpoint;

/// An API server, with the settings that a Kubernetes client has for the way there.
#[derive(Clone)]
pub struct Server {
    pub url: Endpoint,
    pub roots: Roots,
    pub proxy_url: Option<ProxyUrl>,
    /// The name to expect in the certificate, where the URL is that of a port forward.
    pub tls_server_name: Option<String>,
}

impl Server {
    /// A server that is reached at its own address.
    pub fn at(url: Endpoint, roots: Roots) -> Self {
        Self {
            url,
            roots,
            proxy_url: None,
            tls_server_name: None,
        }
    }
}

/// Reads a server's URL as Kubernetes clients do, which let the scheme be left out.
pub fn server_url(address: &str) -> Result<Endpoint, String> {
    if address.contains("://") {
        address.parse()
    } else {
        format!("https://{address}").parse()
    }
}

/// ureq's TLS step, with a server name of our choice. ureq itself takes the name from the URL.
#[derive(Debug)]
pub(super) struct NamedTls {
    connector: RustlsConnector,
    server_name: Option<String>,
}

impl NamedTls {
    pub(super) fn new(server_name: Option<String>) -> Self {
        Self {
            connector: RustlsConnector::default(),
            server_name,
        }
    }
}

impl<In: Transport> Connector<In> for NamedTls {
    type Out = <RustlsConnector as Connector<In>>::Out;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let Some(name) = self.server_name.as_deref().filter(|_| details.needs_tls()) else {
            return self.connector.connect(details, chained);
        };
        let uri = Uri::builder()
            .scheme("https")
            .authority(name)
            .path_and_query("/")
            .build()?;
        let renamed = ConnectionDetails {
            uri: &uri,
            addrs: details.addrs.clone(),
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        self.connector.connect(&renamed, chained)
    }
}
