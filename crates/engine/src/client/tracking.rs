//! How a client wants to hear of changed keys.

use std::collections::BTreeSet;

use super::Modes;
use crate::registry::Name;
use crate::{Client, ClientId};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Style {
    /// Every key that is read.
    #[default]
    Reads,
    OptIn,
    OptOut,
    Broadcast,
}

/// What one client asked for.
#[derive(Default)]
pub(crate) struct Options {
    pub style: Style,
    /// Who gets the messages in its place.
    pub redirect: Option<ClientId>,
    pub is_redirect_broken: bool,
    pub skips_own_writes: bool,
    pub prefixes: BTreeSet<Name>,
    pub bytes: usize,
}

impl Options {
    pub fn is_broadcast(&self) -> bool {
        self.style == Style::Broadcast
    }
}

impl Client {
    /// -1 when not tracking, 0 when not redirecting, or else the number of the target.
    pub(crate) fn tracking_redirect(&self) -> i64 {
        match self.tracking.redirect {
            _ if !self.modes.contains(Modes::TRACKING) => -1,
            target => target.map_or(0, |target| target.number() as i64),
        }
    }
}
