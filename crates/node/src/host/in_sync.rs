//! `min-replicas-to-ack` in a cluster: the roster says whose acknowledgements the gate counts.

use std::time::Duration;

use redkite_cluster::{Moment, Report};
use redkite_engine::Core;

use crate::NodeHost;
use crate::cluster::Cluster;
use crate::gate::Voters;

/// The shortest lease.
const LEAST_TIMEOUT_MS: u64 = 2000;

impl NodeHost {
    pub(super) fn keep_in_sync_set(&mut self, cluster: &mut Cluster, core: &Core, now: Moment) {
        let Cluster { coordinator: Some(coordinator), upkeep, map, gate, .. } = cluster else {
            return;
        };
        let (config, myself) = (core.config(), map.myself());
        let mut report = Report::default();
        if myself.source.is_none() && config.min_replicas_to_ack > 0 {
            report.acks = config.min_replicas_to_ack;
            // Over before a lease that ends on time, so it delays only the takeovers that come early.
            report.patience =
                Duration::from_millis(config.cluster_node_timeout.max(LEAST_TIMEOUT_MS) / 2);
            report.offset = self.replication.offset();
            report.is_active =
                gate.has_served() && self.load.is_none() && !myself.is_handing_over();
            let replicas = self.replication.members();
            report.replicas = replicas.map(|(process, _, applied)| (process, applied)).collect();
        }
        let orders = upkeep.roster.review(map.topology(), map.me(), &report, now);
        if orders.probes {
            self.replication.ask_for_acknowledgement();
            (cluster.waker)();
        }
        let voting = self.replication.members().filter(|(it, ..)| orders.voters.contains(it));
        let voters = (orders.needed > 0).then(|| Voters {
            needed: orders.needed,
            clients: voting.map(|(_, client, _)| client).collect(),
        });
        upkeep.connected_members = voters.as_ref().map(|voters| voters.clients.len());
        self.gate.set_voters(voters);
        gate.follow_replicas(orders.serves_until, now);
        upkeep.proposal.make(coordinator, orders.change.filter(|_| gate.has_lease()), now);
    }
}
