//! Letting new connections in, or turning them away.

use std::net::SocketAddr;

use redkite_engine::{Core, Peer};
use redkite_net::Arrival;
use tracing::debug;

use super::Network;

const PROTECTED: &str = "-DENIED Redkite is running in protected mode: the default user has no \
    password, so only connections from this machine are accepted. Set a password with requirepass \
    or ACL SETUSER, or, on a network that you trust, set protected-mode no.\r\n";

impl Network {
    pub(super) fn admit(&mut self, core: &mut Core, arrival: Box<Arrival>) {
        let (config, addresses) = (core.config(), arrival.addresses());
        let is_protected = config.protected_mode && core.default_user_is_open();
        let is_full = core.client_count() >= config.maxclients;
        if let Some(refusal) = refusal(addresses.map(|(remote, _)| remote), is_protected, is_full) {
            core.note_rejected_connection();
            return self.hub.refuse(arrival, refusal);
        }

        let mut peer = Peer::default();
        (peer.fd, peer.unix) = (arrival.descriptor(), addresses.is_none());
        if let Some((remote, local)) = addresses {
            (peer.addr, peer.local_addr) = (remote.to_string(), local.to_string());
        } else {
            peer.addr = format!("{}:0", config.unixsocket.display());
            peer.local_addr = peer.addr.clone();
        }
        debug!("Accepted {}", peer.addr);
        let (keepalive, client) = (config.tcp_keepalive, core.connect(peer));
        self.routes.add(client);
        self.hub.admit(client.index(), arrival, core.parser_limits(client), keepalive);
    }
}

/// The error with which to turn away a client at `address`, which is `None` on the Unix socket.
fn refusal(address: Option<SocketAddr>, is_protected: bool, is_full: bool) -> Option<&'static str> {
    let is_local = address.is_none_or(|address| address.ip().to_canonical().is_loopback());
    if is_protected && !is_local { Some(PROTECTED) } else { is_full.then_some(Arrival::FULL) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn protected_mode_admits_only_this_machine() {
        for local in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert_eq!(refusal(Some(local.parse().unwrap()), true, false), None, "{local}");
        }
        assert_eq!(refusal(None, true, false), None);
        for remote in ["192.0.2.1:1", "[2001:db8::1]:1"] {
            let remote = Some(remote.parse().unwrap());
            assert_eq!(refusal(remote, true, false), Some(PROTECTED));
            assert_eq!(refusal(remote, false, false), None);
        }
    }
}
