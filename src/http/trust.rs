//! Which certificate authorities a connection trusts.

use std::path::PathBuf;
use std::sync::Arc;

use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

use crate::base::error::{Kind, Result};
use crate::os::files::{self, MIB};

#[derive(Clone, Debug)]
pub enum Roots {
    /// The system's, or Mozilla's where the system has none.
    System,
    File {
        path: PathBuf,
        named_by: String,
    },
    /// A cluster's own authority.
    Pem {
        text: String,
        named_by: String,
    },
    Unverified,
}

impl Roots {
    pub(super) fn tls(&self) -> Result<TlsConfig> {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange; docs/security.md states the trade"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let config = TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(provider));
        Ok(match self {
            Self::System => config.root_certs(system()),
            Self::File { path, named_by } => {
                let pem = files::read_named(path, 8 * MIB, named_by)?;
                config.root_certs(from_pem(&pem, &format!("{} ({named_by})", path.display()))?)
            }
            Self::Pem { text, named_by } => config.root_certs(from_pem(text, named_by)?),
            Self::Unverified => config.disable_verification(true),
        }
        .build())
    }
}

fn system() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    if found.is_empty() {
        RootCerts::WebPki
    } else {
        found
            .iter()
            .map(|der| Certificate::from_der(der).to_owned())
            .collect::<Vec<Certificate>>()
            .into()
    }
}

fn from_pem(pem: &str, place: &str) -> Result<RootCerts> {
    let unindented: String = pem.lines().flat_map(|line| [line.trim(), "\n"]).collect();
    let certificates: Vec<Certificate> = ureq::tls::parse_pem(unindented.as_bytes())
        .map_while(|item| item.ok())
        .filter_map(|item| {
            if let PemItem::Certificate(certificate) = item {
                Some(certificate)
            } else {
                None
            }
        })
        .collect();
    if certificates.is_empty() {
        return Err(Kind::Input.error(
            format!("{place} holds no certificate"),
            "Give certificates in PEM form",
        ));
    }
    Ok(certificates.into())
}
