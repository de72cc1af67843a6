//! The cache behind EVAL, EVALSHA and SCRIPT.

use std::iter;

use foldhash::HashMap;

use crate::function::Compiled;
use crate::interpreter::{Dialect, LazyInterpreter};
use crate::{Runnable, ScriptError, ScriptFlags, Sha};

/// How many [`Retention::Recent`] scripts are kept, as in Redis.
const MAX_RECENT: usize = 500;

/// How long a script stays in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// Until the cache is flushed, as for SCRIPT LOAD.
    Kept,
    /// While it is among the 500 most recently used of its kind, as for EVAL.
    Recent,
}

struct Script {
    sha: Sha,
    code: Compiled,
    flags: Option<ScriptFlags>,
    last_use: u64,
}

/// Compiled scripts, by the SHA-1 of their source.
pub struct Scripts {
    interpreter: LazyInterpreter,
    kept: HashMap<Sha, Script>,
    recent: HashMap<Sha, Script>,
    uses: u64,
    evicted: u64,
}

impl Scripts {
    /// An empty cache. `seed` decides what `math.random` gives.
    pub fn new(seed: u64) -> Self {
        Self {
            interpreter: LazyInterpreter::new(Dialect::Script, seed),
            kept: HashMap::default(),
            recent: HashMap::default(),
            uses: 0,
            evicted: 0,
        }
    }

    /// The flags on the `#!` line of `source`, if it has a valid one.
    pub fn flags_of_source(source: &[u8]) -> Option<ScriptFlags> {
        ScriptFlags::of_script(source).ok()?.0
    }

    /// Compiles `source`, unless it is cached already.
    ///
    /// # Errors
    /// If its `#!` line or its code is invalid.
    pub fn load(&mut self, source: &[u8], retention: Retention) -> Result<Sha, ScriptError> {
        let sha = Sha::of(source);
        if retention == Retention::Kept
            && let Some(script) = self.recent.remove(&sha)
        {
            self.kept.insert(sha, script);
        }
        if self.kept.contains_key(&sha) || self.recent.contains_key(&sha) {
            return Ok(sha);
        }
        let (flags, code) = ScriptFlags::of_script(source)?;
        let code = self.interpreter.get().compile(code).map_err(|message| {
            ScriptError::new([b"Error compiling script (new function): ", &*message].concat())
        })?;
        let script = Script { sha, code, flags, last_use: self.uses };
        if retention == Retention::Kept {
            self.kept.insert(sha, script);
        } else {
            self.make_room();
            self.recent.insert(sha, script);
        }
        Ok(sha)
    }

    /// The scan costs less than the compilation that led to it.
    fn make_room(&mut self) {
        if self.recent.len() < MAX_RECENT {
            return;
        }
        let oldest = self.recent.values().min_by_key(|script| script.last_use);
        if let Some(&Script { sha, code, .. }) = oldest {
            self.recent.remove(&sha);
            self.interpreter.get().release(iter::once(code));
            self.evicted += 1;
        }
    }

    /// The script with this digest, in either letter case.
    #[inline]
    pub fn find(&mut self, sha: &[u8]) -> Option<Runnable<'_>> {
        let sha = Sha::from_text(sha)?;
        let script = self.kept.get_mut(&sha).or_else(|| self.recent.get_mut(&sha))?;
        self.uses += 1;
        script.last_use = self.uses;
        Some(Runnable {
            interpreter: self.interpreter.get(),
            code: script.code,
            name: script.sha.as_bytes(),
            flags: script.flags,
        })
    }

    fn peek(&self, sha: &[u8]) -> Option<&Script> {
        let sha = Sha::from_text(sha)?;
        self.kept.get(&sha).or_else(|| self.recent.get(&sha))
    }

    /// Whether a script has this digest. Asking does not count as a use.
    pub fn contains(&self, sha: &[u8]) -> bool {
        self.peek(sha).is_some()
    }

    /// The flags of the script with this digest, if it is cached and declares any.
    pub fn flags(&self, sha: &[u8]) -> Option<ScriptFlags> {
        self.peek(sha)?.flags
    }

    /// Forgets every script, and frees the interpreter.
    pub fn flush(&mut self) {
        self.kept = HashMap::default();
        self.recent = HashMap::default();
        self.interpreter.reset();
    }

    /// How many scripts are cached.
    pub fn len(&self) -> usize {
        self.kept.len() + self.recent.len()
    }

    /// Whether none is.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many scripts have ever made way for newer ones.
    pub fn evicted(&self) -> u64 {
        self.evicted
    }

    /// The bytes that the interpreter has allocated.
    pub fn interpreter_bytes(&self) -> usize {
        self.interpreter.used_memory()
    }

    /// The bytes of the cache's own index.
    pub fn index_bytes(&self) -> usize {
        (self.kept.capacity() + self.recent.capacity()) * size_of::<(Sha, Script)>()
    }

    /// Limits the interpreter's memory; 0 lifts the limit. A script that needs more fails.
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.interpreter.set_memory_limit(bytes);
    }
}
