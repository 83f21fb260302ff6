//! The certificate authority that lives for one session, and the files that make commands trust it.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::messages::Failure;

/// Java's own trust store has this password, which protects nothing.
pub(crate) const JAVA_PASSWORD: &str = "changeit";

pub(crate) fn crypto() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far smaller to build than aws-lc")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A certificate authority whose key is never saved.
pub(crate) struct Authority {
    pub issuer: CertifiedIssuer<'static, KeyPair>,
    servers: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    pub fn new() -> io::Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "pinion sandbox");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer =
            KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).and_then(|key| CertifiedIssuer::self_signed(params, key));
        Ok(Self { issuer: issuer.map_err(io::Error::other)?, servers: Mutex::default() })
    }

    /// What answers TLS in the name of `host`.
    pub fn server(&self, host: &str) -> Result<Arc<ServerConfig>, Failure> {
        let mut servers = self.servers.lock().unwrap();
        if let Some(known) = servers.get(host) {
            return Ok(known.clone());
        }
        // A forwarded port does not tell which name of the loopback the client used.
        let names =
            if host == "localhost" { vec![host, "127.0.0.1", "::1"] } else { vec![host.trim_matches(['[', ']'])] };
        let mut params = CertificateParams::new(names.into_iter().map(String::from).collect::<Vec<_>>())?;
        params.distinguished_name.push(DnType::CommonName, "pinion proxy");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python refuses a certificate without it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        let certificate = params.signed_by(&key, &self.issuer)?.into();
        let mut config = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(servers.entry(host.into()).or_insert(Arc::new(config)).clone())
    }
}

pub(crate) fn certificates(pem: &[u8]) -> impl Iterator<Item = CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten()
}

/// The certificates of `pem` in the JKS format, since Java reads no PEM.
pub(crate) fn java_trust_store(pem: &[u8]) -> Vec<u8> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let all: Vec<_> = certificates(pem).collect();
    let mut store = [MAGIC, VERSION, all.len() as u32].map(u32::to_be_bytes).concat();
    for (number, certificate) in all.iter().enumerate() {
        let (tag, time, length) = (TRUSTED_CERTIFICATE.to_be_bytes(), [0; 8], (certificate.len() as u32).to_be_bytes());
        store.extend([&tag[..], &text(&number.to_string()), &time, &text("X.509"), &length, certificate].concat());
    }
    let password: Vec<_> = JAVA_PASSWORD.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let digested = [&password[..], b"Mighty Aphrodite", &store].concat();
    store.extend(ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, &digested).as_ref());
    store
}
