//! Which clients cache which keys.

use std::collections::BTreeMap;

use crate::ClientId;
use crate::registry::{Name, Registry};

#[derive(Default)]
pub(crate) struct Tracking {
    pub clients: usize,
    /// Clients that have gone stay here until the key changes, since nothing leads from a client
    /// to its keys.
    pub readers: Registry<ClientId>,
    pub prefixes: Registry<ClientId>,
    /// For each prefix, the keys changed since the last broadcast, each with its only writer.
    pub unannounced: BTreeMap<Name, BTreeMap<Name, Option<ClientId>>>,
    /// Where [`Core::trim_tracking`] goes on.
    pub last_trimmed: Name,
}
