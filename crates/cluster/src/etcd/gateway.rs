//! HTTP to etcd: choosing a member, TLS, logging in, and the shapes of its errors.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

use super::{EtcdError, EtcdSettings};

/// What etcd says when a token has expired or has been overtaken by a change of users.
const STALE_TOKEN: [&str; 3] =
    ["invalid auth token", "revision of auth store is old", "user name is empty"];

/// etcd hashes a password slowly on purpose, and a retry only adds to its work.
const LOGIN_LIMIT: Duration = Duration::from_secs(10);
const WRONG_PASSWORD_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Gateway {
    agent: Agent,
    /// The first is in use.
    urls: Vec<String>,
    login: Option<(String, String)>,
    /// Empty if etcd has authentication turned off.
    token: Option<String>,
}

impl Gateway {
    pub fn new(settings: &EtcdSettings) -> Result<Self, EtcdError> {
        let urls: Vec<_> = settings.urls.iter().map(|it| base_url(it)).collect::<Result<_, _>>()?;
        if urls.is_empty() {
            return Err(EtcdError::Settings("there is no URL for etcd".into()));
        }
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_redirects(0)
            .tls_config(tls_config(settings)?);
        let agent = config.build().new_agent();
        Ok(Self { agent, urls, login: settings.login.clone(), token: None })
    }

    pub fn url(&self) -> &str {
        &self.urls[0]
    }

    pub fn log_out(&mut self) {
        self.token = None;
    }

    pub fn host_and_port(&self) -> Option<String> {
        let uri: Uri = self.urls[0].parse().ok()?;
        Some(format!("{}:{}", uri.host()?, uri.port_u16().unwrap_or(2379)))
    }

    pub fn call(&mut self, path: &str, body: &Value, limit: Duration) -> Result<Value, EtcdError> {
        self.log_in(limit)?;
        match self.exchange(path, body, limit, limit) {
            // Such a request had no effect, so it is safe to send again.
            Err(_) if self.login.is_some() && self.token.is_none() => {
                self.log_in(limit)?;
                self.exchange(path, body, limit, limit)
            }
            answer => answer,
        }
    }

    /// Starts a call whose answer is a stream, and cuts that off after `span`.
    pub fn open(
        &mut self,
        path: &str,
        body: &Value,
        limit: Duration,
        span: Duration,
    ) -> Result<impl Read + use<>, EtcdError> {
        self.log_in(limit)?;
        self.post(path, body, limit, span)
    }

    /// Reads one message. An error's text is at its top, or in a stream one level down.
    pub fn parse(&mut self, text: &str) -> Result<Value, EtcdError> {
        let Ok(answer) = serde_json::from_str::<Value>(text) else {
            return Err(self.unreachable(format_args!("not etcd's JSON: {:.200}", text.trim())));
        };
        match answer["message"].as_str().or(answer["error"]["message"].as_str()) {
            Some(message) => Err(self.refused(message)),
            None if answer["header"].is_object() || answer["result"].is_object() => Ok(answer),
            None => Err(self.unreachable(format_args!("not etcd's answer: {text:.200}"))),
        }
    }

    pub fn refused(&mut self, message: &str) -> EtcdError {
        let url = if STALE_TOKEN.iter().any(|words| message.contains(words)) {
            self.token = None;
            self.urls[0].clone()
        } else {
            self.move_on()
        };
        EtcdError::Refused { url, message: message.into() }
    }

    fn unreachable(&mut self, reason: impl Display) -> EtcdError {
        EtcdError::Unreachable { url: self.move_on(), reason: reason.to_string() }
    }

    /// Returns the member that failed.
    fn move_on(&mut self) -> String {
        let url = self.urls[0].clone();
        self.urls.rotate_left(1);
        url
    }

    fn log_in(&mut self, limit: Duration) -> Result<(), EtcdError> {
        let Some((name, password)) = self.login.as_ref().filter(|_| self.token.is_none()) else {
            return Ok(());
        };
        let request = json!({ "name": name, "password": password });
        self.token = Some(match self.exchange("auth/authenticate", &request, limit, LOGIN_LIMIT) {
            Ok(answer) => answer["token"].as_str().unwrap_or_default().into(),
            Err(EtcdError::Refused { message, .. }) if message.contains("is not enabled") => {
                String::new()
            }
            Err(error) => {
                if error.to_string().contains("authentication failed") {
                    std::thread::sleep(WRONG_PASSWORD_PAUSE);
                }
                return Err(error);
            }
        });
        Ok(())
    }

    fn exchange(
        &mut self,
        path: &str,
        body: &Value,
        limit: Duration,
        span: Duration,
    ) -> Result<Value, EtcdError> {
        let text = io::read_to_string(self.post(path, body, limit, span)?);
        let text = text.map_err(|error| self.unreachable(error))?;
        self.parse(&text)
    }

    /// Connecting may take `limit`, and the whole call `span`.
    fn post(
        &mut self,
        path: &str,
        body: &Value,
        limit: Duration,
        span: Duration,
    ) -> Result<impl Read + use<>, EtcdError> {
        let request = self.agent.post(format!("{}/v3/{path}", self.urls[0]));
        let config = request.config().timeout_connect(Some(limit)).timeout_global(Some(span));
        // Without this, a member that is cut off from the others keeps a silent watch open.
        let mut request = config.build().header("Grpc-Metadata-Hasleader", "true");
        if let Some(token) = self.token.as_ref().filter(|token| !token.is_empty()) {
            request = request.header("Authorization", token);
        }
        let response = request.send(body.to_string()).map_err(|error| self.unreachable(error))?;
        Ok(response.into_body().into_reader())
    }
}

/// As with `etcdctl`, a bare `host:port` means HTTP.
fn base_url(url: &str) -> Result<String, EtcdError> {
    let full = if url.contains("://") { url.into() } else { format!("http://{url}") };
    let is_valid = full.parse::<Uri>().is_ok_and(|uri| {
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.host().is_some_and(|host| !host.is_empty())
    });
    if !is_valid {
        return Err(EtcdError::Settings(format!("'{url}' is not an http or https URL")));
    }
    Ok(full.trim_end_matches('/').into())
}

fn tls_config(settings: &EtcdSettings) -> Result<TlsConfig, EtcdError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.clone());
    if let Some(path) = &settings.authorities {
        config = config.root_certs(RootCerts::new_with_certs(&certificates(path)?));
    }
    if let Some((chain, key)) = &settings.identity {
        config = config.client_cert(Some(identity(chain, key, &provider)?));
    }
    Ok(config.build())
}

/// ureq looks at the pair only when it first connects, and panics if it cannot be used.
fn identity(chain: &Path, key: &Path, provider: &CryptoProvider) -> Result<ClientCert, EtcdError> {
    let secret = PrivateKey::from_pem(&read(key)?).map_err(|error| unusable(key, error))?;
    let der = PrivateKeyDer::try_from(secret.der().to_vec()).map_err(|it| unusable(key, it))?;
    let shown = certificates(chain)?;
    let ders = shown.iter().map(|certificate| certificate.der().to_vec().into()).collect();
    CertifiedKey::from_der(ders, der, provider)
        .map_err(|error| unusable(chain, format_args!("with {}: {error}", key.display())))?;
    Ok(ClientCert::new_with_certs(&shown, secret))
}

fn certificates(path: &Path) -> Result<Vec<Certificate<'static>>, EtcdError> {
    let mut found = Vec::new();
    for item in parse_pem(&read(path)?) {
        if let PemItem::Certificate(certificate) = item.map_err(|error| unusable(path, error))? {
            found.push(certificate);
        }
    }
    if found.is_empty() { Err(unusable(path, "it holds no certificate")) } else { Ok(found) }
}

fn read(path: &Path) -> Result<Vec<u8>, EtcdError> {
    std::fs::read(path).map_err(|error| unusable(path, error))
}

fn unusable(path: &Path, reason: impl Display) -> EtcdError {
    EtcdError::Settings(format!("cannot use {}: {reason}", path.display()))
}
