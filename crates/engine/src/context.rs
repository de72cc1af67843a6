//! What the engine's own commands are given.

use redkite_commands::{Args, Outcome};
use redkite_protocol::{Batch, Reply};

use crate::host::AnyHost;
use crate::{ClientId, Core};

/// The handler of a command that needs more than the data.
pub(crate) type Run = fn(&mut Context<'_>, Args<'_>, &mut Reply) -> Outcome;
pub(crate) type Command = redkite_commands::Command<Run>;

/// Who asked for a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Client,
    Transaction,
    Script,
    /// A blocked client, whose key has changed.
    Retry,
}

/// What the engine's own commands work with.
pub(crate) struct Context<'a> {
    pub core: &'a mut Core,
    pub host: &'a mut dyn AnyHost,
    pub busy: Option<&'a mut dyn FnMut(&mut Busy<'_>)>,
}

/// The engine while a script overruns. Most requests get BUSY, and none reaches the data.
pub struct Busy<'a>(pub(crate) Context<'a>);

impl Busy<'_> {
    /// For accepting connections and taking their output.
    pub fn core(&mut self) -> &mut Core {
        self.0.core
    }

    /// As [`Engine::execute`](crate::Engine::execute). It takes nothing from the client whose
    /// script is running.
    pub fn execute(&mut self, id: ClientId, batch: &Batch, input: &[u8]) -> usize {
        if self.0.core.running.contains(&id) { 0 } else { self.0.execute(id, batch, input) }
    }
}
