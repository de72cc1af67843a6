//! A blocking client for the few calls that we make to etcd's v3 JSON gateway.

mod gateway;
mod messages;

use std::io::{BufRead, BufReader};
use std::net::{IpAddr, UdpSocket};
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use gateway::Gateway;
pub(crate) use messages::{Condition, Entry, Operation};
use messages::{count, number, prefix_range};

/// How to reach etcd.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct EtcdSettings {
    /// Its members' client URLs.
    pub urls: Vec<String>,
    /// The start of this cluster's keys.
    pub prefix: String,
    /// The user and password to log in with.
    pub login: Option<(String, String)>,
    /// The PEM file of the authorities to trust, in place of the public ones.
    pub authorities: Option<PathBuf>,
    /// The PEM files of the certificate to show, and of its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

/// A failure to use etcd.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EtcdError {
    /// The settings cannot work.
    #[error("{0}")]
    Settings(String),
    /// No usable answer came. The request may still have taken effect.
    #[error("etcd is unreachable at {url}: {reason}")]
    Unreachable {
        /// The member that was tried.
        url: String,
        /// What went wrong.
        reason: String,
    },
    /// etcd answered with an error.
    #[error("etcd at {url} answered: {message}")]
    Refused {
        /// The member that answered.
        url: String,
        /// Its words.
        message: String,
    },
}

/// The keys under a prefix, at one revision.
pub(crate) struct Listing {
    pub revision: i64,
    pub entries: Vec<Entry>,
}

/// What a member says of itself.
pub(crate) struct Status {
    pub version: String,
    pub alarms: Vec<String>,
}

/// Why a watch ended.
pub(crate) enum WatchEnd {
    /// It may be opened again where it stopped.
    Interrupted,
    /// The revisions that it needs are gone.
    Compacted,
}

/// After a failure, the next call goes to the next member.
#[derive(Clone)]
pub(crate) struct Etcd {
    gateway: Gateway,
    /// The longest that a call may take.
    pub timeout: Duration,
}

impl Etcd {
    pub fn new(settings: &EtcdSettings) -> Result<Self, EtcdError> {
        Ok(Self { gateway: Gateway::new(settings)?, timeout: Duration::from_secs(1) })
    }

    fn call(&mut self, path: &str, request: Value) -> Result<Value, EtcdError> {
        self.gateway.call(path, &request, self.timeout)
    }

    /// The member that the next call goes to.
    pub fn member(&self) -> &str {
        self.gateway.url()
    }

    pub fn status(&mut self) -> Result<Status, EtcdError> {
        let answer = self.call("maintenance/status", json!({}))?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let errors = answer["errors"].as_array().into_iter().flatten();
        Ok(Status { version: text(&answer["version"]), alarms: errors.map(text).collect() })
    }

    /// A linearizable read.
    pub fn list(&mut self, prefix: &str) -> Result<Listing, EtcdError> {
        let answer = self.call("kv/range", prefix_range(prefix))?;
        let entries = answer["kvs"].as_array().into_iter().flatten();
        Ok(Listing {
            revision: number(&answer["header"]["revision"]),
            entries: entries.map(|kv| Entry::parse(kv, false)).collect(),
        })
    }

    /// Returns the revision after the operations, or nothing if a condition did not hold.
    pub fn transact(
        &mut self,
        conditions: &[Condition],
        operations: &[Operation],
    ) -> Result<Option<i64>, EtcdError> {
        let compare: Vec<_> = conditions.iter().map(Condition::to_json).collect();
        let mut success: Vec<_> = operations.iter().map(Operation::to_json).collect();
        // With no operation, a member answers from its own copy without asking the others.
        success.extend(conditions.first().filter(|_| operations.is_empty()).map(Condition::read));
        let answer = self.call("kv/txn", json!({ "compare": compare, "success": success }))?;
        Ok((answer["succeeded"] == true).then(|| number(&answer["header"]["revision"])))
    }

    /// Returns the lease's id and its time to live, which etcd may have raised to its minimum.
    pub fn grant(&mut self, ttl: Duration) -> Result<(i64, Duration), EtcdError> {
        let answer = self.call("lease/grant", json!({ "TTL": ttl.as_secs() }))?;
        Ok((number(&answer["ID"]), time_to_live(&answer).unwrap_or_default()))
    }

    /// Returns the new time to live, or nothing if the lease has ended.
    pub fn keep_alive(&mut self, lease: i64) -> Result<Option<Duration>, EtcdError> {
        let answer = self.call("lease/keepalive", json!({ "ID": lease.to_string() }))?;
        Ok(time_to_live(&answer["result"]))
    }

    pub fn revoke(&mut self, lease: i64) -> Result<(), EtcdError> {
        self.call("lease/revoke", json!({ "ID": lease.to_string() })).map(drop)
    }

    /// Advances `revision` to the latest if only other prefixes have changed since, so that a watch
    /// need not search their history, nor mind that it has been compacted.
    pub fn skip_ahead(&mut self, prefix: &str, revision: &mut i64) -> Result<(), EtcdError> {
        let latest = self.transact(&[Condition::WrittenAt(prefix.into(), 0)], &[])?;
        if latest.is_none_or(|latest| latest <= *revision) {
            return Ok(());
        }
        // A deletion leaves no key to compare, but shows in the count.
        let unwritten = Condition::NoneWrittenAfter(prefix.into(), *revision).to_json();
        let counts = [count(prefix, *revision), count(prefix, 0)];
        let answer = match self.call("kv/txn", json!({ "compare": [unwritten], "success": counts }))
        {
            // The watch will say so too.
            Err(EtcdError::Refused { message, .. }) if message.contains("compacted") => Value::Null,
            answer => answer?,
        };
        let count = |nth: usize| number(&answer["responses"][nth]["response_range"]["count"]);
        if answer["succeeded"] == true && count(0) == count(1) {
            *revision = number(&answer["header"]["revision"]);
        }
        Ok(())
    }

    /// Gives `deliver` the changes under `prefix` after `revision`, which it advances, for as long
    /// as `deliver` returns `true` and for at most `span`. etcd never splits a revision.
    pub fn watch(
        &mut self,
        prefix: &str,
        revision: &mut i64,
        span: Duration,
        mut deliver: impl FnMut(Vec<Entry>) -> bool,
    ) -> Result<WatchEnd, EtcdError> {
        let mut request = prefix_range(prefix);
        request["start_revision"] = (*revision + 1).to_string().into();
        let request = json!({ "create_request": request });
        let stream = self.gateway.open("watch", &request, self.timeout, span)?;
        for line in BufReader::new(stream).lines().map_while(Result::ok) {
            let result = &self.gateway.parse(&line)?["result"];
            if number(&result["compact_revision"]) > 0 {
                return Ok(WatchEnd::Compacted);
            } else if result["canceled"] == true {
                // Some versions of etcd give "permission denied" as the reason when a token has expired.
                self.gateway.log_out();
                let reason = result["cancel_reason"].as_str();
                return Err(self.gateway.refused(reason.unwrap_or("the watch was cancelled")));
            }
            let events = result["events"].as_array().into_iter().flatten();
            let entries: Vec<_> =
                events.map(|event| Entry::parse(&event["kv"], event["type"] == "DELETE")).collect();
            *revision = entries.last().map_or(*revision, |entry| entry.revision);
            if !deliver(entries) {
                break;
            }
        }
        Ok(WatchEnd::Interrupted)
    }

    /// The address from which this machine reaches etcd. Connecting a UDP socket sends nothing.
    pub fn local_ip(&self) -> Option<IpAddr> {
        let server = self.gateway.host_and_port()?;
        ["0.0.0.0:0", "[::]:0"].into_iter().find_map(|any| {
            let socket = UdpSocket::bind(any).ok()?;
            socket.connect(&server).ok()?;
            Some(socket.local_addr().ok()?.ip())
        })
    }
}

fn time_to_live(answer: &Value) -> Option<Duration> {
    u64::try_from(number(&answer["TTL"])).ok().filter(|&ttl| ttl > 0).map(Duration::from_secs)
}

#[cfg(test)]
mod tests;
