//! Which certificate authorities a connection trusts.

use std::path::PathBuf;
use std::sync::Arc;

use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

use crate::base::error::{Kind, Result};
use crate::os::files::{self, MIB};

const MAX_BUNDLE: u64 = 8 * MIB;

/// The root certificates that a server's certificate is checked against.
#[derive(Clone, Debug)]
pub enum Roots {
    /// The system's roots, or Mozilla's where the system has none.
    System,
    /// A CA bundle.
    File { path: PathBuf, named_by: String },
    /// A cluster's own authority.
    Pem { text: String, named_by: String },
    /// Any certificate is accepted.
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
    certificates.into()
}

/// Reads the certificates up to the first damaged item. `source` names the text in an error.
fn roots_from_pem(pem: &str, source: &str) -> Result<RootCerts> {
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
    if certificates.is_empty() {
        return Err(Kind::Input.error(
            format!("{source} holds no certificate"),
            "Give certificates in PEM form",
        ));
    }
    Ok(certificates.into())
}
