//! A private certificate authority, and a certificate from it for loopback.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// All in PEM form.
pub struct Authority {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.distinguished_name.push(
            DnType::CommonName,
            format!("test authority {}", super::random_hex()),
        );
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let mut params =
            CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().unwrap();
        Self {
            ca: issuer.pem(),
            certificate: params.signed_by(&key, &issuer).unwrap().pem(),
            key: key.serialize_pem(),
        }
    }

    /// As a TLS inspector may have it: the intermediate marks `certificatePolicies` critical.
    pub fn with_critical_intermediate() -> (Self, String) {
        let authority = |name: &str| {
            let mut params = CertificateParams::default();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let key = || KeyPair::generate().unwrap();
        let root = CertifiedIssuer::self_signed(authority("root"), key()).unwrap();
        let any_policy = b"\x30\x08\x30\x06\x06\x04\x55\x1d\x20\x00".to_vec();
        let mut policies = rcgen::CustomExtension::from_oid_content(&[2, 5, 29, 32], any_policy);
        policies.set_criticality(true);
        let mut params = authority("inspector");
        params.custom_extensions.push(policies);
        let intermediate = CertifiedIssuer::signed_by(params, key(), &root).unwrap();
        let key = key();
        let leaf = CertificateParams::new(["localhost".to_owned()]).unwrap();
        let authority = Self {
            ca: root.pem(),
            certificate: leaf.signed_by(&key, &intermediate).unwrap().pem() + &intermediate.pem(),
            key: key.serialize_pem(),
        };
        (authority, intermediate.pem())
    }

    pub(super) fn server_config(&self) -> Arc<ServerConfig> {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes());
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).unwrap();
        #[allow(deprecated, reason = "the product uses this provider")]
        let builder =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        Arc::new(
            builder
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(chain.map(Result::unwrap).collect(), key)
                .unwrap(),
        )
    }
}
