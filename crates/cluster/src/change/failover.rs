//! A replica taking its primary's place.

use std::mem;

use super::{Outcome, Refusal};
use crate::topology::{Bid, Handover};
use crate::{InSync, NodeId, Process, Topology};

impl Topology {
    pub(super) fn ask_for_handover(&mut self, me: NodeId, is_forced: bool) -> Outcome {
        let (primary, _) = self.primary_of(me).ok_or(Refusal::NotReplica)?;
        match (self.is_alive(primary), is_forced) {
            (true, _) => {
                self.edit(primary).handover = Some(Handover { to: me, is_forced, offset: None });
            }
            (false, true) => self.swap_roles(primary, me, false),
            (false, false) => return Err(Refusal::PrimaryDown),
        }
        Ok(())
    }

    /// A member that has bid stands still only until it sees that its primary is back, so an
    /// offset must not arrive after that.
    pub(super) fn bid(&mut self, me: NodeId, offset: Option<u64>) -> Outcome {
        let (id, primary) = self.primary_of(me).ok_or(Refusal::Outdated)?;
        if primary.in_sync.is_some() && self.is_alive(id) {
            return Err(Refusal::PrimaryAlive);
        }
        self.edit(me).bid = Some(offset.map_or(Bid::Abstain, Bid::Offset));
        Ok(())
    }

    /// A bid from before a replica was a member did not make it stand still.
    pub(crate) fn may_enlist(&self, primary: NodeId, replica: Process) -> bool {
        self.peer(primary, replica.node).is_some_and(|member| {
            member.primary == Some(primary) && member.run == replica.run && member.bid.is_none()
        })
    }

    pub(super) fn enlist(&mut self, me: NodeId, set: Option<&InSync>) -> Outcome {
        let mut members = set.into_iter().flat_map(|set| &set.members);
        let is_current = self.get(me).is_some_and(|member| member.primary.is_none())
            && members.all(|(&node, &run)| self.may_enlist(me, Process::new(node, run)));
        is_current.then(|| self.edit(me).in_sync = set.cloned()).ok_or(Refusal::Outdated)
    }

    /// A primary that has restarted goes on with the data on its disk, which its replicas will
    /// have to copy.
    pub(crate) fn resume_from_disk(&mut self, me: NodeId) {
        let member = self.edit(me);
        member.recovered = None;
        member.in_sync.iter_mut().for_each(|set| set.members.clear());
    }

    /// A primary that holds a lease may be acknowledging writes, unless it has made an offer.
    pub(super) fn promote(&mut self, me: NodeId, from: NodeId, offset: u64) -> Outcome {
        let primary = self.primary_of(me).filter(|&(id, _)| id == from);
        let handover = primary.ok_or(Refusal::Outdated)?.1.handover;
        let is_offered = handover.is_some_and(|it| it.is_ready_for(me, offset));
        let is_forced = handover.is_some_and(|it| it.to == me && it.is_forced);
        let is_elected = !self.is_alive(from) && self.is_elected(from, me, offset);
        if self.is_alive(from) && !is_offered {
            return Err(Refusal::PrimaryAlive);
        } else if self.needs_election(from) && !(is_offered || is_forced || is_elected) {
            return Err(Refusal::NotElected);
        }
        self.swap_roles(from, me, is_elected);
        Ok(())
    }

    fn swap_roles(&mut self, old: NodeId, new: NodeId, is_elected: bool) {
        // The other replicas may be behind the new primary, so its set starts empty.
        let in_sync = self.edit(old).in_sync.take().map(|set| InSync {
            members: Default::default(),
            predecessor: (!is_elected).then_some(old),
            ..set
        });
        let epoch = self.current_epoch(new).saturating_add(1);
        self.edit(new).founder = Some(self.shard_id(old));
        self.redirect_references(old, Some(new));
        let old = self.edit(old);
        (old.primary, old.handover, old.recovered) = (Some(new), None, None);
        let source = old.source.take();
        let slots = mem::take(&mut old.slots);
        let moves = (mem::take(&mut old.migrating), mem::take(&mut old.importing));
        let new = self.edit(new);
        (new.primary, new.epoch, new.slots) = (None, epoch, slots);
        (new.migrating, new.importing) = moves;
        (new.in_sync, new.source) = (in_sync, source);
    }
}

impl Handover {
    pub(crate) fn is_ready_for(self, replica: NodeId, offset: u64) -> bool {
        self.to == replica && self.offset.is_some_and(|end| self.is_forced || offset >= end)
    }
}
