//! A primary's upkeep of its [in-sync set](InSync).
//!
//! The primary *probes* its replicas: it puts something on the stream and notes the time. A replica
//! that acknowledges a probe had, after that time, everything written before it.
//!
//! To change the set, the primary first counts only the replicas that are in both the old and the
//! new, then waits until the new set has all that came before, and only then tells etcd. So the
//! invariant holds for either set while it is unknown which of them etcd has.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::{Change, InSync, Moment, NodeId, Process, Refusal, Topology};

/// The pause between probes while a replica waits to be enlisted.
const HURRIED_PROBES: Duration = Duration::from_millis(20);

/// What a primary knows of its stream.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// `min-replicas-to-ack`.
    pub acks: usize,
    /// How long a member may be silent or behind before it is dropped from the set.
    pub patience: Duration,
    /// Where the stream ends.
    pub offset: u64,
    /// Whether the stream may grow, and the set change.
    pub is_active: bool,
    /// The connected replicas, and how much of the stream each has acknowledged.
    pub replicas: Vec<(Process, u64)>,
}

/// What a primary must do until its next review.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Orders {
    /// How many of the `voters` must have a write before it is acknowledged.
    pub needed: usize,
    /// The replicas whose acknowledgement counts.
    pub voters: Vec<Process>,
    /// When it must stop serving, since a successor may then be taking writes, lease or no lease.
    pub serves_until: Option<Moment>,
    /// Whether to put something on the stream now, and have the replicas acknowledge it.
    pub probes: bool,
    /// What to ask of etcd, unless that is under way. The outcome goes to [`Roster::settle`].
    pub change: Option<Change>,
}

/// The set that is to be recorded next.
#[derive(Debug)]
struct Target {
    set: InSync,
    /// Since when only its members have been counted.
    since: Moment,
    /// If so etcd may have it, and it cannot be dropped until that is known.
    is_proposed: bool,
}

/// One node's upkeep of its in-sync set.
#[derive(Debug, Default)]
pub struct Roster {
    /// Where the stream ended at each recent probe, and when that was.
    probes: VecDeque<(u64, Moment)>,
    /// The time of the latest probe that each replica has acknowledged.
    reached: BTreeMap<Process, Moment>,
    target: Option<Target>,
    /// When this node was first seen to be a primary that waits for replicas.
    since: Option<Moment>,
}

impl Roster {
    /// Call it whenever the topology or the report may have changed.
    pub fn review(
        &mut self,
        topology: &Topology,
        me: NodeId,
        report: &Report,
        now: Moment,
    ) -> Orders {
        let primary = topology.get(me).filter(|member| member.primary.is_none());
        let recorded = primary.and_then(|member| member.in_sync.as_ref());
        if primary.is_none() || report.acks == 0 {
            *self = Self::default();
            return Orders { change: recorded.map(|_| Change::Enlist(None)), ..Orders::default() };
        }
        self.since.get_or_insert(now);
        self.note_acknowledgements(report, now);
        let unrecorded = InSync::default();
        let wanted = self.wanted(topology, me, recorded.unwrap_or(&unrecorded), report, now);
        if !self.target.as_ref().is_some_and(|it| it.is_proposed || it.set == wanted) {
            let is_news = report.is_active && recorded != Some(&wanted);
            self.target = is_news.then_some(Target { set: wanted, since: now, is_proposed: false });
        }
        let mut orders = self.count_both(recorded.unwrap_or(&unrecorded), report.acks);
        orders.change = self.propose();
        orders.probes = report.is_active && self.is_probe_due(report, now);
        if orders.probes {
            self.probes.push_back((report.offset, now));
        }
        orders
    }

    /// Takes the outcome of a change. The next review's topology must show it.
    pub fn settle(&mut self, outcome: &Result<(), Refusal>) {
        if !matches!(outcome, Err(Refusal::Etcd(_))) {
            self.target = None;
        }
    }

    fn note_acknowledgements(&mut self, report: &Report, now: Moment) {
        for &(replica, applied) in &report.replicas {
            if let Some(&(_, at)) = self.probes.iter().rfind(|&&(end, _)| end < applied) {
                self.reached.entry(replica).and_modify(|it| *it = at.max(*it)).or_insert(at);
            }
        }
        let is_recent = |at: Moment| now.since(at) < report.patience;
        self.probes.retain(|&(_, at)| is_recent(at));
        self.reached.retain(|_, at| is_recent(*at));
    }

    /// The replicas that keep up, if they are enough. Otherwise the set stays as it is.
    fn wanted(
        &self,
        topology: &Topology,
        me: NodeId,
        recorded: &InSync,
        report: &Report,
        now: Moment,
    ) -> InSync {
        let is_fit = |replica: &Process| {
            // Joining takes more than staying, so that a slow replica does not come and go.
            let limit = report.patience / if recorded.contains(*replica) { 1 } else { 2 };
            topology.may_enlist(me, *replica)
                && topology.is_alive(replica.node)
                && self.reached.get(replica).is_some_and(|&at| now.since(at) < limit)
        };
        let mut fit: Vec<_> = report.replicas.iter().map(|it| it.0).filter(is_fit).collect();
        // A write that only an unwilling replica has would leave nobody to take over.
        let is_willing = |it: &Process| topology.get(it.node).is_some_and(|it| !it.declines);
        if fit.iter().filter(|it| is_willing(it)).count() >= report.acks {
            fit.retain(is_willing);
        }
        let members: BTreeMap<_, _> = fit.iter().map(|it| (it.node, it.run)).collect();
        let may_still_read = recorded.predecessor.is_some_and(|predecessor| {
            self.since.is_some_and(|since| now < since + recorded.grace())
                && report.replicas.iter().all(|(replica, _)| replica.node != predecessor)
        });
        if members.len() < report.acks || may_still_read {
            return recorded.clone();
        }
        // With no more replicas than a write needs, a successor needs this node to follow it.
        let can_be_outvoted = topology.replicas_of(me).count() > report.acks;
        let grace_ms = if can_be_outvoted { report.patience.as_millis() as u64 } else { 0 };
        InSync { acks: report.acks, members, grace_ms, predecessor: None }
    }

    /// Orders that keep the promise of the recorded set, and of the target too.
    fn count_both(&self, recorded: &InSync, acks: usize) -> Orders {
        let next = self.target.as_ref().map_or(recorded, |target| &target.set);
        let members = recorded.members.iter().map(|(&node, &run)| Process::new(node, run));
        Orders {
            needed: acks.max(recorded.acks).max(next.acks),
            voters: members.filter(|&member| next.contains(member)).collect(),
            serves_until: self.end_of_grace(recorded),
            ..Orders::default()
        }
    }

    /// Any quorum holds one of the `acks` members that answered last, and that one waits the whole
    /// grace before it bids. A tenth is left for clocks that run at different rates.
    fn end_of_grace(&self, set: &InSync) -> Option<Moment> {
        let is_guarded = set.grace_ms > 0 && !set.members.is_empty();
        is_guarded.then(|| {
            self.reached_by(set).map_or_else(Moment::default, |at| at + set.grace() / 10 * 9)
        })
    }

    /// The latest probe that enough of `set` have acknowledged.
    fn reached_by(&self, set: &InSync) -> Option<Moment> {
        let members = self.reached.iter().filter(|&(&replica, _)| set.contains(replica));
        let mut times: Vec<_> = members.map(|(_, &at)| at).collect();
        times.sort_unstable();
        times.into_iter().nth_back(set.acks.checked_sub(1)?)
    }

    fn propose(&mut self) -> Option<Change> {
        let reached = self.reached_by(&self.target.as_ref()?.set);
        let target = self.target.as_mut()?;
        target.is_proposed |= target.set.members.is_empty() || reached >= Some(target.since);
        target.is_proposed.then(|| Change::Enlist(Some(target.set.clone())))
    }

    fn is_probe_due(&self, report: &Report, now: Moment) -> bool {
        let Some(&(_, last)) = self.probes.back() else { return true };
        let has_newcomer = report.replicas.iter().any(|(it, _)| !self.reached.contains_key(it));
        self.target.as_ref().is_some_and(|target| last < target.since)
            || now.since(last) >= if has_newcomer { HURRIED_PROBES } else { report.patience / 8 }
    }
}
