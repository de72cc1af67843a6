//! What a host tells the engine of its own state.

use redkite_commands::CommandError;

/// The host's state, as far as it decides which commands may run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Data is loading, so most commands get LOADING.
    pub loading: bool,
    /// This is a replica: it neither expires nor evicts keys, and by default refuses writes.
    pub replica: bool,
    /// This replica is not in step with its primary.
    pub link_down: bool,
    /// `min-replicas-to-write` is not met, so writes get NOREPLICAS.
    pub too_few_replicas: bool,
    /// Every request goes through [`Host::route`](crate::Host::route) first.
    pub routed: bool,
    /// Writes cannot be made durable, and get this error.
    pub disk_error: Option<CommandError>,
}
