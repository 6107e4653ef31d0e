//! Which certificate authorities are trusted for a server.

use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

use crate::encoding::decode;
use crate::error::{Kind, Result};
use crate::os::env::Environment;
use crate::os::files::{self, MIB};
use crate::os::host::Host;

const MAX_BUNDLE: u64 = 8 * MIB;
const AMAZON_ROOTS: &str = include_str!("amazon_roots.pem");

/// The root certificates that a server's certificate is checked against.
#[derive(Clone, Debug)]
pub enum Roots {
    /// The system's roots, or Mozilla's where the system has none. Windows gets Amazon's too.
    System,
    /// A CA bundle.
    File { path: PathBuf, named_by: String },
    /// A cluster's own authority.
    Pem { text: String, named_by: String },
    /// Any certificate is accepted.
    Unverified,
}

impl Roots {
    /// The certificates of a bundle, in DER form. Other roots list none.
    pub fn certificates(&self) -> Vec<Vec<u8>> {
        let pem = match self {
            Self::Pem { text, .. } => text.clone(),
            Self::File { path, named_by } => {
                files::read_named(path, MAX_BUNDLE, named_by).unwrap_or_default()
            }
            Self::System | Self::Unverified => String::new(),
        };
        read_certificates(&pem)
            .iter()
            .map(|certificate| certificate.der().to_vec())
            .collect()
    }

    pub(super) fn tls(&self) -> Result<TlsConfig> {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange; docs/security.md states the trade"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let config = TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = match self {
            Self::System => config.root_certs(system_roots()),
            Self::File { path, named_by } => {
                let pem = files::read_named(path, MAX_BUNDLE, named_by)?;
                let source = format!("{} ({named_by})", path.display());
                config.root_certs(roots_from_pem(&pem, &source)?)
            }
            Self::Pem { text, named_by } => config.root_certs(roots_from_pem(text, named_by)?),
            Self::Unverified => config.disable_verification(true),
        };
        Ok(config.build())
    }
}

fn system_roots() -> RootCerts {
    let mut certificates: Vec<Certificate> = Vec::new();
    for der in rustls_native_certs::load_native_certs().certs {
        certificates.push(Certificate::from_der(&der).to_owned());
    }
    if certificates.is_empty() {
        return RootCerts::WebPki;
    }
    if cfg!(windows) {
        certificates.extend(roots_beside_windows_store(&Host::of_process().env));
    }
    certificates.into()
}

/// Windows fetches a root only when its own verifier first needs it, so its store may lack
/// Amazon's. These variables replace the store with the user's bundle, which stands alone.
fn roots_beside_windows_store(env: &Environment) -> Vec<Certificate<'static>> {
    if env.first(&["SSL_CERT_FILE", "SSL_CERT_DIR"]).is_some() {
        return Vec::new();
    }
    read_certificates(AMAZON_ROOTS)
}

/// `source` names the text in an error.
fn roots_from_pem(pem: &str, source: &str) -> Result<RootCerts> {
    let certificates = read_certificates(pem);
    if certificates.is_empty() {
        return Err(Kind::Input.error(
            format!("{source} holds no certificate"),
            "Give certificates in PEM form",
        ));
    }
    Ok(certificates.into())
}

/// Reads the certificates up to the first damaged item.
fn read_certificates(pem: &str) -> Vec<Certificate<'static>> {
    // PEM that was pasted from YAML is indented, which the parser does not accept.
    let mut unindented = String::with_capacity(pem.len());
    for line in pem.lines() {
        unindented.push_str(line.trim());
        unindented.push('\n');
    }
    let mut certificates: Vec<Certificate> = Vec::new();
    for item in ureq::tls::parse_pem(unindented.as_bytes()) {
        match item {
            Ok(PemItem::Certificate(certificate)) => certificates.push(certificate),
            Ok(_) => {}
            Err(_) => break,
        }
    }
    certificates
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_gets_amazons_roots_unless_a_bundle_is_named() {
        let mut store = rustls::RootCertStore::empty();
        for root in roots_beside_windows_store(&Environment::default()) {
            store.add(root.der().into()).unwrap();
        }
        assert_eq!(store.len(), 5);
        let named = Environment::from_iter([("SSL_CERT_FILE", "mine.pem")]);
        assert!(roots_beside_windows_store(&named).is_empty());
    }
}
