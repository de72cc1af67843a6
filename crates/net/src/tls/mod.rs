//! TLS. rustls speaks the protocol. Certificates and keys are read and checked by AWS-LC's X.509
//! code, a descendant of OpenSSL's, so the files that work with Redis work here.

mod ciphers;
mod filter;
mod settings;
mod verifier;
mod x509;

pub use filter::Filter;
pub use settings::{client_config, server_config};
