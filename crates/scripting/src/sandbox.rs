//! The globals that scripts see.
//!
//! A script holds only [views](crate::views). The few functions that ignore metatables are replaced
//! in [`base`].

use crate::error::Fault;
use crate::libraries::{
    base, bit, json, message_pack, numbers, push_natives, redis, strings, structs, tables,
};
use crate::views::push_view;
use crate::vm::{Handle, Native, Slot, Stack};

/// What is kept of LuaJIT's own library. `new=old` restores a name from Lua 5.1.
const GLOBALS: &str = "_VERSION assert error gcinfo getmetatable ipairs rawequal select \
    tostring type unpack";
const STANDARD: [(&str, &str, &[Native]); 6] = [
    ("bit", "arshift band bnot bor bswap bxor lshift rol ror rshift tobit", bit::NATIVES),
    ("coroutine", "create running status yield", base::COROUTINE),
    (
        "math",
        "abs acos asin atan atan2 ceil cos cosh exp floor fmod frexp huge ldexp log10 mod=fmod \
         modf pi pow rad sin sinh sqrt tan tanh",
        numbers::MATH,
    ),
    ("os", "clock", &[]),
    ("string", "char dump len lower reverse upper", strings::NATIVES),
    ("table", "concat foreach foreachi getn maxn", base::TABLE),
];

type PushLibrary = fn(&mut Stack<'_>) -> Slot;

static REFUSE_UNKNOWN: Native = Native {
    name: "?",
    run: |stack| {
        let name = String::from_utf8_lossy(stack.bytes_argument(2)?);
        Err(Fault::message(format!(
            "Script attempted to access nonexistent global variable '{name}'"
        )))
    },
};

#[derive(Clone, Copy)]
pub(crate) struct Sandbox {
    /// The table behind `_G`.
    pub globals: Handle,
    /// What stands in for it while a library loads.
    pub loading_globals: Handle,
}

impl Sandbox {
    pub fn install(stack: &mut Stack<'_>) -> Self {
        stack.keep_as(stack.push_table(0, 16), Handle::VIEWS);
        let stock = stack.push_globals();
        let globals = push_selection(stack, stock, GLOBALS, base::GLOBALS);
        base::install_pairs(stack, stock, globals);
        for (name, kept, natives) in STANDARD {
            let stock_library = stack.get_field(stock, name);
            let library = push_selection(stack, stock_library, kept, natives);
            publish(stack, globals, name, library);
            if name == "string" {
                stack.get_field(library, "gmatch");
                stack.set_field(library, "gfind");
                protect_strings(stack, globals, library);
            }
            stack.truncate(globals);
        }
        let extensions: [(_, PushLibrary); 4] = [
            ("redis", redis::push_library),
            ("cjson", json::push_library),
            ("cmsgpack", message_pack::push_library),
            ("struct", |stack| push_natives(stack, structs::NATIVES, None)),
        ];
        for (name, push_library) in extensions {
            let library = push_library(stack);
            publish(stack, globals, name, library);
        }

        let loading_globals = stack.push_table(0, 1);
        let loading_api = redis::push_loading_library(stack);
        publish(stack, loading_globals, "redis", loading_api);
        refuse_unknown_names(stack, loading_api);
        for table in [globals, loading_globals] {
            add_unlisted_globals(stack, table);
        }
        let view = push_view(stack, globals);
        stack.set_globals(view);
        stack.set_field(globals, "_G");
        Self { globals: stack.keep(globals), loading_globals: stack.keep(loading_globals) }
    }

    /// Makes `globals` the table behind `_G`.
    pub fn expose(stack: &mut Stack<'_>, globals: Handle) {
        let view = stack.push_globals();
        if let Some(metatable) = stack.push_metatable(view) {
            stack.push_kept(globals);
            stack.set_field(metatable, "__index");
        }
        stack.truncate(view - 1);
    }
}

/// Pushes a table of the `kept` fields of `stock`, and of `natives`, each of which captures the
/// stock function that it replaces.
fn push_selection(
    stack: &mut Stack<'_>,
    stock: Slot,
    kept: &str,
    natives: &'static [Native],
) -> Slot {
    let table = stack.push_table(0, 0);
    for name in kept.split(' ') {
        let (name, stock_name) = name.split_once('=').unwrap_or((name, name));
        stack.get_field(stock, stock_name);
        stack.set_field(table, name);
    }
    for native in natives {
        stack.push_native(native, Some(stack.get_field(stock, native.name)));
        stack.set_field(table, native.name);
        stack.pop();
    }
    table
}

fn publish(stack: &mut Stack<'_>, globals: Slot, name: &str, library: Slot) {
    push_view(stack, library);
    stack.set_field(globals, name);
}

/// Adds the names that Redis lacks, behind `globals`, so that `pairs` and `rawget` do not show
/// them: what adapted source calls, and `server`, which is Valkey's name for `redis`.
fn add_unlisted_globals(stack: &mut Stack<'_>, globals: Slot) {
    let metatable = stack.push_table(0, 1);
    let unlisted = push_natives(stack, tables::HIDDEN, None);
    stack.get_field(globals, "redis");
    stack.set_field(unlisted, "server");
    refuse_unknown_names(stack, unlisted);
    stack.set_field(metatable, "__index");
    stack.set_metatable(globals);
}

fn refuse_unknown_names(stack: &mut Stack<'_>, table: Slot) {
    let metatable = stack.push_table(0, 1);
    stack.push_native(&REFUSE_UNKNOWN, None);
    stack.set_field(metatable, "__index");
    stack.set_metatable(table);
}

/// Points string methods at our `string` library, and hides their metatable behind a view.
fn protect_strings(stack: &mut Stack<'_>, globals: Slot, library: Slot) {
    let shown = stack.push_table(0, 1);
    stack.get_field(globals, "string");
    stack.set_field(shown, "__index");
    stack.push_bytes("");
    let metatable = stack.push_table(0, 2);
    stack.push_copy(library);
    stack.set_field(metatable, "__index");
    push_view(stack, shown);
    stack.set_field(metatable, "__metatable");
    stack.set_metatable(metatable - 1);
}
