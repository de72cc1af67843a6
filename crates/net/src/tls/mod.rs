//! TLS. rustls speaks the protocol. Certificates and keys are read and checked by AWS-LC's X.509
//! code, a descendant of OpenSSL's, so the files that work with Redis work here.

mod ciphers;
mod filter;
mod settings;
mod verifier;
mod x509;

pub use filter::Filter;
pub use settings::{client_config, server_config};

/// Reads every certificate and key that `config` puts to use, and opens no socket.
pub fn check(config: &redkite_config::Config) -> anyhow::Result<()> {
    (config.tls_port != 0).then(|| server_config(config)).transpose()?;
    (config.tls_replication || config.tls_cluster).then(|| client_config(config)).transpose()?;
    Ok(())
}
