//! The only code that touches LuaJIT's C API. `mlua` builds the interpreter and counts its memory;
//! its safe calls cost several times what a short script does, so values move over the raw stack.
//!
//! What keeps this sound:
//! - A [`Stack`] exists only inside a protected call, so any operation may raise a Lua error.
//!   LuaJIT raises by unwinding, which runs the destructors of the Rust frames in between.
//! - The [`Session`] pointer is set for the length of [`Vm::enter`], and Lua code runs only then:
//!   scripts cannot make finalizers.
//! - LuaJIT grows the stack on every push, and reads a slot above the top as "none".

mod stack;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;

use mlua::ffi::{self, lua_Debug, lua_State};
use mlua::{Lua, LuaOptions, StdLib};

pub(crate) use self::stack::{Kind, Slot, Stack};
use crate::error::Fault;
pub(crate) use crate::handle::Handle;
use crate::session::{STEPS_PER_TICK, Session};

/// Where the registry keeps the address of the [`Entry`]. References are positive, but for
/// nil's, which is -1; [`Handle::VIEWS`] is -2.
const ENTRY_KEY: c_int = -3;

/// A collection starts when the heap reaches this percentage of what survived the last.
const COLLECTOR_PAUSE: c_int = 150;

/// How many results a native function left on top of the stack.
pub(crate) type Results = Result<usize, Fault>;

/// A function that scripts can call.
pub(crate) struct Native {
    pub name: &'static str,
    pub run: fn(&mut Stack<'_>) -> Results,
}

type Body<'a> = &'a mut dyn FnMut(&mut Stack<'_>) -> Result<(), Fault>;

/// The arguments of the [`Vm::enter`] in progress, with their lifetimes erased.
#[derive(Default)]
struct Entry {
    session: Cell<*const c_void>,
    body: Cell<*mut c_void>,
}

/// An interpreter. Its compiler is off, since only opening the `jit` library turns it on, so the
/// instruction hook always fires.
pub(crate) struct Vm {
    lua: Lua,
    state: *mut lua_State,
    entry: std::rc::Rc<Entry>,
    run_body: c_int,
}

// SAFETY: every reference to the interpreter and to `entry` is inside this value, and LuaJIT keeps
// no state in a thread.
unsafe impl Send for Vm {}

impl Vm {
    pub fn new() -> Self {
        let libraries = StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::BIT | StdLib::OS;
        let lua = Lua::new_with(libraries, LuaOptions::new()).expect("these libraries are safe");
        let entry = std::rc::Rc::new(Entry::default());
        let (mut state, mut run_body) = (ptr::null_mut(), 0);
        // SAFETY: the closure runs protected on the main thread, which lives as long as `lua`, and
        // leaves its stack empty. `entry` is dropped after `lua`.
        let prepared = unsafe {
            lua.exec_raw::<()>((), |main| {
                state = main;
                ffi::lua_pushlightuserdata(main, ptr::from_ref(&*entry).cast_mut().cast());
                ffi::lua_rawseti_(main, ffi::LUA_REGISTRYINDEX, ENTRY_KEY);
                ffi::lua_pushcfunction(main, call_body);
                run_body = ffi::luaL_ref(main, ffi::LUA_REGISTRYINDEX);
                set_hook(main, STEPS_PER_TICK);
            })
        };
        prepared.expect("memory has no limit yet");
        Self { lua, state, entry, run_body }
    }

    pub fn used_memory(&self) -> usize {
        self.lua.used_memory()
    }

    /// Zero means no limit.
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.lua.set_memory_limit(bytes).expect("mlua supplies the allocator on 64-bit targets");
    }

    /// Frees all garbage, and undoes any tuning of the collector.
    pub fn collect(&mut self) {
        // SAFETY: no call is in progress, there are no finalizers to fail, and what a collection
        // reallocates it only shrinks. The caller lifts the memory limit.
        unsafe {
            ffi::lua_gc(self.state, ffi::LUA_GCSETPAUSE, COLLECTOR_PAUSE);
            ffi::lua_gc(self.state, ffi::LUA_GCSETSTEPMUL, 200);
            ffi::lua_gc(self.state, ffi::LUA_GCCOLLECT, 0);
        }
    }

    /// Runs `body` on an empty stack.
    ///
    /// # Errors
    /// The message of an error that escaped, such as a lack of memory.
    #[inline]
    pub fn enter(&mut self, session: &Session<'_>, mut body: Body<'_>) -> Result<(), Vec<u8>> {
        self.entry.session.set(ptr::from_ref(session).cast());
        self.entry.body.set((&raw mut body).cast());
        // SAFETY: the idle main stack has room for one value, so only the protected call can fail.
        // Both pointers outlive it. On failure it leaves one value, read only if it is a string.
        unsafe {
            ffi::lua_rawgeti_(self.state, ffi::LUA_REGISTRYINDEX, self.run_body);
            let status = ffi::lua_pcall(self.state, 0, 0, 0);
            if session.stop_reason.get().is_some() {
                set_hook(self.state, STEPS_PER_TICK);
            }
            if status == ffi::LUA_OK {
                return Ok(());
            }
            let message = match ffi::lua_type(self.state, -1) {
                ffi::LUA_TSTRING => stack::bytes_at(self.state, -1).unwrap_or_default().to_vec(),
                _ => b"unknown error".to_vec(),
            };
            ffi::lua_settop(self.state, 0);
            Err(message)
        }
    }
}

/// # Safety
/// `state` is a thread of a live [`Vm`].
unsafe fn set_hook(state: *mut lua_State, instructions: u32) {
    // SAFETY: by the contract. In LuaJIT one hook serves every coroutine.
    unsafe { ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, instructions as c_int) };
}

/// # Safety
/// LuaJIT called the caller with `state`, and the results do not outlive that call.
#[inline]
unsafe fn current<'s>(state: *mut lua_State) -> (Stack<'s>, &'s Entry) {
    // SAFETY: Lua runs only inside `enter`, which has set the entry's pointers.
    unsafe {
        ffi::lua_rawgeti_(state, ffi::LUA_REGISTRYINDEX, ENTRY_KEY);
        let entry = &*ffi::lua_touserdata(state, -1).cast::<Entry>();
        ffi::lua_settop(state, -2);
        (Stack::new(state, &*entry.session.get().cast::<Session<'s>>()), entry)
    }
}

unsafe extern "C-unwind" fn call_body(state: *mut lua_State) -> c_int {
    // SAFETY: only `enter` calls this, once, while its `body` is otherwise unused.
    let (mut stack, body) = unsafe {
        let (stack, entry) = current(state);
        (stack, &mut *entry.body.get().cast::<Body<'_>>())
    };
    match body(&mut stack) {
        Ok(()) => 0,
        Err(fault) => stack.raise(fault, "?"),
    }
}

unsafe extern "C-unwind" fn call_native(state: *mut lua_State) -> c_int {
    // SAFETY: `Stack::push_native` made this closure, with a static `Native` as its first upvalue.
    let (mut stack, native) = unsafe {
        (current(state).0, &*ffi::lua_touserdata(state, ffi::lua_upvalueindex(1)).cast::<Native>())
    };
    match (native.run)(&mut stack) {
        Ok(results) => results.min(stack.len()) as c_int,
        Err(fault) => stack.raise(fault, native.name),
    }
}

unsafe extern "C-unwind" fn hook(state: *mut lua_State, _: *mut lua_Debug) {
    // SAFETY: LuaJIT is the caller, and a count hook may push values and raise.
    let mut stack = unsafe { current(state).0 };
    if let Err(fault) = stack.session().tick() {
        // From now on every instruction fails, so a script that catches the error gets no further.
        // SAFETY: `state` is running.
        unsafe { set_hook(state, 1) };
        stack.raise(fault, "?");
    }
}
