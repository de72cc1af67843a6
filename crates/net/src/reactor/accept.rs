//! Taking new connections from the listeners, which the first reactor does for all.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use tracing::warn;

use crate::driver::Driver;
use crate::listeners::{Arrival, Listeners};
use crate::message::Notice;

/// The most connections accepted before the existing ones have a turn.
const BUDGET: usize = 256;
/// How soon to accept again after a failure.
const RETRY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    More,
    Failing,
}

pub struct Acceptor {
    listeners: Listeners,
    /// What the driver watches.
    _watched: OwnedFd,
    state: State,
}

impl Acceptor {
    pub fn new(listeners: Listeners, driver: &mut dyn Driver) -> io::Result<Self> {
        let watched = listeners.descriptor()?;
        driver.watch(watched.as_fd())?;
        Ok(Self { listeners, _watched: watched, state: State::More })
    }

    pub fn longest_wait(&self) -> Duration {
        match self.state {
            State::Idle => Duration::MAX,
            State::More => Duration::ZERO,
            State::Failing => RETRY,
        }
    }

    #[inline]
    pub fn accept(&mut self, has_arrivals: bool, notices: &mut Vec<Notice>) {
        if has_arrivals || self.state != State::Idle {
            self.state = self.accept_some(notices).unwrap_or_else(|error| {
                if self.state != State::Failing {
                    warn!("Cannot accept connections: {error}");
                }
                State::Failing
            });
        }
    }

    fn accept_some(&self, notices: &mut Vec<Notice>) -> io::Result<State> {
        self.listeners.acknowledge()?;
        for _ in 0..BUDGET {
            let Some(arrival) = self.listeners.accept()? else { return Ok(State::Idle) };
            if arrival.is_surplus {
                arrival.refuse(Arrival::FULL);
                notices.push(Notice::TurnedAway);
            } else {
                notices.push(Notice::Arrived(Box::new(arrival)));
            }
        }
        Ok(State::More)
    }
}
