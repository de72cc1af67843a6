//! An etcd cluster on free loopback ports, from the `etcd` and `etcdctl` on the PATH.

use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::server::{log_tail, spawn};
use crate::{free_port, output, wait_until};

const PATIENCE: Duration = Duration::from_secs(60);

/// A running etcd. Dropping it kills its members and removes their data.
#[derive(Debug)]
pub struct Etcd {
    members: Vec<Member>,
    scheme: &'static str,
    /// What `etcdctl` needs to be let in.
    identity: Vec<String>,
}

#[derive(Debug)]
struct Member {
    child: Child,
    args: Vec<String>,
    port: u16,
    dir: TempDir,
}

impl Etcd {
    /// Starts `members` members, and waits until they have a leader.
    pub fn start(members: usize) -> Result<Self> {
        Self::start_with(members, &[])
    }

    /// The same, with further flags for each member.
    pub fn start_with(members: usize, flags: &[&str]) -> Result<Self> {
        Self::launch(members, None, flags)
    }

    /// Starts one member that speaks only TLS and wants a client's certificate. `certificates` is
    /// a folder that [`make_certificates`](crate::make_certificates) has filled.
    pub fn start_secure(certificates: &Path) -> Result<Self> {
        Self::launch(1, Some(certificates), &[])
    }

    fn launch(count: usize, certificates: Option<&Path>, extra: &[&str]) -> Result<Self> {
        let files = |flags: [(&str, &str); 3]| -> Vec<String> {
            let flag = |(flag, file)| {
                Some(format!("{flag}={}", certificates?.join::<&str>(file).display()))
            };
            flags.into_iter().filter_map(flag).collect()
        };
        let scheme = if certificates.is_some() { "https" } else { "http" };
        let identity =
            files([("--cacert", "ca.crt"), ("--cert", "client.crt"), ("--key", "client.key")]);
        let tls = files([
            ("--trusted-ca-file", "ca.crt"),
            ("--cert-file", "server.crt"),
            ("--key-file", "server.key"),
        ]);
        let peers = (0..count).map(|_| Ok(format!("http://127.0.0.1:{}", free_port()?)));
        let peers = peers.collect::<Result<Vec<_>>>()?;
        let all: Vec<_> = peers.iter().enumerate().map(|(n, url)| format!("m{n}={url}")).collect();

        let mut etcd = Self { members: Vec::new(), scheme, identity };
        for (n, peer) in peers.iter().enumerate() {
            let (port, dir) = (free_port()?, TempDir::with_prefix("redkite-etcd-")?);
            let mut args = vec![
                format!("--name=m{n}"),
                format!("--listen-client-urls={scheme}://127.0.0.1:{port}"),
                format!("--advertise-client-urls={scheme}://127.0.0.1:{port}"),
                format!("--listen-peer-urls={peer}"),
                format!("--initial-advertise-peer-urls={peer}"),
                format!("--initial-cluster={}", all.join(",")),
                format!("--client-cert-auth={}", certificates.is_some()),
                // The cheapest, as these passwords guard nothing.
                "--bcrypt-cost=4".into(),
            ];
            args.extend_from_slice(&tls);
            args.extend(extra.iter().map(|&flag| flag.to_owned()));
            let child = spawn(Path::new("etcd"), &args, dir.path())
                .context("install etcd: Debian's packages are etcd-server and etcd-client")?;
            etcd.members.push(Member { child, args, port, dir });
        }
        etcd.members.iter_mut().try_for_each(Member::wait_until_listening)?;
        etcd.leader()?;
        Ok(etcd)
    }

    /// Each member's port for clients.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.members.iter().map(|member| member.port)
    }

    /// The value for `--cluster-etcd`.
    pub fn urls(&self) -> String {
        self.ports().map(|port| self.url(port)).collect::<Vec<_>>().join(",")
    }

    fn url(&self, port: u16) -> String {
        format!("{}://127.0.0.1:{port}", self.scheme)
    }

    /// Runs `etcdctl` with arguments that are separated by spaces, and returns what it prints.
    pub fn control(&self, args: &str) -> Result<String> {
        output(self.etcdctl(&self.urls()).args(args.split(' ')))
    }

    fn etcdctl(&self, endpoints: &str) -> Command {
        let mut command = Command::new("etcdctl");
        command.args(["--endpoints", endpoints]).args(&self.identity);
        command
    }

    /// Waits until some member leads, and returns its index. All of them must be running.
    pub fn leader(&self) -> Result<usize> {
        let leads = |port: u16| -> Result<bool> {
            let mut etcdctl = self.etcdctl(&self.url(port));
            let asked = etcdctl.args(["endpoint", "status", "--write-out=json"]).output();
            let json = asked.context("install etcdctl: Debian's package is etcd-client")?.stdout;
            let json: serde_json::Value = serde_json::from_slice(&json).unwrap_or_default();
            let status = &json[0]["Status"];
            Ok(!status["leader"].is_null() && status["leader"] == status["header"]["member_id"])
        };
        let (mut candidates, mut asked) = (self.ports().enumerate().collect::<Vec<_>>(), 0);
        wait_until("etcd has a leader", PATIENCE, || {
            candidates.rotate_left(1);
            asked = candidates[0].0;
            leads(candidates[0].1)
        })?;
        Ok(asked)
    }

    /// The revision of the latest write.
    pub fn revision(&self) -> Result<i64> {
        let read: serde_json::Value =
            serde_json::from_str(&self.control("get - --write-out=json")?)?;
        read["header"]["revision"].as_i64().context("etcd gave no revision")
    }

    /// Sends a member a signal.
    pub fn signal(&self, member: usize, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.members[member].child), signal)?)
    }

    /// Ends a member with SIGKILL. Its data stays.
    pub fn kill(&mut self, member: usize) -> Result<()> {
        self.members[member].kill()
    }

    /// Kills a member, and starts it again with its data.
    pub fn restart(&mut self, member: usize) -> Result<()> {
        let member = &mut self.members[member];
        member.kill()?;
        member.child = spawn(Path::new("etcd"), &member.args, member.dir.path())?;
        member.wait_until_listening()
    }
}

impl Member {
    fn kill(&mut self) -> Result<()> {
        self.child.kill()?;
        self.child.wait()?;
        Ok(())
    }

    fn wait_until_listening(&mut self) -> Result<()> {
        wait_until("etcd listens", PATIENCE, || match self.child.try_wait()? {
            Some(status) => bail!("etcd ended with {status}:\n{}", log_tail(self.dir.path())),
            None => Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok()),
        })
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if let Err(error) = self.kill() {
            eprintln!("cannot stop etcd {}: {error}", self.child.id());
        }
    }
}
