//! Lua scripts and functions. The interpreters are in `redkite-scripting`; this is what they may
//! do to the server, and the commands that drive them.

mod busy;
mod eval;
mod function;
mod run;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use redkite_commands::{CommandError, Flag, Flags, Outcome};
use redkite_protocol::Request;
use redkite_scripting::{Collision, Functions, ScriptError, ScriptFlag, Scripts};

use crate::config::Config;
use crate::table::Entry;
use crate::{Command, Core, Info};
pub(crate) use busy::Running;

pub(crate) const COMMANDS: &[Command] = &[
    eval::EVAL,
    eval::EVAL_RO,
    eval::EVALSHA,
    eval::EVALSHA_RO,
    eval::DEBUG,
    eval::EXISTS,
    eval::FLUSH,
    eval::LOAD,
    function::FCALL,
    function::FCALL_RO,
    function::DELETE,
    function::DUMP,
    function::FLUSH,
    function::LIST,
    function::LOAD,
    function::RESTORE,
    busy::SCRIPT_KILL,
    busy::FUNCTION_KILL,
    busy::FUNCTION_STATS,
];

const ON_ALL_SHARDS: &[&str] = &["request_policy:all_shards", "response_policy:all_succeeded"];

/// Unreachable by clients, since no command that needs an interpreter runs during a script.
const IN_USE: CommandError = CommandError::new("BUSY The interpreter is running a script");

/// The script cache or the libraries. A running script takes its store out of the [`Core`], which
/// `redis.call` then borrows whole.
struct Lendable<T> {
    store: Option<Box<T>>,
    /// As it was when it was lent.
    usage: Usage,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    count: usize,
    evicted: u64,
    interpreter_bytes: usize,
    index_bytes: usize,
}

trait Measured {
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

    fn get(&mut self) -> Result<&mut T, CommandError> {
        self.store.as_deref_mut().ok_or(IN_USE)
    }

    fn usage(&self) -> Usage {
        self.store.as_deref().map_or(self.usage, T::usage)
    }

    #[inline]
    fn lend(&mut self) -> Result<Box<T>, CommandError> {
        self.usage = self.usage();
        self.store.take().ok_or(IN_USE)
    }
}

pub(crate) struct Scripting {
    scripts: Lendable<Scripts>,
    functions: Lendable<Functions>,
    /// The libraries' sources, which a snapshot may need while a function runs.
    sources: Vec<Arc<[u8]>>,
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
    fn change_libraries<T>(
        &mut self,
        change: impl FnOnce(&mut Functions) -> Result<T, CommandError>,
    ) -> Result<T, CommandError> {
        let functions = self.functions.get()?;
        let result = change(functions)?;
        self.sources = functions.libraries().map(|library| library.source().clone()).collect();
        Ok(result)
    }
}

impl Core {
    /// The source of every function library, for a snapshot.
    pub fn function_libraries(&self) -> &[Arc<[u8]>] {
        &self.scripting.sources
    }

    /// Replaces every function library with those of a snapshot. It records no effect.
    ///
    /// # Errors
    /// If a library does not load. Then nothing changes.
    pub fn set_function_libraries(&mut self, sources: &[&[u8]]) -> Outcome {
        self.scripting.change_libraries(|functions| {
            let mut host = function::Loading::untimed();
            functions
                .load(sources.iter().copied(), Collision::Flush, &mut host)
                .map(drop)
                .map_err(refusal)
        })
    }
}

fn refusal(error: ScriptError) -> CommandError {
    CommandError::formatted(error)
}

/// A request's flags for the checks before it runs: a script that declares flags is judged by them.
pub(crate) fn effective_flags(core: &Core, entry: Entry, request: Request<'_>) -> Flags {
    let Scripting { scripts, functions, .. } = &core.scripting;
    let (flags, first) = (entry.spec.flags, request.get(1).unwrap_or_default());
    let declared = match entry.spec.name {
        "eval" | "eval_ro" => Scripts::flags_of_source(first),
        "evalsha" | "evalsha_ro" => scripts.store.as_ref().and_then(|it| it.flags(first)),
        "fcall" | "fcall_ro" => functions.store.as_ref().and_then(|it| it.flags(first)),
        _ => None,
    };
    let Some(declared) = declared else { return flags };
    let writes = !declared.contains(ScriptFlag::NoWrites);
    [
        (Flag::Write, writes),
        (Flag::DenyOom, writes && !declared.contains(ScriptFlag::AllowOom)),
        (Flag::Stale, declared.contains(ScriptFlag::AllowStale)),
        (Flag::MayReplicate, false),
    ]
    .into_iter()
    .fold(
        flags,
        |flags, (flag, is_set)| if is_set { flags.with(&[flag]) } else { flags.without(flag) },
    )
}
