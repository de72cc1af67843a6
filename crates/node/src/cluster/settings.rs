//! The settings, in the cluster crate's terms.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use redkite_cluster::{Address, Coordinator, Endpoint, EtcdSettings, Naming, NodeId};
use redkite_engine::config::{Config, EndpointType};
use redkite_engine::{Core, Peer};

use crate::NodeError;
use crate::worker::Waker;

/// Starts to talk to etcd, if there is one.
pub(super) fn coordinator(
    config: &Config,
    me: NodeId,
    waker: &Waker,
) -> Result<Option<Coordinator>, NodeError> {
    let mut etcd = EtcdSettings::default();
    let urls = config.cluster_etcd.split([',', ' ']).filter(|url| !url.is_empty());
    etcd.urls = urls.map(Into::into).collect();
    if etcd.urls.is_empty() {
        return Ok(None);
    }
    etcd.prefix = config.cluster_etcd_prefix.clone();
    etcd.login = (!config.cluster_etcd_user.is_empty())
        .then(|| (config.cluster_etcd_user.clone(), config.cluster_etcd_password.clone()));
    let given = |path: &PathBuf| (!path.as_os_str().is_empty()).then(|| path.clone());
    etcd.authorities = given(&config.cluster_etcd_ca_cert_file);
    let (chain, key) =
        (given(&config.cluster_etcd_cert_file), given(&config.cluster_etcd_key_file));
    if chain.is_some() != key.is_some() {
        let reason = "cluster-etcd-cert-file and cluster-etcd-key-file go together";
        return Err(NodeError::Cluster(reason.into()));
    }
    etcd.identity = chain.zip(key);

    let waker = waker.clone();
    let coordinator = Coordinator::start(&etcd, me, move || waker())
        .map_err(|error| NodeError::Cluster(error.to_string()))?;
    announce(&coordinator, config);
    Ok(Some(coordinator))
}

pub(super) fn announce(coordinator: &Coordinator, config: &Config) {
    let specific = |text: &String| {
        text.trim_start_matches('-').parse().ok().filter(|ip: &IpAddr| !ip.is_unspecified())
    };
    let bound = config.bind.iter().map(specific).collect::<Option<_>>().unwrap_or_default();
    coordinator.announce(
        address(config),
        bound,
        Duration::from_millis(config.cluster_node_timeout),
    );
}

pub(super) fn address(config: &Config) -> Address {
    let either = |announced, own| if announced == 0 { own } else { announced };
    let port = either(config.cluster_announce_port, config.port);
    let mut address = Address::new(&config.cluster_announce_ip, port);
    address.tls_port = either(config.cluster_announce_tls_port, config.tls_port);
    address.hostname = config.cluster_announce_hostname.clone();
    address
}

/// How to name nodes to the caller.
pub(crate) fn caller_naming(core: &Core) -> Naming<'_> {
    naming(core.config(), core.client(core.caller()).map(|client| client.peer()))
}

pub(super) fn naming<'a>(config: &Config, peer: Option<&'a Peer>) -> Naming<'a> {
    let local = peer.filter(|peer| !peer.unix).map_or("", |peer| &peer.local_addr);
    let port = local.parse::<SocketAddr>().map(|address| address.port());
    let mut naming = Naming::default();
    naming.endpoint = match config.cluster_preferred_endpoint_type {
        EndpointType::Hostname => Endpoint::Hostname,
        EndpointType::Unknown => Endpoint::Unknown,
        _ => Endpoint::Ip,
    };
    naming.tls = port.map_or(config.tls_cluster, |port| port == config.tls_port);
    naming.default_ip =
        local.rsplit_once(':').map_or("127.0.0.1", |(ip, _)| ip.trim_matches(['[', ']']));
    naming
}
