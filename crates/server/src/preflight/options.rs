//! The command line of `preflight`. Its connection options are named as `redis-cli`'s are.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use redkite_engine::config::Config;

pub const HELP: &str = "\
Usage: redkite-server preflight HOST:PORT [OPTION...]

Reads a running Redis or Valkey, changes nothing, and says whether it can move here.

  --user NAME            the user to log in as
  --password TEXT        its password, or set REDISCLI_AUTH
  --tls                  connect with TLS
  --cacert FILE          the authority that signed the server's certificate
  --cert FILE --key FILE a client certificate and its key
  --keys N               look at the types of up to N keys of each database (5000000)
  --sample N             load N keys of each type in each database (500)
  --write-config FILE    write the matching settings to a new file
  --write-acl FILE       write the users to a new ACL file

The exit status is 0 if the move is safe, 2 if it is not, and 1 on an error.
";

pub struct Preflight {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) user: Option<Vec<u8>>,
    pub(super) password: Option<Vec<u8>>,
    /// The settings to connect by, if with TLS.
    pub(super) tls: Option<Config>,
    pub(super) keys: u64,
    pub(super) sample: u64,
    pub(super) config_file: Option<PathBuf>,
    pub(super) acl_file: Option<PathBuf>,
}

impl Preflight {
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut this = Self {
            host: String::new(),
            port: 0,
            user: None,
            password: env::var_os("REDISCLI_AUTH").map(OsString::into_vec),
            tls: None,
            keys: 5_000_000,
            sample: 500,
            config_file: None,
            acl_file: None,
        };
        let mut arguments = arguments.iter().cloned();
        while let Some(argument) = arguments.next() {
            let argument = argument.to_string_lossy();
            let mut value =
                || arguments.next().with_context(|| format!("{argument} needs a value"));
            let count = |text: OsString| {
                let count = text.to_str().and_then(|text| text.parse().ok()).filter(|&it| it > 0);
                count.with_context(|| format!("{argument} needs a number above 0"))
            };
            match &*argument {
                "--user" => this.user = Some(value()?.into_vec()),
                "--password" | "--pass" | "-a" => this.password = Some(value()?.into_vec()),
                "--tls" => _ = this.tls.get_or_insert_default(),
                "--cacert" => this.tls.get_or_insert_default().tls_ca_cert_file = value()?.into(),
                "--cert" => this.tls.get_or_insert_default().tls_cert_file = value()?.into(),
                "--key" => this.tls.get_or_insert_default().tls_key_file = value()?.into(),
                "--keys" => this.keys = count(value()?)?,
                "--sample" => this.sample = count(value()?)?,
                "--write-config" => this.config_file = Some(value()?.into()),
                "--write-acl" => this.acl_file = Some(value()?.into()),
                option if option.starts_with('-') => {
                    // What follows `=` may be a password.
                    let name = option.split('=').next().unwrap_or_default();
                    bail!("preflight does not understand {name} in this form\n\n{HELP}")
                }
                address if this.host.is_empty() => (this.host, this.port) = split_address(address)?,
                _ => bail!("preflight takes one address\n\n{HELP}"),
            }
        }
        if this.host.is_empty() {
            bail!("preflight needs an address\n\n{HELP}");
        }
        Ok(this)
    }
}

fn split_address(address: &str) -> Result<(String, u16)> {
    let parts = address.rsplit_once(':').filter(|(host, _)| !host.contains(['/', '@']));
    let parts = parts
        .and_then(|(host, port)| Some((host.trim_matches(['[', ']']).into(), port.parse().ok()?)));
    parts.context("the address must be HOST:PORT")
}
