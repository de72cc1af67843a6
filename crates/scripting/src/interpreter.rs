//! A sandboxed interpreter: compiling, running, and keeping its memory in bounds.

use std::ffi::CStr;

use redkite_protocol::{Reply, Request};

use crate::error::Fault;
use crate::function::Compiled;
use crate::libraries::random;
use crate::sandbox::Sandbox;
use crate::session::{Scratch, Session};
use crate::source::adapt;
use crate::to_reply::ReplyWriter;
use crate::vm::{Handle, Kind, Native, Slot, Stack, Vm};
use crate::{Function, Host, Input, ScriptError, ScriptFlags};

/// The most that an interpreter may allocate, until told otherwise.
pub const DEFAULT_MEMORY_LIMIT: usize = 1 << 30;

/// Garbage below this size is left to the incremental collector.
const TOLERATED_GARBAGE: usize = 8 << 20;

static NOTE_POSITION: Native = Native {
    name: "?",
    run: |stack| {
        stack.session().failed_at.set(stack.position());
        Ok(1)
    },
};

/// The two kinds of code. They differ in name, and in how they get their input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Script,
    Function,
}

impl Dialect {
    fn chunk(self) -> (&'static CStr, &'static str) {
        match self {
            Self::Script => (c"@user_script", "user_script"),
            Self::Function => (c"@user_function", "user_function"),
        }
    }
}

/// The host of work that runs none of a script's commands.
pub(crate) struct NoHost;

impl Host for NoHost {
    fn call(&mut self, _: Request<'_>, reply: &mut Reply) {
        reply.error("ERR No commands are available here");
    }
}

pub(crate) struct Interpreter {
    vm: Vm,
    dialect: Dialect,
    sandbox: Sandbox,
    note_position: Handle,
    scratch: Scratch,
    memory_limit: usize,
    /// The memory in use after the last full collection.
    live_memory: usize,
}

impl Interpreter {
    pub fn new(dialect: Dialect, seed: u64, memory_limit: usize) -> Self {
        let (mut vm, mut scratch, mut parts) = (Vm::new(), Scratch::default(), None);
        scratch.random = random::seeded(seed as u32);
        let installed = vm.enter(&Session::new(&mut NoHost, &mut scratch, 0), &mut |stack| {
            let sandbox = Sandbox::install(stack);
            stack.push_native(&NOTE_POSITION, None);
            parts = Some((sandbox, stack.keep(stack.top())));
            Ok(())
        });
        let (sandbox, note_position) = installed.ok().and(parts).expect("memory has no limit yet");
        let mut new =
            Self { vm, dialect, sandbox, note_position, scratch, memory_limit, live_memory: 0 };
        new.collect();
        new
    }

    pub fn used_memory(&self) -> usize {
        self.vm.used_memory()
    }

    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.memory_limit = bytes;
        self.vm.set_memory_limit(bytes);
    }

    /// Does bookkeeping that has to succeed even when memory is full.
    fn maintain(&mut self, mut work: impl FnMut(&mut Stack<'_>)) {
        self.vm.set_memory_limit(0);
        let mut host = NoHost;
        let done = self.vm.enter(&Session::new(&mut host, &mut self.scratch, 0), &mut |stack| {
            work(stack);
            Ok(())
        });
        done.expect("only a lack of memory could fail");
        self.vm.set_memory_limit(self.memory_limit);
    }

    pub fn release(&mut self, code: impl Iterator<Item = Compiled> + Clone) {
        self.maintain(|stack| code.clone().for_each(|code| stack.release(code.handle)));
    }

    #[cold]
    fn collect(&mut self) {
        let globals = self.sandbox.globals;
        self.maintain(|stack| {
            let globals = stack.push_kept(globals);
            for name in ["KEYS", "ARGV"] {
                stack.push_nil();
                stack.set_field(globals, name);
            }
        });
        self.vm.set_memory_limit(0);
        self.vm.collect();
        self.vm.set_memory_limit(self.memory_limit);
        self.live_memory = self.vm.used_memory();
        self.scratch = Scratch { random: self.scratch.random, ..Scratch::default() };
    }

    /// LuaJIT collects only as it allocates, and fails at the limit without collecting first.
    #[inline]
    fn collect_if_due(&mut self) {
        let room = self.memory_limit.saturating_sub(self.live_memory);
        let tolerated = (self.live_memory + TOLERATED_GARBAGE).min(room / 2);
        if self.vm.used_memory() > self.live_memory + tolerated {
            self.collect();
        }
    }

    /// Returns the function, or the compiler's message.
    pub fn compile(&mut self, code: &[u8]) -> Result<Compiled, Vec<u8>> {
        let (mut host, mut handle, chunk) = (NoHost, None, self.dialect.chunk().0);
        let session = Session::new(&mut host, &mut self.scratch, 0);
        let compiled = self.vm.enter(&session, &mut |stack| {
            if !stack.compile(&adapt(code), chunk) {
                return Err(Fault::Thrown);
            }
            handle = Some(stack.keep(1));
            Ok(())
        });
        self.collect_if_due();
        compiled?;
        Ok(Compiled { handle: handle.ok_or_else(Vec::new)?, only_line: only_line(code) })
    }

    /// Runs a library's top level, and returns the functions that it registers.
    pub fn register(
        &mut self,
        library: Compiled,
        host: &mut dyn Host,
    ) -> Result<Vec<Function>, ScriptError> {
        let Sandbox { globals, loading_globals } = self.sandbox;
        self.maintain(|stack| Sandbox::expose(stack, loading_globals));
        let mut session = Session::new(host, &mut self.scratch, self.memory_limit);
        session.only_line = library.only_line.map(|line| (self.dialect.chunk().1, line));
        session.registered.replace(Some(Vec::new()));
        let mut failure = None;
        let entered = self.vm.enter(&session, &mut |stack| {
            let top_level = stack.push_kept(library.handle);
            if !stack.try_call(top_level, None) {
                failure = Some(caught(stack, top_level));
            }
            Ok(())
        });
        let failure = first_cause(&session, entered, failure);
        let mut functions = session.registered.take().unwrap_or_default();
        self.maintain(|stack| Sandbox::expose(stack, globals));
        self.collect_if_due();
        if let Some(error) = failure {
            self.release(functions.iter().map(|function| function.code));
            return Err(error);
        }
        functions.iter_mut().for_each(|function| function.code.only_line = library.only_line);
        Ok(functions)
    }
}

/// A script or function that is ready to run.
pub struct Runnable<'a> {
    pub(crate) interpreter: &'a mut Interpreter,
    pub(crate) code: Compiled,
    pub(crate) name: &'a [u8],
    pub(crate) flags: Option<ScriptFlags>,
}

impl Runnable<'_> {
    /// What it declares. A script with no `#!` line declares nothing, and is judged by each
    /// command that it calls.
    pub fn flags(&self) -> Option<ScriptFlags> {
        self.flags
    }

    /// Runs it, and writes its result to `out`.
    ///
    /// # Errors
    /// If it raises or returns an error, or the host stops it. Then `out` is left as it was.
    pub fn run(
        self,
        input: Input<'_>,
        host: &mut dyn Host,
        out: &mut Reply,
    ) -> Result<(), ScriptError> {
        let Interpreter { vm, dialect, sandbox, note_position, scratch, memory_limit, .. } =
            &mut *self.interpreter;
        let chunk = dialect.chunk().1;
        let mut session = Session::new(host, scratch, *memory_limit);
        session.only_line = self.code.only_line.map(|line| (chunk, line));
        let (start, mut raised, mut returned) = (out.mark(), None, None);
        let entered = vm.enter(&session, &mut |stack| {
            let handler = stack.push_kept(*note_position);
            let function = stack.push_kept(self.code.handle);
            pass_input(stack, input, (*dialect == Dialect::Script).then_some(sandbox.globals));
            if !stack.try_call(function, Some(handler)) {
                raised = Some(caught(stack, function));
            } else if stack.kind(function) == Kind::Table
                && stack.field_of_kind(function, "err", Kind::String).is_some()
            {
                returned = Some(stack.error_in(function));
            } else {
                ReplyWriter::new(out).value(stack, function, 0)?;
            }
            Ok(())
        });
        let raised = first_cause(&session, entered, raised).map(|mut error| {
            let place = match session.failed_at.take() {
                Some(at) => format!(", on @{}:{}.", at.chunk, at.line),
                None => format!(", on @{chunk}."),
            };
            error.text.extend([b" script: ", self.name, place.as_bytes()].concat());
            error
        });
        if session.touched_collector.get() {
            self.interpreter.collect();
        }
        self.interpreter.collect_if_due();
        raised.or(returned).map_or(Ok(()), |error| {
            out.rollback(start);
            Err(error)
        })
    }
}

/// Stores the input in `globals`, or else leaves it on the stack as arguments.
#[inline]
fn pass_input(stack: &mut Stack<'_>, input: Input<'_>, globals: Option<Handle>) {
    let globals = globals.map(|globals| stack.push_kept(globals));
    for (name, words) in [("KEYS", input.keys), ("ARGV", input.arguments)] {
        if globals.is_some() {
            stack.push_bytes(name);
        }
        let array = stack.push_table(words.len(), 0);
        for (index, word) in (1..).zip(words) {
            stack.push_bytes(word);
            stack.set_index(array, index);
        }
        if let Some(globals) = globals {
            stack.set(globals);
        }
    }
    if globals.is_some() {
        stack.pop();
    }
}

/// Reads the value that a script raised.
#[cold]
fn caught(stack: &Stack<'_>, slot: Slot) -> ScriptError {
    match stack.kind(slot) {
        Kind::Table => stack.error_in(slot),
        Kind::Boolean => ScriptError::new(stack.is_true(slot).to_string()),
        _ => ScriptError::new(stack.bytes(slot).unwrap_or(stack.type_name(slot).as_bytes())),
    }
}

/// A stop by the host outranks whatever errors the script turned it into.
#[inline]
fn first_cause(
    session: &Session<'_>,
    entered: Result<(), Vec<u8>>,
    raised: Option<ScriptError>,
) -> Option<ScriptError> {
    let stopped = session.stop_reason.get().map(ScriptError::new);
    stopped.or(raised).or(entered.err().map(ScriptError::new))
}

fn only_line(code: &[u8]) -> Option<u32> {
    let lines = (1..).zip(code.split(|&byte| byte == b'\n'));
    let mut filled = lines.filter(|(_, line)| !line.trim_ascii().is_empty());
    let (number, _) = filled.next()?;
    filled.next().is_none().then_some(number)
}

/// An interpreter that starts when it is first needed, so that an unused one costs nothing.
pub(crate) struct LazyInterpreter {
    started: Option<Box<Interpreter>>,
    dialect: Dialect,
    seed: u64,
    memory_limit: usize,
}

impl LazyInterpreter {
    pub fn new(dialect: Dialect, seed: u64) -> Self {
        Self { started: None, dialect, seed, memory_limit: DEFAULT_MEMORY_LIMIT }
    }

    #[inline]
    pub fn get(&mut self) -> &mut Interpreter {
        self.started.get_or_insert_with(|| {
            self.seed = self.seed.wrapping_add(1);
            Box::new(Interpreter::new(self.dialect, self.seed, self.memory_limit))
        })
    }

    pub fn reset(&mut self) {
        self.started = None;
    }

    pub fn used_memory(&self) -> usize {
        self.started.as_ref().map_or(0, |interpreter| interpreter.used_memory())
    }

    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.memory_limit = if bytes == 0 { usize::MAX } else { bytes };
        if let Some(interpreter) = &mut self.started {
            interpreter.set_memory_limit(self.memory_limit);
        }
    }
}
