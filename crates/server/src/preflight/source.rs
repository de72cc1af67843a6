//! The connection to the server that is being looked at.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use redkite_protocol::Frame;

use super::options::Preflight;
use crate::remote::Remote;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Source {
    pub remote: Remote,
    /// As it was before any other request, so that it does not count ours.
    info: String,
}

impl Source {
    pub fn open(options: &Preflight) -> Result<Self> {
        let (config, address) =
            (options.tls.clone().unwrap_or_default(), (&*options.host, options.port));
        let remote = Remote::dial(&config, address, options.tls.is_some(), TIMEOUT)?;
        let mut source = Self { remote, info: String::new() };
        if options.user.is_some() || options.password.is_some() {
            let password = options.password.as_deref().unwrap_or_default();
            let words = [&b"AUTH"[..]].into_iter().chain(options.user.as_deref()).chain([password]);
            source.call(&words.collect::<Vec<_>>())?;
        }
        source.info = String::from_utf8_lossy(&bytes(source.call(&["INFO", "all"])?)?).into_owned();
        ensure!(source.field("loading") != Some("1"), "it is still loading its data");
        // Where they are known, these keep reads out of eviction's statistics and let a cluster's
        // replica answer.
        source.remote.pipeline(
            [&["CLIENT", "NO-TOUCH", "ON"][..]]
                .into_iter()
                .chain((source.field("cluster_enabled") == Some("1")).then_some(&["READONLY"][..])),
        )?;
        Ok(source)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.info.lines().filter_map(|line| line.split_once(':'))
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields().find(|&(field, _)| field == name).map(|(_, value)| value)
    }

    pub fn product(&self) -> String {
        let names = [
            ("Redkite", "redkite_version"),
            ("Valkey", "valkey_version"),
            ("Redis", "redis_version"),
        ];
        let named =
            names.iter().find_map(|(name, field)| Some(format!("{name} {}", self.field(field)?)));
        named.unwrap_or_else(|| "An unknown server".into())
    }

    pub fn major_version(&self) -> u32 {
        let major = self.field("redis_version").and_then(|version| version.split('.').next());
        major.and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// An error reply is an error.
    pub fn call(&mut self, words: &[impl AsRef<[u8]>]) -> Result<Frame> {
        let name = words.first().map_or(&[][..], AsRef::as_ref).escape_ascii();
        match self.remote.call(words)? {
            Frame::Error(text) => bail!("{name} gave: {}", String::from_utf8_lossy(&text)),
            reply => Ok(reply),
        }
    }
}

pub(super) fn bytes(reply: Frame) -> Result<Vec<u8>> {
    match reply {
        Frame::Bulk(bytes) | Frame::Simple(bytes) => Ok(bytes),
        Frame::Null => Ok(Vec::new()),
        Frame::Error(text) => bail!("{}", String::from_utf8_lossy(&text)),
        _ => bail!("a reply that should be a string is not"),
    }
}

pub(super) fn items(reply: Frame) -> Result<Vec<Frame>> {
    let Frame::Array(items) = reply else { bail!("a reply that should be an array is not") };
    Ok(items)
}

pub(super) fn strings(reply: Frame) -> Result<Vec<Vec<u8>>> {
    items(reply)?.into_iter().map(bytes).collect()
}

/// The value of `name` in an INFO line such as `calls=5,usec=9`.
pub(super) fn part<'a>(line: &'a str, name: &str) -> Result<&'a str> {
    let mut parts = line.split(',');
    let value = parts.find_map(|part| part.strip_prefix(name)?.strip_prefix('='));
    value.with_context(|| format!("a line of INFO has no {name}"))
}
