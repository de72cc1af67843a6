//! The node's connections to other servers.

use std::io;
use std::net::Shutdown;

use redkite_engine::config::Config;
use redkite_net::Outgoing;
use redkite_node::{Destination, Wire};

pub fn dial(config: &Config, to: &Destination) -> io::Result<Wire> {
    let Outgoing { reader, writer, socket, .. } =
        redkite_net::dial(config, (&to.host, to.port), to.tls, to.timeout)?;
    let (addr, local_addr) = (socket.peer_addr()?.to_string(), socket.local_addr()?.to_string());
    let close = Box::new(move || _ = socket.shutdown(Shutdown::Both));
    Ok(Wire { reader, writer, close, addr, local_addr })
}
