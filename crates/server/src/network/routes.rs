//! What the owner remembers of each connection between its notices and its answers.

use std::collections::VecDeque;
use std::mem;

use redkite_engine::ClientId;
use redkite_net::{Requests, Status, Token};

pub struct Route {
    pub client: ClientId,
    /// What has run, and goes back with the next answer.
    pub requests: Option<Box<Requests>>,
    /// What the reactor was last told.
    pub status: Status,
    /// The output handed over since a receipt was last asked for.
    pub unreceipted: usize,
    /// Whether the reactor holds output, or may. Any more then stays with the engine.
    pub is_congested: bool,
    pub has_hung_up: bool,
    /// Whether its request is running, so that its output is not whole.
    pub is_running: bool,
    is_due: bool,
}

#[derive(Default)]
pub struct Routes {
    all: Vec<Option<Route>>,
    /// Those that may need an answer.
    due: VecDeque<Token>,
}

impl Routes {
    pub fn add(&mut self, client: ClientId) {
        self.all.resize_with(self.all.len().max(client.index() + 1), || None);
        self.all[client.index()] = Some(Route {
            client,
            requests: None,
            status: Status::Runnable,
            unreceipted: 0,
            is_congested: false,
            has_hung_up: false,
            is_running: false,
            is_due: false,
        });
    }

    pub fn remove(&mut self, token: Token) -> Option<ClientId> {
        Some(self.all.get_mut(token)?.take()?.client)
    }

    #[inline]
    pub fn client(&self, token: Token) -> Option<ClientId> {
        Some(self.all.get(token)?.as_ref()?.client)
    }

    #[inline]
    pub fn get_mut(&mut self, token: Token) -> Option<&mut Route> {
        self.all.get_mut(token)?.as_mut()
    }

    /// Has the next send look at a connection, if there is one.
    #[inline]
    pub fn make_due(&mut self, token: Token) -> Option<&mut Route> {
        let route = self.all.get_mut(token)?.as_mut()?;
        if !mem::replace(&mut route.is_due, true) {
            self.due.push_back(token);
        }
        Some(route)
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    #[inline]
    pub fn next_due(&mut self) -> Option<&mut Route> {
        let token =
            std::iter::from_fn(|| self.due.pop_front()).find(|&it| self.all[it].is_some())?;
        let route = self.all[token].as_mut()?;
        route.is_due = false;
        Some(route)
    }
}
