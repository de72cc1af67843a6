//! Redis's `tls-*` settings, as a rustls configuration.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use redkite_config::{Config, TlsAuthClients};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::{NoServerSessionStorage, ServerSessionMemoryCache};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ServerConfig, SupportedProtocolVersion};
use tracing::warn;

use super::ciphers::{tls12_suites, tls13_suites};
use super::verifier::Verifier;
use super::x509::{Authorities, Certificate, PrivateKey};

/// Reads the certificates and the key.
pub fn server_config(config: &Config) -> Result<Arc<ServerConfig>> {
    let (provider, versions) = (provider(config)?, versions(&config.tls_protocols)?);
    if provider.cipher_suites.iter().all(|suite| suite.tls13().is_some()) {
        let reason = "tls-ciphers allows no suite with both ECDHE and AES-GCM or ChaCha20";
        ensure!(versions.contains(&&TLS13), "{reason}, and tls-protocols leaves out TLSv1.3");
        warn!("Speaking only TLS 1.3, since {reason}");
    }
    let trusted = trusted(config)?;
    let identity = Identity::of_server(config).load(&trusted, &provider)?;
    let builder =
        ServerConfig::builder_with_provider(provider.clone()).with_protocol_versions(&versions)?;
    let builder = match config.tls_auth_clients {
        TlsAuthClients::No => builder.with_no_client_auth(),
        rule => {
            let is_mandatory = rule != TlsAuthClients::Optional;
            builder.with_client_cert_verifier(verifier(&trusted, &provider, is_mandatory)?)
        }
    };
    let mut server = builder.with_cert_resolver(identity);
    server.ignore_client_order = config.tls_prefer_server_ciphers;
    if config.tls_session_caching && config.tls_session_cache_size > 0 {
        // The cache reserves its whole size at once.
        let size = config.tls_session_cache_size.min(1 << 20);
        server.session_storage = ServerSessionMemoryCache::new(size);
    } else {
        server.session_storage = Arc::new(NoServerSessionStorage {});
        server.send_tls13_tickets = 0;
    }
    Ok(Arc::new(server))
}

/// The settings for connecting to another server.
pub fn client_config(config: &Config) -> Result<Arc<ClientConfig>> {
    let (provider, trusted) = (provider(config)?, trusted(config)?);
    let client = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&versions(&config.tls_protocols)?)?
        .dangerous()
        .with_custom_certificate_verifier(verifier(&trusted, &provider, true)?)
        .with_client_cert_resolver(Identity::of_client(config).load(&trusted, &provider)?);
    Ok(Arc::new(client))
}

/// The settings of a certificate and its key, whose names start with `prefix`.
struct Identity<'a> {
    prefix: &'static str,
    chain: &'a Path,
    key: &'a Path,
    passphrase: &'a [u8],
}

impl<'a> Identity<'a> {
    fn of_server(config: &'a Config) -> Self {
        let (chain, key) = (&config.tls_cert_file, &config.tls_key_file);
        Self { prefix: "tls", chain, key, passphrase: &config.tls_key_file_pass }
    }

    fn of_client(config: &'a Config) -> Self {
        let (chain, key) = (&config.tls_client_cert_file, &config.tls_client_key_file);
        if !is_set(chain) {
            return Self::of_server(config);
        }
        Self { prefix: "tls-client", chain, key, passphrase: &config.tls_client_key_file_pass }
    }

    fn load(
        &self,
        trusted: &[Certificate],
        provider: &CryptoProvider,
    ) -> Result<Arc<SingleCertAndKey>> {
        let (prefix, key_name) = (self.prefix, self.key.display());
        ensure!(is_set(self.chain), "TLS needs {prefix}-cert-file");
        ensure!(is_set(self.key), "TLS needs {prefix}-key-file");
        let mut chain = certificates(self.chain)?;
        let pem = fs::read(self.key).with_context(|| format!("cannot read {key_name}"))?;
        let key = PrivateKey::from_pem(&pem, self.passphrase).with_context(|| {
            format!("{key_name} must hold a PEM key, and {prefix}-key-file-pass any passphrase")
        })?;
        ensure!(key.matches(&chain[0]), "{key_name} is not the key of {}", self.chain.display());
        let key = (provider
            .key_provider
            .load_private_key(PrivateKeyDer::Pkcs8(key.pkcs8()?.into())))
        .with_context(|| {
            format!("{key_name} must be RSA of 2048 bits or more, P-256, P-384, P-521 or Ed25519")
        })?;
        // As OpenSSL does, for a peer that trusts only the root.
        if let [leaf] = &chain[..] {
            chain = Authorities::new(trusted)?.complete(leaf)?;
        }
        let chain = chain.iter().map(|certificate| certificate.der().into()).collect();
        Ok(Arc::new(CertifiedKey::new(chain, key).into()))
    }
}

fn is_set(path: &Path) -> bool {
    !path.as_os_str().is_empty()
}

fn certificates(path: &Path) -> Result<Vec<Certificate>> {
    let read = || Certificate::all_from_pem(&fs::read(path)?);
    let all =
        read().with_context(|| format!("cannot read certificates from {}", path.display()))?;
    ensure!(!all.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(all)
}

fn trusted(config: &Config) -> Result<Vec<Certificate>> {
    let (file, folder) = (&config.tls_ca_cert_file, &config.tls_ca_cert_dir);
    let read = || {
        let mut trusted = if is_set(file) { certificates(file)? } else { Vec::new() };
        if is_set(folder) {
            for entry in fs::read_dir(folder).with_context(|| format!("cannot read {folder:?}"))? {
                // Such a folder also holds revocation lists and other files.
                trusted.extend(certificates(&entry?.path()).unwrap_or_default());
            }
        }
        Ok(trusted)
    };
    let is_needed = config.tls_auth_clients != TlsAuthClients::No;
    read().or_else(|error| {
        if is_needed {
            return Err(error);
        }
        warn!("Trusting no authority: {error:#}");
        Ok(Vec::new())
    })
}

fn verifier(
    trusted: &[Certificate],
    provider: &CryptoProvider,
    is_mandatory: bool,
) -> Result<Arc<Verifier>> {
    ensure!(
        !trusted.is_empty(),
        "checking certificates needs an authority in tls-ca-cert-file or tls-ca-cert-dir; for \
         clients' certificates, tls-auth-clients no turns the check off"
    );
    let algorithms = provider.signature_verification_algorithms;
    Ok(Arc::new(Verifier { authorities: Authorities::new(trusted)?, algorithms, is_mandatory }))
}

/// TLS 1.0 and 1.1 may be listed, but are not spoken, as with OpenSSL 3 at its default level.
fn versions(names: &str) -> Result<Vec<&'static SupportedProtocolVersion>> {
    if names.trim().is_empty() {
        return Ok(rustls::ALL_VERSIONS.to_vec());
    }
    let mut versions = Vec::new();
    for name in names.split_whitespace() {
        match &*name.to_ascii_lowercase() {
            "tlsv1" | "tlsv1.1" => {}
            "tlsv1.2" => versions.push(&TLS12),
            "tlsv1.3" => versions.push(&TLS13),
            _ => bail!("tls-protocols may list TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3, not '{name}'"),
        }
    }
    ensure!(!versions.is_empty(), "tls-protocols must list TLSv1.2 or TLSv1.3");
    Ok(versions)
}

fn provider(config: &Config) -> Result<Arc<CryptoProvider>> {
    let mut provider = aws_lc_rs::default_provider();
    let wanted = [tls13_suites(&config.tls_ciphersuites)?, tls12_suites(&config.tls_ciphers)?];
    let find = |name| provider.cipher_suites.iter().find(|suite| suite.suite() == name).copied();
    provider.cipher_suites = wanted.into_iter().flatten().filter_map(find).collect();
    Ok(Arc::new(provider))
}
