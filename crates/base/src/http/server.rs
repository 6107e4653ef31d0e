//! The address of a cluster's API server, and whom to trust there.

use base64::Engine;

use super::trust::Roots;
use crate::encoding::decode;
use crate::error::{Kind, Result};
use crate::names::Endpoint;

/// How to reach a cluster. Has no `Debug`: a proxy's URL may hold a password.
#[derive(Clone)]
pub struct Server {
    pub url: Endpoint,
    pub roots: Roots,
    pub proxy_url: Option<String>,
}

/// Reads a server's URL as Kubernetes clients do, which let the scheme be left out.
pub fn server_url(address: &str) -> std::result::Result<Endpoint, String> {
    if address.contains("://") {
        address.parse()
    } else {
        format!("https://{address}").parse()
    }
}

/// Reads a certificate authority as kubeconfigs and EKS give it: PEM, in base64.
pub fn authority(data: &str, named_by: String) -> Result<Roots> {
    let compact: String = data.split_whitespace().collect();
    let Ok(pem) = base64::engine::general_purpose::STANDARD.decode(compact) else {
        return Err(Kind::Input.error(
            format!("{named_by} is not base64"),
            "Give the PEM certificate in base64",
        ));
    };
    Ok(Roots::Pem {
        text: decode(&pem).text,
        named_by,
    })
}
