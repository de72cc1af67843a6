//! When a node should bid, take over, or hand over.
//!
//! These are only proposals. What makes a promotion safe is the transaction that carries it.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::time::Duration;

use crate::topology::{Bid, Handover};
use crate::{Change, Member, Moment, NodeId, Process, Topology};

/// How long a replica waits for the others' bids, and then for each one that outbid it.
const TURN: Duration = Duration::from_secs(1);
/// How long a primary holds back writes for a replica that asked to take over.
const HANDOVER_LIMIT: Duration = Duration::from_secs(5);

/// A node's place in its shard's stream of writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// How much of the stream it has.
    pub offset: u64,
    /// Whether it holds a copy of its present primary's data.
    pub has_synced: bool,
    /// Whether it may take over without being told to.
    pub is_willing: bool,
    /// The number of its [`Process`].
    pub run: u64,
    /// Any digest of the stream's name. Only offsets in one stream can be compared.
    pub stream: u64,
    /// It does not take over if the stream had been silent for longer when the lease ended.
    pub longest_silence: Option<Duration>,
}

/// One node's part in failovers.
#[derive(Debug, Default)]
pub struct Succession {
    /// When the vacancy or handover that is under way was first seen.
    since: Option<Moment>,
    /// How much of the stream the node has, if it has synced, and when that last changed.
    heard: (Option<u64>, Moment),
}

impl Succession {
    /// What `me` should ask for now. A primary must already be holding back writes if it
    /// [is handing over](Member::is_handing_over), and a replica must have stopped following if
    /// it [must stand still](Topology::must_stand_still).
    pub fn next(
        &mut self,
        topology: &Topology,
        me: NodeId,
        standing: Standing,
        now: Moment,
    ) -> Option<Change> {
        let since = self.since.take().unwrap_or(now);
        let held = standing.has_synced.then_some(standing.offset);
        if self.heard.0 != held {
            self.heard = (held, now);
        }
        let member = topology.get(me)?;
        let (run, declines) = (standing.run, !standing.is_willing);
        if run != 0 && (member.run, member.declines, member.recovered) != (run, declines, None) {
            return Some(Change::Declare { run, declines });
        }
        if let Some(handover) = member.handover {
            self.since = Some(since);
            return hand_over(handover, standing, now.since(since));
        }
        let (from, primary) = topology.primary_of(me)?;
        let promote = Change::Promote { from, offset: standing.offset };
        let handover = primary.handover.filter(|it| it.to == me);
        let is_forced = handover.is_some_and(|it| it.is_forced);
        if topology.is_alive(from) {
            let is_ready = handover.is_some_and(|it| it.is_ready_for(me, standing.offset));
            if is_ready && (standing.has_synced || is_forced) {
                return Some(promote);
            }
            return member.bid.map(|_| Change::WithdrawBid);
        }

        self.since = Some(since);
        let mut is_fit = standing.has_synced && standing.is_willing && has_work(primary);
        let needs_election = topology.needs_election(from);
        let set = primary.in_sync().filter(|set| set.contains(Process::new(me, run)));
        let has_won = if let Some(set) = set.filter(|_| topology.can_elect(from)) {
            // etcd may have ended the lease early, and the primary still be serving reads.
            if is_fit && !is_forced && now < self.heard.1 + set.grace() {
                return None;
            }
            topology.is_elected(from, me, standing.offset)
        } else {
            is_fit &= !is_outdated(primary, standing, since.since(self.heard.1));
            !needs_election && is_my_turn(topology, from, me, standing, now.since(since))
        };
        if is_forced || is_fit && has_won {
            return Some(promote);
        }
        let offset = is_fit.then_some(standing.offset);
        let bid = offset.map_or(Bid::Abstain, Bid::Offset);
        (member.bid != Some(bid)).then_some(Change::Bid(offset))
    }

    /// Whether time alone may change what [`next`](Self::next) says.
    pub fn is_under_way(&self) -> bool {
        self.since.is_some()
    }
}

fn hand_over(handover: Handover, standing: Standing, waited: Duration) -> Option<Change> {
    if waited >= HANDOVER_LIMIT {
        return Some(Change::CancelHandover);
    }
    handover.offset.is_none().then_some(Change::Offer(standing.offset))
}

fn has_work(primary: &Member) -> bool {
    !primary.slots.is_empty() || !primary.importing.is_empty()
}

/// Whether the primary's disk has more than the replica, or is likely to.
fn is_outdated(primary: &Member, standing: Standing, silence: Duration) -> bool {
    match primary.recovered.filter(|disk| disk.stream == standing.stream) {
        Some(disk) if disk.offset > standing.offset => true,
        _ => standing.longest_silence.is_some_and(|longest| silence > longest),
    }
}

fn is_my_turn(
    topology: &Topology,
    primary: NodeId,
    me: NodeId,
    standing: Standing,
    waited: Duration,
) -> bool {
    let (mut ahead, mut has_silent_rival) = (0, false);
    for (id, rival) in topology.heirs_of(primary).filter(|&(id, _)| id != me) {
        match rival.bid {
            Some(Bid::Offset(offset)) => {
                ahead += u32::from((offset, Reverse(id)) > (standing.offset, Reverse(me)));
            }
            _ => has_silent_rival = true,
        }
    }
    waited >= TURN * (2 * ahead + u32::from(has_silent_rival))
}
