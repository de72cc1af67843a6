//! Lua scripts and functions. The interpreters are in `redkite-scripting`; this is what they may
//! do to the server, and the commands that drive them.

pub(crate) mod busy;
mod eval;
mod function;
mod run;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use redkite_commands::{CommandError, Flag, Flags, Outcome};
use redkite_protocol::Request;
use redkite_scripting::{Collision, ScriptError, ScriptFlag, Scripts};

use crate::Core;
use crate::context::Command;
use crate::state::scripting::Scripting;
use crate::table::Entry;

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
