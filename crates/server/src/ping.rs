//! `redkite-server ping`: a health check for an image that has no other program.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

const PATIENCE: Duration = Duration::from_secs(3);

/// Succeeds if the server on this machine's `port` serves, or would after a login.
pub fn ping(port: u16) -> Result<()> {
    let ask = || {
        let mut socket = TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), PATIENCE)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.write_all(b"PING\r\n")?;
        let mut reply = String::new();
        BufReader::new(socket).read_line(&mut reply).map(|_| reply)
    };
    let reply = ask().with_context(|| format!("no answer on port {port}"))?;
    let is_healthy = reply.starts_with("+PONG") || reply.starts_with("-NOAUTH");
    ensure!(is_healthy, "port {port} answered {:?}", reply.trim_end());
    Ok(())
}
