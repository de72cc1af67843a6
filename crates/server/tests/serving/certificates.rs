//! The certificates and `tls-*` settings that people give to Redis, from `tests/certificates`.

use std::fs;
use std::io::{BufReader, Write};
use std::path::Path;

use anyhow::Result;
use redkite_engine::config::Config;
use redkite_harness::{Server, Value, free_port};
use tempfile::TempDir;

use crate::replication::{follow, wait_for_reply};
use crate::support::{PATIENCE, ask, program};

/// The names of a file with a certificate and its key, and of one with the authorities.
type Files = (&'static str, &'static str);

fn path(name: &str) -> String {
    format!("{}/tests/certificates/{name}.pem", env!("CARGO_MANIFEST_DIR"))
}

fn start((own, trusted): Files, settings: &[&str]) -> Result<(Server, u16)> {
    let (own, trusted, port) = (path(own), path(trusted), free_port()?);
    let files = ["--tls-cert-file", &own, "--tls-key-file", &own, "--tls-ca-cert-file", &trusted];
    let args = [&["--tls-port", &port.to_string()], &files[..], settings].concat().join("\n");
    Ok((Server::start(&program(), &args.lines().collect::<Vec<_>>())?, port))
}

/// Sends one inline command over a connection of its own.
fn call(port: u16, (own, trusted): Files, protocol: &str, command: &str) -> Result<String> {
    let mut config = Config::default();
    (config.tls_cert_file, config.tls_key_file) = (path(own).into(), path(own).into());
    (config.tls_ca_cert_file, config.tls_protocols) = (path(trusted).into(), protocol.into());
    let mut connection = redkite_net::dial(&config, ("127.0.0.1", port), true, PATIENCE)?;
    connection.writer.write_all(format!("{command}\r\n").as_bytes())?;
    Ok(Value::read(&mut BufReader::new(connection.reader))?.to_string())
}

#[test]
fn certificates_that_openssl_takes_are_taken_on_both_sides() -> Result<()> {
    for files in [
        ("self-signed", "self-signed"),
        ("version-1", "root"),
        ("p-521", "root"),
        ("version-1", "trusted"),
        ("leaf", "intermediate"),
    ] {
        let (_server, port) = start(files, &[])?;
        for protocol in ["TLSv1.2", "TLSv1.3"] {
            assert_eq!(call(port, files, protocol, "PING")?, "+PONG", "{files:?} in {protocol}");
        }
    }
    Ok(())
}

#[test]
fn a_chain_is_completed_from_the_authorities() -> Result<()> {
    for (server, client) in
        [(("leaf", "bundle"), ("p-521", "root")), (("p-521", "root"), ("leaf", "bundle"))]
    {
        let (_server, port) = start(server, &[])?;
        assert_eq!(call(port, client, "", "PING")?, "+PONG");
    }
    Ok(())
}

#[test]
fn a_certificate_that_nothing_vouches_for_is_refused() -> Result<()> {
    let (_server, port) = start(("version-1", "root"), &[])?;
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        for own in ["self-signed", "expired", "server-only", "sha-1", "leaf", "forged"] {
            assert!(call(port, (own, "root"), protocol, "PING").is_err(), "{own} in {protocol}");
        }
    }
    let (_server, port) = start(("version-1", "rejected"), &[])?;
    assert!(call(port, ("p-521", "root"), "", "PING").is_err());
    let (_server, port) = start(("expired", "root"), &[])?;
    let refusal = call(port, ("p-521", "root"), "", "PING").unwrap_err().to_string();
    assert!(refusal.contains("certificate has expired"), "{refusal}");
    Ok(())
}

#[test]
fn one_self_signed_file_serves_a_primary_and_its_replica() -> Result<()> {
    let files = ("self-signed", "self-signed");
    let ((primary, port), (replica, _)) =
        (start(files, &[])?, start(files, &["--tls-replication", "yes"])?);
    primary.connect()?.ok(["SET", "k", "copied"])?;
    let mut client = replica.connect()?;
    follow(&mut client, port)?;
    wait_for_reply(&mut client, "GET k", "copied")
}

#[test]
fn a_key_may_be_encrypted_and_a_file_saved_on_windows() -> Result<()> {
    let (files, dir) = (("self-signed", "self-signed"), TempDir::new()?);
    let windows = dir.path().join("windows.pem");
    fs::write(
        &windows,
        format!("\u{feff}{}", fs::read_to_string(path(files.0))?.replace('\n', "\r\n")),
    )?;
    let (server, port) = start(files, &[])?;
    let client = &mut server.connect()?;
    for key in [Path::new(&path("encrypted")), Path::new(&path("encrypted-older")), &windows] {
        let (key, chain) = (key.to_string_lossy(), windows.to_string_lossy());
        let mut set = |passphrase| {
            let files = ["CONFIG", "SET", "tls-key-file", &key, "tls-cert-file", &chain];
            client.call([&files[..], &["tls-key-file-pass", passphrase]].concat())
        };
        assert_eq!(set("wrong")?.to_string().contains("tls-key-file-pass any"), key != chain);
        assert_eq!(set("secret")?.to_string(), "+OK");
        assert_eq!(call(port, files, "", "PING")?, "+PONG");
    }
    let refusal = client.call(["CONFIG", "SET", "tls-key-file", &path("leaf")])?.to_string();
    assert!(refusal.contains("leaf.pem is not the key of"), "{refusal}");
    Ok(())
}

#[test]
fn the_settings_of_hardening_guides_apply() -> Result<()> {
    let files = ("self-signed", "self-signed");
    let guide = [
        ["--tls-ciphers", "DEFAULT:!MEDIUM"],
        ["--tls-ciphersuites", "TLS_AES_128_CCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"],
        ["--tls-protocols", "TLSv1.1 TLSv1.2 TLSv1.3"],
        ["--tls-prefer-server-ciphers", "yes"],
        ["--tls-dh-params-file", "redis.dh"],
        ["--tls-session-caching", "no"],
        ["--tls-session-cache-timeout", "60"],
    ];
    let (server, port) = start(files, guide.as_flattened())?;
    let speaks = || ["TLSv1.2", "TLSv1.3"].map(|it| call(port, files, it, "PING").is_ok());
    assert_eq!(speaks(), [true, true]);
    // The first list does not suit an RSA key, and the second has no suite of ours.
    for ciphers in ["ECDHE+aECDSA", "AES256-SHA256"] {
        server.connect()?.ok(["CONFIG", "SET", "tls-ciphers", ciphers])?;
        assert_eq!(speaks(), [false, true], "{ciphers}");
    }
    assert!(ask(&mut server.connect()?, "CONFIG SET tls-ciphers nonsense")?.contains("no cipher"));
    Ok(())
}

#[test]
fn a_certificate_may_name_the_user() -> Result<()> {
    let (server, port) = start(("version-1", "root"), &[])?;
    let client = &mut server.connect()?;
    let user = |own| call(port, (own, "root"), "", "ACL WHOAMI");
    client.ok(["ACL", "SETUSER", "p-521", "on", ">unused", "+@all"])?;
    client.ok(["ACL", "SETUSER", "version-1", "off", "+@all"])?;
    assert_eq!(user("p-521")?, r#""default""#);
    client.ok(["CONFIG", "SET", "tls-auth-clients-user", "CN"])?;
    assert_eq!([user("p-521")?, user("version-1")?], [r#""p-521""#, r#""default""#]);
    assert_eq!(client.info("acl_access_denied_tls_cert")?, "1");
    assert!(ask(client, "ACL LOG")?.contains("tls-cert"));
    Ok(())
}
