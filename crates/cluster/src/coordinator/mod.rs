//! A node's dealings with etcd, on threads of their own.
//!
//! ```text
//! owner --changes--> keeper: lease, transactions <--events-- watcher
//!   ^------view, answers----'
//! ```

mod checkup;
mod keeper;
mod mirror;
mod watcher;

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::etcd::{Entry, Etcd};
use crate::topology::Recovered;
use crate::{Address, Change, EtcdError, EtcdSettings, Lease, Moment, NodeId, Refusal, Topology};
use keeper::Keeper;

/// How long a change waits for etcd to come back, or for a node that is just starting.
const PATIENCE: Duration = Duration::from_secs(3);
/// The pause after a failure.
const RETRY: Duration = Duration::from_millis(100);

/// What a node may act on. The topology is never older than the lease.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct View {
    /// The topology, once it has been read.
    pub topology: Option<Arc<Topology>>,
    /// The node's lease, which may have run out.
    pub lease: Option<Lease>,
}

/// Stands for a change that has been asked for.
pub struct Ticket(Receiver<Result<(), Refusal>>);

impl Ticket {
    /// The outcome, if it is known. [`Coordinator::view`] then shows the change.
    pub fn poll(&self) -> Option<Result<(), Refusal>> {
        match self.0.try_recv() {
            Err(mpsc::TryRecvError::Empty) => None,
            outcome => Some(outcome.unwrap_or(Err(Refusal::NotRegistered))),
        }
    }

    /// Blocks until the outcome is known, or for a few seconds.
    pub fn wait(&self) -> Result<(), Refusal> {
        let outcome = self.0.recv_timeout(2 * PATIENCE);
        outcome.unwrap_or_else(|_| Err(Refusal::Etcd("etcd did not answer in time".into())))
    }
}

struct Request {
    change: Change,
    asked_at: Moment,
    answer: Sender<Result<(), Refusal>>,
}

impl Request {
    fn deadline(&self) -> Moment {
        self.asked_at + PATIENCE
    }
}

enum Message {
    Request(Request),
    Profile(Profile),
    Recovered(Recovered),
    /// From the watcher of this generation.
    Events(u64, Vec<Entry>),
    Compacted(u64),
    /// Dropping the sender says that the lease has been given up.
    Stop(Sender<()>),
}

#[derive(Clone, PartialEq, Eq)]
struct Profile {
    address: Address,
    /// The only addresses that the node listens on, if it does not listen on all.
    bound: Vec<IpAddr>,
    ttl: Duration,
}

impl Profile {
    fn new(address: Address, bound: Vec<IpAddr>, timeout: Duration) -> Self {
        // etcd counts in whole seconds, and by default grants no fewer than two.
        let seconds = timeout.as_millis().div_ceil(1000).clamp(2, 86_400);
        Self { address, bound, ttl: Duration::from_secs(seconds as u64) }
    }
}

struct Shared {
    view: View,
    /// When the owner last looked. A node whose owner has hung lets its lease end.
    pulse: Moment,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Registers a node in etcd, keeps its lease, follows the topology and makes changes to it.
/// Dropping it gives up the lease, so the node must have stopped acknowledging writes.
pub struct Coordinator {
    shared: Arc<Mutex<Shared>>,
    messages: Sender<Message>,
}

impl Coordinator {
    /// Starts the threads, which call `wake` whenever there is news. Nothing is sent to etcd until
    /// [`announce`](Self::announce).
    pub fn start(
        settings: &EtcdSettings,
        me: NodeId,
        wake: impl Fn() + Send + 'static,
    ) -> Result<Self, EtcdError> {
        let shared = Arc::new(Mutex::new(Shared { view: View::default(), pulse: Moment::now() }));
        let (messages, inbox) = mpsc::channel();
        let process = format!("{:016x}", RandomState::new().hash_one(me));
        let link = keeper::Link {
            shared: shared.clone(),
            inbox,
            messages: messages.clone(),
            wake: Box::new(wake),
        };
        let keeper = Keeper::new(Etcd::new(settings)?, &settings.prefix, me, process, link);
        (thread::Builder::new().name("etcd".into()).spawn(move || keeper.run()))
            .map_err(|error| EtcdError::Settings(format!("cannot start a thread: {error}")))?;
        Ok(Self { shared, messages })
    }

    /// Says where the node listens, and after how much silence it counts as failed. If `address`
    /// has no IP, the one that reaches etcd is used, unless `bound` is not empty and lacks it.
    pub fn announce(&self, address: Address, bound: Vec<IpAddr>, timeout: Duration) {
        self.send(Message::Profile(Profile::new(address, bound, timeout)));
    }

    /// Says how recent the data is that the node has loaded, in the terms of a
    /// [`Standing`](crate::Standing). The replicas of a restarted primary then leave the shard to
    /// it if they have less.
    pub fn announce_data(&self, stream: u64, offset: u64) {
        self.send(Message::Recovered(Recovered { stream, offset }));
    }

    /// The latest view. The lease is renewed only while this keeps being called.
    pub fn view(&self, now: Moment) -> View {
        let mut shared = lock(&self.shared);
        shared.pulse = now;
        shared.view.clone()
    }

    /// Asks for a change. Changes are made in order.
    pub fn submit(&self, change: Change) -> Ticket {
        let (answer, ticket) = mpsc::channel();
        self.send(Message::Request(Request { change, asked_at: Moment::now(), answer }));
        Ticket(ticket)
    }

    fn send(&self, message: Message) {
        // With the keeper gone the lease runs out, and tickets say that they were refused.
        self.messages.send(message).ok();
    }
}

impl Drop for Coordinator {
    fn drop(&mut self) {
        let (done, stopped) = mpsc::channel();
        self.send(Message::Stop(done));
        stopped.recv_timeout(Duration::from_secs(1)).ok();
    }
}
