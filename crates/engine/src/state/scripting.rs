//! The script cache, the function libraries, and the script that has overrun.

use std::ops::ControlFlow;
use std::sync::Arc;

use redkite_commands::CommandError;
use redkite_protocol::{OwnedRequest, Request};
use redkite_scripting::{Functions, Scripts};

use crate::Info;
use crate::config::Config;

/// Unreachable by clients, since no command that needs an interpreter runs during a script.
const IN_USE: CommandError = CommandError::new("BUSY The interpreter is running a script");

/// The script cache or the libraries. A running script takes its store out of the [`Core`], which
/// `redis.call` then borrows whole.
pub(crate) struct Lendable<T> {
    pub store: Option<Box<T>>,
    /// As it was when it was lent.
    usage: Usage,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub count: usize,
    evicted: u64,
    interpreter_bytes: usize,
    index_bytes: usize,
}

pub(crate) trait Measured {
    fn usage(&self) -> Usage;
}

impl Measured for Scripts {
    fn usage(&self) -> Usage {
        Usage {
            count: self.len(),
            evicted: self.evicted(),
            interpreter_bytes: self.interpreter_bytes(),
            index_bytes: self.index_bytes(),
        }
    }
}

impl Measured for Functions {
    fn usage(&self) -> Usage {
        Usage {
            count: self.function_count(),
            evicted: 0,
            interpreter_bytes: self.interpreter_bytes(),
            index_bytes: self.index_bytes(),
        }
    }
}

impl<T: Measured> Lendable<T> {
    fn new(store: T) -> Self {
        Self { store: Some(Box::new(store)), usage: Usage::default() }
    }

    pub fn get(&mut self) -> Result<&mut T, CommandError> {
        self.store.as_deref_mut().ok_or(IN_USE)
    }

    pub fn usage(&self) -> Usage {
        self.store.as_deref().map_or(self.usage, T::usage)
    }

    #[inline]
    pub fn lend(&mut self) -> Result<Box<T>, CommandError> {
        self.usage = self.usage();
        self.store.take().ok_or(IN_USE)
    }
}

pub(crate) struct Scripting {
    pub scripts: Lendable<Scripts>,
    pub functions: Lendable<Functions>,
    /// The libraries' sources, which a snapshot may need while a function runs.
    pub sources: Vec<Arc<[u8]>>,
    evicted_at_reset: u64,
}

impl Scripting {
    pub fn new(config: &Config, seed: u64) -> Self {
        let mut scripting = Self {
            scripts: Lendable::new(Scripts::new(seed)),
            functions: Lendable::new(Functions::new(!seed)),
            sources: Vec::new(),
            evicted_at_reset: 0,
        };
        scripting.apply_config(config);
        scripting
    }

    pub fn apply_config(&mut self, config: &Config) {
        if let (Ok(scripts), Ok(functions)) = (self.scripts.get(), self.functions.get()) {
            scripts.set_memory_limit(config.lua_memory_limit);
            functions.set_memory_limit(config.lua_memory_limit);
        }
    }

    /// Adds to the `memory` or the `stats` section.
    pub fn info(&self, section: &str, info: &mut Info) {
        let (scripts, functions) = (self.scripts.usage(), self.functions.usage());
        match section {
            "stats" => info.field("evicted_scripts", scripts.evicted - self.evicted_at_reset),
            "memory" => {
                info.field("number_of_cached_scripts", scripts.count);
                info.field("number_of_functions", functions.count);
                info.field("number_of_libraries", self.sources.len());
                info.bytes("used_memory_lua", scripts.interpreter_bytes);
                info.field("used_memory_vm_eval", scripts.interpreter_bytes);
                info.field("used_memory_vm_functions", functions.interpreter_bytes);
                info.bytes(
                    "used_memory_vm_total",
                    scripts.interpreter_bytes + functions.interpreter_bytes,
                );
                info.field("used_memory_scripts_eval", scripts.index_bytes);
                info.field("used_memory_functions", functions.index_bytes);
                info.bytes("used_memory_scripts", scripts.index_bytes + functions.index_bytes);
            }
            _ => {}
        }
    }

    pub fn reset_stats(&mut self) {
        self.evicted_at_reset = self.scripts.usage().evicted;
    }

    /// The one way to change the libraries.
    pub fn change_libraries<T>(
        &mut self,
        change: impl FnOnce(&mut Functions) -> Result<T, CommandError>,
    ) -> Result<T, CommandError> {
        let functions = self.functions.get()?;
        let result = change(functions)?;
        self.sources = functions.libraries().map(|library| library.source().clone()).collect();
        Ok(result)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Script,
    Function,
}

/// While the engine has one of these, other clients get BUSY.
pub(crate) struct Running {
    pub kind: Kind,
    /// The FCALL, for FUNCTION STATS.
    pub request: OwnedRequest,
    pub elapsed_ms: u64,
    pub has_written: bool,
    pub is_killed: bool,
}

impl Running {
    pub fn new(kind: Kind, request: Request<'_>, elapsed_ms: u64) -> Self {
        let (command, request) = match kind {
            Kind::Script => ("SCRIPT", OwnedRequest::default()),
            Kind::Function => ("FUNCTION", request.into()),
        };
        tracing::warn!(
            "A script is still running after {elapsed_ms} ms. {command} KILL may stop it."
        );
        Self { kind, request, elapsed_ms, has_written: false, is_killed: false }
    }

    pub fn busy_error(&self) -> CommandError {
        CommandError::new(match self.kind {
            Kind::Script => {
                "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
            }
            Kind::Function => {
                "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE."
            }
        })
    }

    pub fn verdict(&self) -> ControlFlow<&'static str> {
        match self.is_killed {
            true => ControlFlow::Break("Script killed by user with SCRIPT KILL..."),
            false => ControlFlow::Continue(()),
        }
    }
}
