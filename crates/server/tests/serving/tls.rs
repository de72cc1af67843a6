//! TLS, with certificates made for each test.

use std::fs;
use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use redkite_harness::{Client, Server, Value, encode, free_port};
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;

use crate::replication::{follow, wait_for_reply};
use crate::support::{MODES, PATIENCE, ask, check, program, read_until_closed, wait_for_info};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    fn issue(&self) -> Result<(Certificate, KeyPair)> {
        let key = KeyPair::generate()?;
        Ok((CertificateParams::new(["localhost".into()])?.signed_by(&key, &self.0)?, key))
    }

    /// Writes a server's certificate and key into `dir`.
    fn install(&self, dir: &std::path::Path) -> Result<()> {
        let (certificate, key) = self.issue()?;
        fs::write(dir.join("cert.pem"), certificate.pem())?;
        Ok(fs::write(dir.join("key.pem"), key.serialize_pem())?)
    }

    fn start_server(&self, args: &[&str]) -> Result<(Server, u16)> {
        let (dir, port) = (TempDir::new()?, free_port()?);
        self.install(dir.path())?;
        fs::write(dir.path().join("ca.pem"), self.0.pem())?;
        let tls = format!(
            "--tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem \
             --tls-ca-cert-file ca.pem"
        );
        let args: Vec<_> = tls.split(' ').chain(args.iter().copied()).collect();
        Ok((Server::start_in(dir, &program(), &args)?, port))
    }

    /// Echoes `text` through a server that this authority vouches for.
    fn echo(&self, port: u16, vouched_for_by: Option<&Self>, text: &[u8]) -> Result<Value> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone())?;
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let config = match vouched_for_by.map(Self::issue).transpose()? {
            Some((certificate, key)) => {
                builder.with_client_auth_cert(vec![certificate.into()], key.into())?
            }
            None => builder.with_no_client_auth(),
        };
        let socket = TcpStream::connect(("127.0.0.1", port))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let tls = ClientConnection::new(Arc::new(config), "localhost".try_into()?)?;
        let (mut stream, mut request) = (StreamOwned::new(tls, socket), Vec::new());
        encode(&mut request, [b"ECHO", text]);
        stream.write_all(&request)?;
        Value::read(&mut BufReader::new(stream))
    }
}

#[test]
fn only_clients_with_a_trusted_certificate_are_served() -> Result<()> {
    let (authority, stranger) = (Authority::new()?, Authority::new()?);
    for (mode, protocol) in MODES.into_iter().flat_map(|m| [(m, "TLSv1.2"), (m, "TLSv1.3")]) {
        let (server, port) =
            authority.start_server(&[&mode[..], &["--tls-protocols", protocol]].concat())?;
        let text = b"0123456789".repeat(600_000);
        assert!(authority.echo(port, Some(&authority), &text)?.bytes()? == text);
        assert!(authority.echo(port, None, b"x").is_err());
        assert!(authority.echo(port, Some(&stranger), b"x").is_err());

        let plain = Client::connect(port)?;
        plain.socket().write_all(b"PING\r\n")?;
        assert!(!read_until_closed(plain.socket())?.contains("PONG"));
        wait_for_info(&mut server.connect()?, "connected_clients", 1)?;
    }
    Ok(())
}

#[test]
fn certificates_are_renewed_at_run_time() -> Result<()> {
    let (old, new) = (Authority::new()?, Authority::new()?);
    let (server, port) = old.start_server(&["--tls-auth-clients", "optional"])?;
    let client = &mut server.connect()?;
    for change in ["tls-cert-file absent.pem", "tls-protocols TLSv1", "tls-ciphersuites NULL"] {
        assert!(ask(client, &format!("CONFIG SET {change}"))?.starts_with("(error) ERR CONFIG"));
    }
    assert_eq!(old.echo(port, None, b"x")?.bytes()?, b"x");

    new.install(server.dir())?;
    check(client, &[("CONFIG SET tls-cert-file cert.pem", "+OK")])?;
    check(client, &[("CONFIG SET tls-ciphersuites TLS_AES_128_GCM_SHA256", "+OK")])?;
    assert_eq!(new.echo(port, None, b"x")?.bytes()?, b"x");
    Ok(())
}

#[test]
fn a_replica_follows_only_a_primary_that_its_authority_vouches_for() -> Result<()> {
    let (authority, replica_args) = (Authority::new()?, ["--tls-replication", "yes"]);
    let (primary, port) = authority.start_server(&["--tls-auth-clients", "no"])?;
    primary.connect()?.ok(["SET", "k", &"x".repeat(1 << 20)])?;
    for (authority, command, expected) in [
        (&authority, "STRLEN k", "1048576"),
        (&Authority::new()?, "INFO replication", "invalid peer certificate"),
    ] {
        let (replica, _) = authority.start_server(&replica_args)?;
        let mut client = replica.connect()?;
        follow(&mut client, port)?;
        wait_for_reply(&mut client, command, expected)?;
    }
    Ok(())
}
