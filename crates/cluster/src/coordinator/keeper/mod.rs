//! The thread that holds the lease and makes changes.

mod requests;

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::{info, warn};

use super::checkup::Checkup;
use super::mirror::Mirror;
use super::watcher::Watcher;
use super::{Message, Profile, RETRY, Request, Shared, View, lock};
use crate::etcd::{Etcd, Operation};
use crate::topology::Recovered;
use crate::{Address, Change, EtcdError, Lease, Member, Moment, NodeId, Topology};

/// How often a lasting failure is logged.
const REMINDER: Duration = Duration::from_secs(30);
/// The most messages that are taken between two looks at the lease.
const MESSAGES_PER_TURN: usize = 256;
/// How often a replica asks after its primary's lease, in case the watch has died in silence.
const VIGIL: Duration = Duration::from_secs(2);

pub(super) struct Link {
    pub shared: Arc<Mutex<Shared>>,
    pub inbox: Receiver<Message>,
    pub messages: Sender<Message>,
    pub wake: Box<dyn Fn() + Send>,
}

pub(super) struct Keeper {
    etcd: Etcd,
    link: Link,
    me: NodeId,
    /// Tells this process from any other with the same identity.
    process: String,
    profile: Option<Profile>,
    mirror: Mirror,
    /// With none, the mirror must be read afresh.
    watcher: Option<Watcher>,
    generation: u64,
    lease: Option<Lease>,
    /// Whether the record and the lease agree with the profile.
    is_registered: bool,
    /// Whether this process has ever held the node's lease.
    has_served: bool,
    is_retired: bool,
    requests: VecDeque<Request>,
    /// What stands in the way, and when that was last logged.
    obstacle: Option<(String, Moment)>,
    /// What the node found on its disk, until etcd has been told.
    recovered: Option<Recovered>,
    next_vigil: Moment,
    checkup: Checkup,
}

impl Keeper {
    pub fn new(etcd: Etcd, prefix: &str, me: NodeId, process: String, link: Link) -> Self {
        Self {
            etcd,
            link,
            me,
            process,
            profile: None,
            mirror: Mirror::new(prefix),
            watcher: None,
            generation: 0,
            lease: None,
            is_registered: false,
            has_served: false,
            is_retired: false,
            requests: VecDeque::new(),
            obstacle: None,
            recovered: None,
            next_vigil: Moment::default(),
            checkup: Checkup::default(),
        }
    }

    pub fn run(mut self) {
        let mut idle = RETRY;
        loop {
            let first = self.link.inbox.recv_timeout(idle).ok();
            let rest = self.link.inbox.try_iter().take(MESSAGES_PER_TURN);
            for message in first.into_iter().chain(rest).collect::<Vec<_>>() {
                if let Some(_done) = self.receive(message) {
                    return self.give_up_lease();
                }
            }
            self.publish();
            idle = self.work().unwrap_or_else(|error| {
                self.note_obstacle(error.to_string());
                RETRY
            });
            self.publish();
            self.refuse_overdue();
        }
    }

    /// Returns something if it is time to stop.
    fn receive(&mut self, message: Message) -> Option<Sender<()>> {
        let current = self.watcher.as_ref().map(|watcher| watcher.generation);
        match message {
            Message::Stop(done) => return Some(done),
            Message::Request(request) => self.requests.push_back(request),
            Message::Recovered(recovered) => self.recovered = Some(recovered),
            Message::Profile(profile) if self.profile.as_ref() != Some(&profile) => {
                self.etcd.timeout = (profile.ttl / 3).min(Duration::from_secs(2));
                (self.profile, self.is_registered) = (Some(profile), false);
            }
            Message::Events(generation, events) if Some(generation) == current => {
                // Reading afresh reports what could not be understood.
                self.mirror.update(events).unwrap_or_else(|_| self.watcher = None);
            }
            Message::Compacted(generation) if Some(generation) == current => self.watcher = None,
            _ => {}
        }
        None
    }

    /// Does the next thing that is due, and returns how long to wait for a message.
    fn work(&mut self) -> Result<Duration, EtcdError> {
        let Some(profile) = self.profile.clone().filter(|_| !self.is_retired) else {
            return Ok(RETRY);
        };
        if Moment::now().since(lock(&self.link.shared).pulse) > profile.ttl {
            self.note_obstacle("the thread that serves clients has stalled".into());
            return Ok(RETRY);
        }
        if self.watcher.is_none() {
            self.reload()?;
        }
        // A member that has failed this thread is likely to leave the watch hanging.
        if self.watcher.as_ref().is_none_or(|watcher| watcher.member != self.etcd.member()) {
            self.watch(profile.ttl)?;
        }
        if !self.holds_record() {
            (self.lease, self.is_registered) = (None, false);
        }
        if let Some(lease) = self.lease.filter(|lease| lease.renewal_due() <= Moment::now()) {
            self.renew(lease)?;
        }
        if !self.is_registered {
            if let Some(reason) =
                reason_to_wait(&self.mirror, self.me, &self.process, self.has_served)
            {
                self.note_obstacle(reason.into());
                return self.post_recovered().map(|()| RETRY);
            }
            self.register(&profile)?;
            return Ok(Duration::ZERO);
        }
        if self.obstacle.take().is_some() {
            info!("This node holds its lease in etcd");
        }
        if !self.requests.is_empty() {
            return self.serve_request();
        }
        self.checkup.run_if_due(&self.etcd);
        self.keep_vigil()?;
        let due = self.lease.map(|lease| lease.renewal_due().min(self.next_vigil));
        Ok(due.filter(|_| self.watcher.is_some()).unwrap_or_default().since(Moment::now()))
    }

    fn keep_vigil(&mut self) -> Result<(), EtcdError> {
        if Moment::now() < self.next_vigil {
            return Ok(());
        }
        if let Some((primary, _)) = self.mirror.topology.primary_of(self.me)
            && self.etcd.transact(&[self.mirror.lease_is_current(primary)], &[])?.is_none()
        {
            self.watcher = None;
        }
        self.next_vigil = Moment::now() + VIGIL;
        Ok(())
    }

    /// Edits this node's record, which needs no lease. Returns whether the mirror was current.
    fn amend(&mut self, edit: impl FnOnce(&mut Member)) -> Result<bool, EtcdError> {
        let mut topology = Topology::clone(&self.mirror.topology);
        edit(topology.edit(self.me));
        let operations = self.mirror.operations(&topology);
        if operations.is_empty() {
            return Ok(true);
        }
        let revision = self.etcd.transact(&[self.mirror.is_current()], &operations)?;
        Ok(revision.map(|revision| self.mirror.commit(topology, revision)).is_some())
    }

    fn post_recovered(&mut self) -> Result<(), EtcdError> {
        let has_replicas = self.mirror.topology.replicas_of(self.me).next().is_some();
        let Some(recovered) = self.recovered.filter(|_| has_replicas && !self.has_served) else {
            return Ok(());
        };
        if !self.amend(|member| member.recovered = Some(recovered))? {
            return self.reload();
        }
        self.recovered = None;
        Ok(())
    }

    fn holds_record(&self) -> bool {
        self.mirror.holder(self.me) == Some(&self.process)
            && self.mirror.topology.get(self.me).is_some()
    }

    fn reload(&mut self) -> Result<(), EtcdError> {
        let listing = self.etcd.list(&self.mirror.prefix)?;
        // etcd was restored from a backup, so the watch is waiting for revisions to come.
        if listing.revision < self.mirror.listed_at || self.lease.is_none() {
            self.watcher = None;
        }
        self.mirror.load(listing)
    }

    fn watch(&mut self, span: Duration) -> Result<(), EtcdError> {
        self.generation += 1;
        let (prefix, revision) = (self.mirror.prefix.clone(), self.mirror.watched_to);
        let (etcd, messages) = (self.etcd.clone(), self.link.messages.clone());
        let watcher = Watcher::start(etcd, prefix, revision, span, self.generation, messages)
            .map_err(|error| EtcdError::Settings(format!("cannot start a thread: {error}")))?;
        self.watcher = Some(watcher);
        Ok(())
    }

    /// Takes a lease. The transaction also shows that the mirror is current, and from then on no
    /// replica can take over unnoticed.
    fn register(&mut self, profile: &Profile) -> Result<(), EtcdError> {
        let sent = Moment::now();
        let (id, ttl) = self.etcd.grant(profile.ttl)?;
        // Whatever the outcome, the old lease may no longer be the one that guards the node.
        let previous = self.lease.take();
        if previous.is_some_and(|previous| previous.ttl > ttl) {
            self.publish();
        }
        let mut topology = Topology::clone(&self.mirror.topology);
        Change::Join(self.address(profile)).apply(&mut topology, self.me).ok();
        if !self.has_served {
            topology.resume_from_disk(self.me);
        }
        let mut operations = self.mirror.operations(&topology);
        // A replica's bid may still be on its way, and must not land after this node is back.
        if operations.is_empty() {
            operations.push(self.mirror.next_version());
        }
        let (key, value) = (self.mirror.alive_key(self.me), self.process.clone());
        operations.push(Operation::Put { key, value, lease: id });
        let conditions = [self.mirror.is_current(), self.mirror.lease_is_current(self.me)];
        let Some(revision) = self.etcd.transact(&conditions, &operations)? else {
            return self.reload();
        };
        self.mirror.commit(topology, revision);
        self.mirror.set_holder(self.me, Some(self.process.clone()));
        self.lease = Some(Lease { id, sent, ttl });
        (self.is_registered, self.has_served) = (true, true);
        Ok(())
    }

    fn address(&self, Profile { address, bound, .. }: &Profile) -> Address {
        let mut address = address.clone();
        if address.ip.is_empty() {
            let local = self.etcd.local_ip().filter(|ip| bound.is_empty() || bound.contains(ip));
            let outward = bound.iter().find(|ip| !ip.is_loopback()).or(bound.first());
            address.ip = local.or(outward.copied()).map(|ip| ip.to_string()).unwrap_or_default();
        }
        address
    }

    /// A keep-alive does not pass through etcd's log, and a deposed leader may still answer one.
    /// So it counts only once a linearizable read has found the node's keys as they were.
    fn renew(&mut self, lease: Lease) -> Result<(), EtcdError> {
        let sent = Moment::now();
        let Some(ttl) = self.etcd.keep_alive(lease.id)? else {
            warn!("This node's lease in etcd has ended");
            (self.lease, self.is_registered) = (None, false);
            return self.reload();
        };
        let [exists, is_unchanged] = self.mirror.record_is_current(self.me);
        let conditions = [exists, is_unchanged, self.mirror.lease_is_current(self.me)];
        if self.etcd.transact(&conditions, &[])?.is_none() {
            self.reload()?;
        }
        self.lease = self.holds_record().then_some(Lease { sent, ttl, ..lease });
        self.is_registered &= self.lease.is_some();
        Ok(())
    }

    fn publish(&self) {
        let topology = (self.mirror.listed_at > 0).then(|| self.mirror.topology.clone());
        let lease = self.lease.filter(|_| self.holds_record());
        let mut shared = lock(&self.link.shared);
        let old = std::mem::replace(&mut shared.view, View { topology, lease });
        let address = |view: &View| view.topology.as_ref().map(Arc::as_ptr);
        let is_news = old.lease != lease || address(&old) != address(&shared.view);
        drop(shared);
        if is_news {
            (self.link.wake)();
        }
    }

    fn note_obstacle(&mut self, reason: String) {
        let now = Moment::now();
        let logged = self.obstacle.as_ref().map(|&(_, at)| at).filter(|&at| now < at + REMINDER);
        if logged.is_none() {
            warn!("This node cannot hold a lease, and will keep trying: {reason}");
        }
        self.obstacle = Some((reason, logged.unwrap_or(now)));
    }

    /// Lets a replica take over at once.
    fn give_up_lease(&mut self) {
        if self.holds_record() {
            // The node has stopped serving, so nobody need outwait its reads.
            _ = self.amend(|member| member.in_sync.iter_mut().for_each(|set| set.grace_ms = 0));
        }
        if let Some(Err(error)) = self.lease.map(|lease| self.etcd.revoke(lease.id)) {
            info!("The lease is left to run out: {error}");
        }
    }
}

/// Why a process must not take its node's lease yet.
fn reason_to_wait(
    mirror: &Mirror,
    me: NodeId,
    process: &str,
    has_served: bool,
) -> Option<&'static str> {
    if mirror.holder(me).is_some_and(|holder| holder != process) {
        return Some("an earlier process with this node's identity still has the lease");
    }
    // A primary that has restarted may have lost writes that its replicas still have.
    let is_new = !has_served && mirror.holder(me).is_none();
    if is_new && mirror.topology.can_elect(me) {
        return Some("it has restarted, and a replica in its in-sync set must take over");
    }
    (is_new && mirror.topology.heirs_of(me).next().is_some())
        .then_some("it has restarted, and its replicas may be about to take over")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{A, A1, A2, cluster};

    #[test]
    fn a_restarted_primary_waits_for_its_old_lease_and_then_for_its_replicas() {
        let mut mirror = Mirror::new("/p");
        mirror.commit(cluster(), 1);
        let waits =
            |mirror: &Mirror, has_served| reason_to_wait(mirror, A, "new", has_served).is_some();
        mirror.set_holder(A, Some("old".into()));
        assert!(waits(&mirror, false) && waits(&mirror, true));
        mirror.set_holder(A, None);
        assert!(waits(&mirror, false) && !waits(&mirror, true));

        mirror.set_holder(A1, None);
        let mut topology = Topology::clone(&mirror.topology);
        Change::Bid(None).apply(&mut topology, A2).unwrap();
        mirror.commit(topology, 2);
        assert!(!waits(&mirror, false));
    }
}
