//! What passes between the owner and a reactor.

use std::sync::mpsc::Sender;

use redkite_protocol::{ParserLimits, Reply};

use crate::listeners::Arrival;
use crate::requests::Requests;

/// The owner's name for a connection, from [`Hub::admit`](crate::Hub::admit) until
/// [`Notice::Closed`]. It indexes tables, so it should be small.
pub type Token = usize;

/// What a reactor tells the owner. A connection's notices come in order.
#[non_exhaustive]
pub enum Notice {
    /// Someone has connected, and must be admitted or refused.
    Arrived(Box<Arrival>),
    /// Someone was told that the server is full, since it has no file descriptor left.
    TurnedAway,
    /// Bytes have come. No more are offered until these go back in an [`Answer`].
    Requests(Token, Box<Requests>),
    /// The peer's certificate is trusted, and bears this common name. It comes before any request.
    Certified(Token, Box<str>),
    /// This much output waits for room in the socket. It is told of each change, down to zero.
    Unsent(Token, usize),
    /// The peer has finished sending, though some of its requests may be still to come.
    HungUp(Token),
    /// Every whole request that the peer sent has run.
    Ended(Token),
    /// The socket is closed, and the token is free.
    Closed(Token),
}

/// What the owner wants of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Status {
    /// Offer its requests.
    Runnable,
    /// Keep its requests for later, and tell how many bytes they take.
    Waiting,
    /// Drop its requests. More output is to come.
    Closing,
    /// Close it once its output is sent.
    Finished,
    /// Send what fits in the socket, and close it.
    Killed,
}

/// What the owner tells a connection, whether or not that has asked.
#[non_exhaustive]
pub struct Answer {
    /// What to do next.
    pub status: Status,
    /// How large a request may be from now on.
    pub limits: ParserLimits,
    /// Bytes to send.
    pub output: Reply,
    /// Whether to report [`Notice::Unsent`] even if the socket takes everything at once. Waiting
    /// for that now and then is how the owner keeps from running ahead of a reactor.
    pub wants_receipt: bool,
    /// What was offered, whether or not all of it ran.
    pub requests: Option<Box<Requests>>,
}

impl Answer {
    /// An answer with no output.
    #[inline]
    pub fn new(status: Status, limits: ParserLimits) -> Self {
        Self { status, limits, output: Reply::default(), wants_receipt: false, requests: None }
    }
}

pub(crate) enum Order {
    Admit {
        token: Token,
        arrival: Box<Arrival>,
        limits: ParserLimits,
        keepalive: u64,
    },
    Refuse(Box<Arrival>, &'static str),
    Answer(Token, Answer),
    /// Drop this once the answers before it have been written, as far as they fit.
    Confirm(Sender<()>),
    Stop,
}
