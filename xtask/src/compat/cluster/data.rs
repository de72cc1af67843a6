//! Keys to follow through a cluster's changes, and single commands to single nodes.

use anyhow::{Result, ensure};
use redkite_harness::cluster::{Member, View, wait_for};
use redkite_harness::{Client, Server, Value};

/// The slot of the tag `{b}`, which `redis-cli --cluster create` gives to the first of three.
pub const SLOT_OF_B: u16 = 3300;

/// Strings that each hold their own name.
pub struct Strings(pub Vec<String>);

impl Strings {
    /// Writes `count` keys that start with `prefix`, and waits until `replicas` hold each.
    pub fn write(port: u16, prefix: &str, count: usize, replicas: usize) -> Result<Self> {
        let keys: Vec<_> = (0..count).map(|n| format!("{prefix}{n}")).collect();
        for primary in primaries(port)? {
            // Each primary takes its own keys, and redirects the rest.
            let mut client = Client::connect(primary.port)?;
            client.pipeline(keys.iter().map(|key| ["SET", key, key]))?;
            let holders = client.ok(["WAIT", &replicas.to_string(), "30000"])?.integer()?;
            ensure!(holders >= replicas as i64, "only {holders} replicas took the keys");
        }
        let strings = Self(keys);
        strings.verify(port).map(|()| strings)
    }

    /// Fails unless each key is served, with its value, by exactly one primary.
    pub fn verify(&self, port: u16) -> Result<()> {
        let mut holders = vec![0; self.0.len()];
        for primary in primaries(port)? {
            let replies =
                Client::connect(primary.port)?.pipeline(self.0.iter().map(|key| ["GET", key]))?;
            for ((key, reply), count) in self.0.iter().zip(replies).zip(&mut holders) {
                *count += usize::from(reply == Value::Bulk(key.clone().into()));
            }
        }
        let wrong: Vec<_> = self.0.iter().zip(holders).filter(|&(_, count)| count != 1).collect();
        let (count, shown) = (wrong.len(), &wrong[..wrong.len().min(5)]);
        ensure!(count == 0, "{count} keys do not have one holder, among them {shown:?}");
        Ok(())
    }
}

/// The members that serve slots, as the node on `port` sees them.
pub fn primaries(port: u16) -> Result<Vec<Member>> {
    Ok(View::of(port)?.members.into_iter().filter(|member| member.slot_count() > 0).collect())
}

/// Sends each command, its words separated by spaces, and requires its reply to start as given.
pub fn converse(port: u16, steps: &[(&str, &str)]) -> Result<Client> {
    let mut client = Client::connect(port)?;
    for (command, expected) in steps {
        let reply = client.call(command.split(' '))?.to_string();
        ensure!(reply.starts_with(expected), "{command} on {port} gave {reply}, not {expected}");
    }
    Ok(client)
}

/// As [`converse`], with one command.
pub fn expect(port: u16, command: &str, expected: &str) -> Result<()> {
    converse(port, &[(command, expected)]).map(drop)
}

pub fn await_log(node: &Server, text: &str) -> Result<()> {
    wait_for("a line in the log", || {
        ensure!(node.log_tail().contains(text), "port {} has not logged {text:?}", node.port());
        Ok(())
    })
}

/// Starts to move the slot of `{b}`, and moves `keys`.
pub fn open_migration(source: &Member, target: &Member, keys: &[String]) -> Result<()> {
    set_slot(target, "IMPORTING", source)?;
    set_slot(source, "MIGRATING", target)?;
    migrate(source, target, keys)
}

/// Moves the keys that are left in the slot of `{b}`, and then the slot.
pub fn finish_migration(source: &Member, target: &Member) -> Result<()> {
    let list = ["CLUSTER", "GETKEYSINSLOT", &SLOT_OF_B.to_string(), "10000"];
    let left = Client::connect(source.port)?.ok(list)?;
    migrate(source, target, &left.items().iter().map(Value::text).collect::<Result<Vec<_>>>()?)?;
    [target, source].into_iter().try_for_each(|node| set_slot(node, "NODE", target))
}

/// Under a short lease a busy etcd may not answer in time, and an operator would try again.
fn set_slot(node: &Member, state: &str, other: &Member) -> Result<()> {
    let command = format!("CLUSTER SETSLOT {SLOT_OF_B} {state} {}", other.id);
    wait_for("the slot's state to change", || expect(node.port, &command, "+OK"))
}

fn migrate(source: &Member, target: &Member, keys: &[String]) -> Result<()> {
    let keys = keys.join(" ");
    // After a failover a key may be on both sides, and then it is the source's that is served.
    let command = format!("MIGRATE 127.0.0.1 {}  0 30000 REPLACE KEYS {keys}", target.port);
    expect(source.port, &command, "+OK")
}
