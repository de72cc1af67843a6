//! A connection's state.

mod all;
pub(crate) mod held;
pub(crate) mod subscriptions;
pub(crate) mod tracking;
pub(crate) mod transaction;
pub(crate) mod waiting;
mod watched;

use redkite_protocol::Reply;

use self::subscriptions::Subscriptions;
use self::tracking::Options;
use self::transaction::Transaction;
use self::waiting::Waiting;
use self::watched::Watched;
use crate::users::UserId;
pub(crate) use all::Clients;

/// Names one client, and never another, even after that one has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId {
    number: u64,
    index: u32,
}

impl ClientId {
    /// What CLIENT ID answers. It only grows.
    pub fn number(self) -> u64 {
        self.number
    }

    /// A small number that no other present client has, for indexing a table.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// What a client is to this server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// An application.
    #[default]
    Normal,
    /// A replica of this server.
    Replica,
    /// The server that this one replicates. Its commands are never refused.
    Primary,
    /// The append-only log being replayed. It is never refused, and is listed nowhere.
    Log,
}

impl Role {
    pub(crate) fn is_replayed(self) -> bool {
        matches!(self, Self::Primary | Self::Log)
    }
}

/// The other end of a connection.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Peer {
    /// Its address, as `ip:port` or `path:0`.
    pub addr: String,
    /// The address that it connected to.
    pub local_addr: String,
    /// The file descriptor that CLIENT LIST shows.
    pub fd: i32,
    /// Whether it came through a Unix socket.
    pub unix: bool,
    /// What it is to this server.
    pub role: Role,
}

impl Peer {
    /// A peer in `role`, with no address.
    pub fn new(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    /// Whether it is on this machine.
    pub(crate) fn is_local(&self) -> bool {
        let address = self.addr.parse::<std::net::SocketAddr>();
        self.unix || address.is_ok_and(|address| address.ip().to_canonical().is_loopback())
    }
}

/// What the program should do with a connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClientState {
    /// Execute its requests.
    #[default]
    Runnable,
    /// Execute nothing, since it is blocked or paused, but keep watching for it to hang up.
    Waiting,
    /// Send its output, then disconnect it.
    Closing,
    /// Disconnect it now.
    Killed,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Modes: u16 {
        /// It must authenticate first.
        const LOCKED_OUT = 1;
        /// Its user may not do everything.
        const RESTRICTED = 1 << 1;
        const MULTI = 1 << 2;
        const SUBSCRIBED = 1 << 3;
        const MONITOR = 1 << 4;
        const REPLY_OFF = 1 << 5;
        const SKIP_REPLY = 1 << 6;
        const ASKING = 1 << 7;
        /// CLIENT CACHING has spoken for the next command.
        const CACHING = 1 << 8;
        const TRACKING = 1 << 9;
        const NO_TOUCH = 1 << 10;
        const NO_EVICT = 1 << 11;
        const READONLY = 1 << 12;

        /// Those that take a client's requests off the fast path.
        const GUARDED = (1 << 9) - 1;
    }
}

/// What has passed through a connection.
#[derive(Default)]
pub(crate) struct Traffic {
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub commands: u64,
    pub buffered: usize,
    pub buffer_capacity: usize,
    /// Output that the program has taken, and that waits for room in the socket.
    pub unsent: usize,
}

/// One connection, as the engine knows it.
pub struct Client {
    pub(crate) id: ClientId,
    pub(crate) modes: Modes,
    pub(crate) state: ClientState,
    pub(crate) db: usize,
    pub(crate) last_command: Option<usize>,
    /// While the client's own request runs, its queue is lent to the handler, and this one
    /// collects the pushes that must follow the reply.
    pub(crate) out: Reply,
    /// Present once its output has been gated.
    held: Option<Box<held::Held>>,
    pub(crate) traffic: Traffic,
    pub(crate) last_active: i64,
    pub(crate) last_write: u64,
    /// Whether it is among [`Clients::next_ready`].
    is_ready: bool,
    /// Its share of [`Clients::bytes`].
    counted_bytes: usize,
    over_soft_limit_since: Option<i64>,

    pub(crate) peer: Peer,
    pub(crate) created: i64,
    pub(crate) user: UserId,
    pub(crate) is_authenticated: bool,
    pub(crate) name: String,
    pub(crate) library_name: String,
    pub(crate) library_version: String,
    pub(crate) waiting: Option<Box<Waiting>>,
    pub(crate) transaction: Transaction,
    pub(crate) watched: Watched,
    pub(crate) subscriptions: Subscriptions,
    pub(crate) tracking: Options,
}

impl Client {
    fn new(id: ClientId, peer: Peer, user: UserId, now: i64) -> Self {
        Self {
            id,
            modes: Modes::empty(),
            state: ClientState::Runnable,
            db: 0,
            last_command: None,
            out: Reply::default(),
            held: None,
            traffic: Traffic::default(),
            last_active: now,
            last_write: 0,
            is_ready: false,
            counted_bytes: 0,
            over_soft_limit_since: None,
            peer,
            created: now,
            user,
            is_authenticated: false,
            name: String::new(),
            library_name: String::new(),
            library_version: String::new(),
            waiting: None,
            transaction: Transaction::default(),
            watched: Watched::default(),
            subscriptions: Subscriptions::default(),
            tracking: Options::default(),
        }
    }

    /// Its identity.
    pub fn id(&self) -> ClientId {
        self.id
    }

    /// The other end.
    pub fn peer(&self) -> &Peer {
        &self.peer
    }

    /// The database that it has selected.
    pub fn db(&self) -> usize {
        self.db
    }

    /// [`Host::write_position`](crate::Host::write_position) after its latest write, which is
    /// what WAIT and WAITAOF wait for.
    pub fn last_write(&self) -> u64 {
        self.last_write
    }

    /// When bytes last passed either way, in Unix milliseconds.
    pub fn last_active(&self) -> i64 {
        self.last_active
    }

    /// Whether ASKING covers its present command.
    pub fn is_asking(&self) -> bool {
        self.modes.contains(Modes::ASKING)
    }

    /// Lets its next command, or transaction, reach a slot that is being imported.
    pub fn set_asking(&mut self) {
        self.modes.insert(Modes::ASKING);
    }

    /// Whether it accepts reads from a cluster replica.
    pub fn is_readonly(&self) -> bool {
        self.modes.contains(Modes::READONLY)
    }

    /// Acts on READONLY or READWRITE.
    pub fn set_readonly(&mut self, readonly: bool) {
        self.modes.set(Modes::READONLY, readonly);
    }

    pub(crate) fn class(&self) -> Class {
        match self.peer.role {
            Role::Primary | Role::Log => Class::Primary,
            Role::Replica => Class::Replica,
            Role::Normal if self.modes.contains(Modes::SUBSCRIBED) => Class::PubSub,
            Role::Normal => Class::Normal,
        }
    }

    /// The memory that it holds, in the engine and in the program's read buffer.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.out.heap_bytes()
            + self.held_len()
            + self.traffic.buffer_capacity
            + self.traffic.unsent
            + self.transaction.bytes
            + self.watched.bytes
            + self.subscriptions.bytes
            + self.tracking.bytes
            + self.waiting.as_ref().map_or(0, |waiting| waiting.bytes())
    }

    /// The output that the limits count: all that the socket has yet to take.
    #[inline]
    pub(crate) fn unsent_len(&self) -> usize {
        self.out.len() + self.held_len() + self.traffic.unsent
    }

    pub(crate) fn is_leaving(&self) -> bool {
        matches!(self.state, ClientState::Closing | ClientState::Killed)
    }
}

/// The kinds of client that output limits and CLIENT KILL tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Normal,
    Replica,
    PubSub,
    Primary,
}
