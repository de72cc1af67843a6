//! A safe view of one native call's Lua stack.
//!
//! Reading and pushing take `&self`, and whatever removes or replaces a value takes `&mut self`.
//! So a string stays on the stack, safe from the collector, for as long as its bytes are borrowed.

use std::ffi::{CStr, c_int};
use std::{mem, ptr, slice};

use mlua::ffi::{self, lua_State};

use super::{Native, call_native};
use crate::error::Fault;
use crate::handle::Handle;
use crate::session::{Position, Session};

/// A position on the stack, from 1. A native function's arguments come first.
pub(crate) type Slot = i32;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Nil, or no value at all.
    Nil,
    Boolean,
    /// `cjson.null`, the only light userdata that scripts can reach.
    Null,
    Number,
    String,
    Table,
    Function,
    Other,
}

pub(crate) struct Stack<'s> {
    state: *mut lua_State,
    session: &'s Session<'s>,
}

/// Calls the C API on a stack's state.
macro_rules! lua {
    ($stack:ident.$function:ident($($argument:expr),*)) => {{
        // SAFETY: the state is live and inside a protected call (see `Stack::new`). Each use
        // passes slots through `checked` or `table`, and has checked that its operands exist.
        unsafe { ffi::$function($stack.state, $($argument),*) }
    }};
}

/// # Safety
/// `index` is acceptable to `state`, and the value stays there while the result is in use.
#[inline]
pub(super) unsafe fn bytes_at<'a>(state: *mut lua_State, index: c_int) -> Option<&'a [u8]> {
    let mut len = 0;
    // SAFETY: by the contract; Lua strings never move or change.
    unsafe {
        let start = ffi::lua_tolstring(state, index, &raw mut len);
        (!start.is_null()).then(|| slice::from_raw_parts(start.cast(), len))
    }
}

#[inline]
fn checked(slot: Slot) -> c_int {
    assert!(slot > 0, "slots count from 1");
    slot
}

impl<'s> Stack<'s> {
    /// # Safety
    /// `state` is running a C function or hook under a protected call, and no other `Stack` is
    /// used for that function.
    #[inline]
    pub(super) unsafe fn new(state: *mut lua_State, session: &'s Session<'s>) -> Self {
        Self { state, session }
    }

    #[inline]
    pub fn session(&self) -> &'s Session<'s> {
        self.session
    }

    /// The highest slot in use.
    #[inline]
    pub fn top(&self) -> Slot {
        lua!(self.lua_gettop())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.top() as usize
    }

    #[inline]
    fn need(&self, values: usize) {
        assert!(self.len() >= values, "too few values on the Lua stack");
    }

    #[inline]
    fn table(&self, slot: Slot) -> c_int {
        assert_eq!(self.kind(slot), Kind::Table);
        slot
    }

    #[inline]
    pub fn kind(&self, slot: Slot) -> Kind {
        match lua!(self.lua_type(checked(slot))) {
            ffi::LUA_TNONE | ffi::LUA_TNIL => Kind::Nil,
            ffi::LUA_TBOOLEAN => Kind::Boolean,
            ffi::LUA_TLIGHTUSERDATA => Kind::Null,
            ffi::LUA_TNUMBER => Kind::Number,
            ffi::LUA_TSTRING => Kind::String,
            ffi::LUA_TTABLE => Kind::Table,
            ffi::LUA_TFUNCTION => Kind::Function,
            _ => Kind::Other,
        }
    }

    pub fn type_name(&self, slot: Slot) -> &'static str {
        // SAFETY: type names are static C strings.
        let name = unsafe { CStr::from_ptr(ffi::luaL_typename(self.state, checked(slot))) };
        name.to_str().unwrap_or("?")
    }

    /// A string's bytes. A number turns into a string, in its slot.
    #[inline]
    pub fn bytes(&self, slot: Slot) -> Option<&[u8]> {
        // SAFETY: the slot is positive, and keeps its value while `self` is borrowed.
        unsafe { bytes_at(self.state, checked(slot)) }
    }

    /// A number, or a string that spells one.
    #[inline]
    pub fn number(&self, slot: Slot) -> Option<f64> {
        let value = lua!(self.lua_tonumber(checked(slot)));
        (value != 0.0 || lua!(self.lua_isnumber(slot)) != 0).then_some(value)
    }

    #[inline]
    pub fn is_true(&self, slot: Slot) -> bool {
        lua!(self.lua_toboolean(checked(slot))) != 0
    }

    pub fn push_nil(&self) {
        lua!(self.lua_pushnil());
    }

    pub fn push_null(&self) {
        lua!(self.lua_pushlightuserdata(ptr::null_mut()));
    }

    #[inline]
    pub fn push_boolean(&self, value: bool) {
        lua!(self.lua_pushboolean(value.into()));
    }

    /// LuaJIT gives every NaN one form, so no bit pattern can pass for a pointer.
    #[inline]
    pub fn push_number(&self, value: f64) {
        lua!(self.lua_pushnumber(value));
    }

    #[inline]
    pub fn push_bytes(&self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        lua!(self.lua_pushlstring_(bytes.as_ptr().cast(), bytes.len()));
    }

    #[inline]
    pub fn push_copy(&self, slot: Slot) -> Slot {
        lua!(self.lua_pushvalue(checked(slot)));
        self.top()
    }

    /// Pushes an empty table, with room for `elements` and `fields`.
    #[inline]
    pub fn push_table(&self, elements: usize, fields: usize) -> Slot {
        let [elements, fields] = [elements, fields].map(|count| count.min(1 << 24) as c_int);
        lua!(self.lua_createtable(elements, fields));
        self.top()
    }

    pub fn push_globals(&self) -> Slot {
        lua!(self.lua_pushvalue(ffi::LUA_GLOBALSINDEX));
        self.top()
    }

    /// Makes the table at `slot` the environment of all code compiled from now on.
    pub fn set_globals(&mut self, slot: Slot) {
        self.push_copy(self.table(slot));
        lua!(self.lua_replace(ffi::LUA_GLOBALSINDEX));
    }

    /// Pushes a function that remembers the value at `captured`.
    pub fn push_native(&self, native: &'static Native, captured: Option<Slot>) {
        lua!(self.lua_pushlightuserdata(ptr::from_ref(native).cast_mut().cast()));
        match captured {
            Some(slot) => _ = self.push_copy(slot),
            None => self.push_nil(),
        }
        lua!(self.lua_pushcclosure(call_native, 2));
    }

    /// Pushes what the running native function captured.
    pub fn push_captured(&self) -> Slot {
        lua!(self.lua_pushvalue(ffi::lua_upvalueindex(2)));
        self.top()
    }

    #[inline]
    pub fn truncate(&mut self, top: Slot) {
        assert!((0..=self.top()).contains(&top));
        lua!(self.lua_settop(top));
    }

    #[inline]
    pub fn pop(&mut self) {
        self.truncate(self.top() - 1);
    }

    /// Moves the top value down to `slot`, and the values there up.
    pub fn insert(&mut self, slot: Slot) {
        self.need(checked(slot) as usize);
        lua!(self.lua_insert(slot));
    }

    /// Pops a value into `slot`.
    pub fn replace(&mut self, slot: Slot) {
        self.need(checked(slot) as usize + 1);
        lua!(self.lua_replace(slot));
    }

    /// What `#` gives for a table.
    pub fn length(&self, table: Slot) -> usize {
        lua!(self.lua_objlen(self.table(table)))
    }

    /// Pops a key and pushes its value. Like all table access here, it ignores metatables.
    #[inline]
    pub fn get(&mut self, table: Slot) -> Slot {
        lua!(self.lua_rawget_(self.table(table)));
        self.top()
    }

    #[inline]
    pub fn get_field(&self, table: Slot, name: &str) -> Slot {
        self.table(table);
        self.push_bytes(name);
        lua!(self.lua_rawget_(table));
        self.top()
    }

    #[inline]
    pub fn get_index(&self, table: Slot, index: usize) -> Slot {
        lua!(self.lua_rawgeti_(self.table(table), index as c_int));
        self.top()
    }

    /// Pops a value, then its key, into `table`.
    #[inline]
    pub fn set(&mut self, table: Slot) {
        self.need(2);
        lua!(self.lua_rawset(self.table(table)));
    }

    /// Pops a value into `table`.
    pub fn set_field(&mut self, table: Slot, name: &str) {
        self.push_bytes(name);
        self.insert(self.top() - 1);
        self.set(table);
    }

    /// Pops a value into `table`.
    #[inline]
    pub fn set_index(&mut self, table: Slot, index: usize) {
        lua!(self.lua_rawseti_(self.table(table), index as c_int));
    }

    /// Pops a key, and pushes the next key and its value if there is one.
    #[inline]
    pub fn next(&mut self, table: Slot) -> bool {
        lua!(self.lua_next(self.table(table))) != 0
    }

    /// Pushes the metatable of the value at `slot`, if it has one.
    #[inline]
    pub fn push_metatable(&self, slot: Slot) -> Option<Slot> {
        (lua!(self.lua_getmetatable(checked(slot))) != 0).then(|| self.top())
    }

    /// Pops a table, or nil, to be the metatable of the value at `slot`.
    pub fn set_metatable(&mut self, slot: Slot) {
        self.need(checked(slot) as usize);
        assert!(matches!(self.kind(self.top()), Kind::Table | Kind::Nil));
        lua!(self.lua_setmetatable(slot));
    }

    /// Keeps the value at `slot` alive until it is released.
    pub fn keep(&self, slot: Slot) -> Handle {
        self.push_copy(slot);
        Handle(lua!(self.luaL_ref(ffi::LUA_REGISTRYINDEX)))
    }

    /// Keeps the value at `slot` under a handle that is known in advance.
    pub fn keep_as(&self, slot: Slot, handle: Handle) {
        self.push_copy(slot);
        lua!(self.lua_rawseti_(ffi::LUA_REGISTRYINDEX, handle.0));
    }

    pub fn release(&self, handle: Handle) {
        lua!(self.luaL_unref(ffi::LUA_REGISTRYINDEX, handle.0));
    }

    #[inline]
    pub fn push_kept(&self, handle: Handle) -> Slot {
        lua!(self.lua_rawgeti_(ffi::LUA_REGISTRYINDEX, handle.0));
        self.top()
    }

    /// Compiles source, never bytecode. Pushes the function, or a message and returns `false`.
    pub fn compile(&self, source: &[u8], chunk: &CStr) -> bool {
        let (start, len) = (source.as_ptr().cast(), source.len());
        lua!(self.luaL_loadbufferx(start, len, chunk.as_ptr(), c"t".as_ptr())) == ffi::LUA_OK
    }

    /// Replaces the function at `slot`, and its arguments above it, with its results.
    pub fn call(&mut self, slot: Slot) {
        self.need(checked(slot) as usize);
        lua!(self.lua_call(self.top() - slot, ffi::LUA_MULTRET));
    }

    /// As [`call`](Self::call), but leaves an error in `slot`, after `handler` has seen it, and
    /// returns `false`.
    #[inline]
    pub fn try_call(&mut self, slot: Slot, handler: Option<Slot>) -> bool {
        self.need(checked(slot) as usize);
        assert!(handler.is_none_or(|handler| checked(handler) < slot));
        lua!(self.lua_pcall(self.top() - slot, ffi::LUA_MULTRET, handler.unwrap_or(0))) == 0
    }

    /// Runs the captured library function in place of the running one, on the same arguments, so
    /// that its errors name the script's line. It must be plain C that uses no upvalues.
    pub fn delegate(&mut self) -> usize {
        let builtin = lua!(self.lua_tocfunction(ffi::lua_upvalueindex(2)));
        // SAFETY: this is a C function's frame, as the builtin expects.
        unsafe { builtin.expect("a C function was captured")(self.state) as usize }
    }

    /// Where the innermost Lua function has got to.
    pub fn position(&self) -> Option<Position> {
        // SAFETY: the record is plain data, for which zeros are valid.
        let mut frame: ffi::lua_Debug = unsafe { mem::zeroed() };
        let mut level = 0;
        while lua!(self.lua_getstack(level, &raw mut frame)) != 0 {
            lua!(self.lua_getinfo(c"Sl".as_ptr(), &raw mut frame));
            // SAFETY: `lua_getinfo` has filled in a C string.
            let chunk = unsafe { CStr::from_ptr(frame.short_src.as_ptr()) }.to_string_lossy();
            // Some of LuaJIT's library is itself written in Lua.
            if frame.currentline > 0 && !chunk.starts_with("[builtin:") {
                return Some(Position { chunk: chunk.into(), line: frame.currentline as u32 });
            }
            level += 1;
        }
        self.session.only_line.map(|(chunk, line)| Position { chunk: chunk.into(), line })
    }

    /// Raises `fault` in the caller of the native `function`.
    #[cold]
    pub(super) fn raise(&mut self, fault: Fault, function: &str) -> ! {
        self.push_fault(fault, function);
        self.need(1);
        lua!(self.lua_error())
    }
}
