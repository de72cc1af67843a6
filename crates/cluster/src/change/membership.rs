//! Nodes joining, meeting and leaving.

use std::collections::BTreeSet;

use super::{Outcome, Refusal};
use crate::{Address, Member, NodeId, SlotSet, Topology};

impl Topology {
    pub(super) fn join(&mut self, me: NodeId, address: &Address) {
        if self.get(me).is_none() {
            self.edit(me).group = self.unused_group();
        }
        self.edit(me).address = address.clone();
    }

    pub(super) fn meet(&mut self, me: NodeId, host: &str, port: u16) -> Outcome {
        let is_there = |Address { ip, hostname, port: plain, tls_port }: &Address| {
            (ip == host || hostname == host) && (*plain == port || *tls_port == port)
        };
        let mut live = self.members.iter().filter(|&(&id, _)| self.is_alive(id));
        let found = live.find(|(_, member)| is_there(&member.address));
        let other = *found.ok_or_else(|| Refusal::NobodyAt(host.into(), port))?.0;
        if self.peer(me, other).is_some() {
            return Ok(());
        }
        let slots_of = |id| self.known_to(id).flat_map(|(_, member)| member.slots.iter());
        let ours: SlotSet = slots_of(me).collect();
        if let Some(slot) = slots_of(other).find(|&slot| ours.contains(slot)) {
            return Err(Refusal::SlotInBoth(slot));
        }

        // The smaller side moves, which keeps the transaction small.
        let is_smaller = self.known_to(me).count() <= self.known_to(other).count();
        let (moving, staying) = if is_smaller { (me, other) } else { (other, me) };
        let group = self.edit(staying).group;
        let taken: BTreeSet<u64> = self.known_to(staying).map(|(_, it)| it.epoch).collect();
        let mut highest = self.current_epoch(me).max(self.current_epoch(other));
        self.edit_where(
            moving,
            |_| true,
            |member| {
                member.group = group;
                if taken.contains(&member.epoch) {
                    highest = highest.saturating_add(1);
                    member.epoch = highest;
                }
            },
        );
        Ok(())
    }

    pub(super) fn forget(&mut self, me: NodeId, other: NodeId) -> Outcome {
        let Some(member) = self.peer(me, other) else { return Err(Refusal::UnknownNode(other)) };
        if other == me {
            return Err(Refusal::ForgetSelf);
        } else if self.primary_of(me).is_some_and(|(primary, _)| primary == other) {
            return Err(Refusal::ForgetPrimary);
        } else if !self.is_alive(other) {
            self.remove(other);
        } else if member.slots.is_empty() {
            // A replica stays one, so that the CLUSTER RESET that follows may discard its data.
            self.expel(other);
        } else {
            return Err(Refusal::StillServing(other));
        }
        Ok(())
    }

    /// Leaves `id` alone in a group, with no slots, and nobody referring to it.
    pub(super) fn expel(&mut self, id: NodeId) {
        self.redirect_references(id, None);
        let group = self.unused_group();
        let member = self.edit(id);
        let (address, primary, epoch) = (member.address.clone(), member.primary, member.epoch);
        let (run, declines) = (member.run, member.declines);
        *member = Member { group, address, primary, epoch, run, declines, ..Member::default() };
    }

    pub(super) fn remove(&mut self, id: NodeId) {
        self.redirect_references(id, None);
        self.members.remove(&id);
    }

    pub(super) fn replicate(&mut self, me: NodeId, primary: NodeId) -> Outcome {
        let target = self.peer(me, primary).ok_or(Refusal::UnknownNode(primary))?;
        if primary == me {
            return Err(Refusal::ReplicateSelf);
        } else if target.primary.is_some() {
            return Err(Refusal::ReplicateReplica);
        } else if self.get(me).is_some_and(|member| !member.slots.is_empty()) {
            return Err(Refusal::NotEmpty);
        }
        self.redirect_references(me, Some(primary));
        let member = self.edit(me);
        (member.primary, member.bid, member.handover) = (Some(primary), None, None);
        (member.in_sync, member.source) = (None, None);
        member.migrating.clear();
        member.importing.clear();
        Ok(())
    }

    /// A sync erases the data, so a node that serves its own slots can never start one.
    pub(super) fn follow(&mut self, me: NodeId, source: Option<&Address>) -> Outcome {
        let is_fresh = |it: &Member| it.source.is_some() || it.slots.is_empty();
        let is_allowed = |it: &Member| it.primary.is_none() && (source.is_none() || is_fresh(it));
        self.get(me).filter(|it| is_allowed(it)).ok_or(Refusal::NotFresh)?;
        self.edit(me).source = source.cloned();
        Ok(())
    }

    pub(super) fn set_epoch(&mut self, me: NodeId, epoch: u64) -> Outcome {
        if self.known_to(me).count() > 1 {
            return Err(Refusal::EpochAfterMeeting);
        } else if self.current_epoch(me) != 0 {
            return Err(Refusal::EpochAlreadySet);
        }
        self.edit(me).epoch = epoch;
        Ok(())
    }

    pub(super) fn bump_epoch(&mut self, me: NodeId) {
        let highest = self.current_epoch(me);
        if highest == 0 || self.known_to(me).any(|(id, it)| id != me && it.epoch == highest) {
            self.edit(me).epoch = highest.saturating_add(1);
        }
    }

    /// Points the replicas of `old`, and the migrations that involve it, at `new` or at nothing.
    pub(super) fn redirect_references(&mut self, old: NodeId, new: Option<NodeId>) {
        let refers = |member: &Member| {
            let mut peers = member.migrating.values().chain(member.importing.values());
            member.primary == Some(old)
                || member.handover.is_some_and(|handover| handover.to == old)
                || peers.any(|&peer| peer == old)
        };
        self.edit_where(old, refers, |member| {
            if member.primary == Some(old) {
                (member.primary, member.bid) = (new, None);
            }
            member.handover.take_if(|handover| handover.to == old);
            for moves in [&mut member.migrating, &mut member.importing] {
                moves.retain(|_, peer| *peer != old || new.inspect(|&new| *peer = new).is_some());
            }
        });
    }

    fn edit_where(
        &mut self,
        known_to: NodeId,
        is_chosen: impl Fn(&Member) -> bool,
        mut edit: impl FnMut(&mut Member),
    ) {
        let chosen = self.known_to(known_to).filter(|(_, member)| is_chosen(member));
        for id in chosen.map(|(id, _)| id).collect::<Vec<_>>() {
            edit(self.edit(id));
        }
    }

    fn unused_group(&self) -> u64 {
        self.members.values().map(|member| member.group).max().unwrap_or(0).wrapping_add(1)
    }
}
