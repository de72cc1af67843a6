//! The `redis` table.

use redkite_protocol::{OwnedRequest, Version, format_f64};

use super::register::register_function;
use crate::error::Fault;
use crate::from_reply::push_reply;
use crate::libraries::push_natives;
use crate::session::Scratch;
use crate::vm::{Native, Results, Slot, Stack};
use crate::{LogLevel, Sha};

/// The version of Redis whose scripts run here.
const VERSION: [u8; 3] = [8, 8, 0];

const LOG_LEVELS: [(&str, LogLevel); 4] = [
    ("LOG_DEBUG", LogLevel::Debug),
    ("LOG_VERBOSE", LogLevel::Verbose),
    ("LOG_NOTICE", LogLevel::Notice),
    ("LOG_WARNING", LogLevel::Warning),
];

const REPLICATION_FLAGS: [(&str, u8); 5] =
    [("REPL_NONE", 0), ("REPL_AOF", 1), ("REPL_SLAVE", 2), ("REPL_REPLICA", 2), ("REPL_ALL", 3)];

const RUNNING: &[Native] = &[
    Native { name: "call", run: call },
    Native { name: "pcall", run: pcall },
    Native { name: "acl_check_cmd", run: acl_check_command },
    Native { name: "error_reply", run: error_reply },
    Native { name: "status_reply", run: status_reply },
    Native { name: "log", run: log },
    Native { name: "set_repl", run: set_replication },
    Native { name: "setresp", run: set_protocol },
    Native { name: "sha1hex", run: sha1_hex },
    // Effects are always what is replicated, and a debugger is never attached.
    Native { name: "replicate_commands", run: |stack| answer(stack, true) },
    Native { name: "breakpoint", run: |stack| answer(stack, false) },
    Native { name: "debug", run: |_| Ok(0) },
];

const LOADING: &[Native] = &[
    Native { name: "register_function", run: register_function },
    Native { name: "log", run: log },
];

pub(crate) fn push_library(stack: &mut Stack<'_>) -> Slot {
    let library = push_with_constants(stack, RUNNING);
    for (name, bits) in REPLICATION_FLAGS {
        stack.push_number(bits.into());
        stack.set_field(library, name);
    }
    library
}

/// The table that a library's top-level code sees.
pub(crate) fn push_loading_library(stack: &mut Stack<'_>) -> Slot {
    push_with_constants(stack, LOADING)
}

fn push_with_constants(stack: &mut Stack<'_>, natives: &'static [Native]) -> Slot {
    let library = push_natives(stack, natives, None);
    for (number, (name, _)) in (0u8..).zip(LOG_LEVELS) {
        stack.push_number(number.into());
        stack.set_field(library, name);
    }
    let [major, minor, patch] = VERSION;
    stack.push_bytes(format!("{major}.{minor}.{patch}"));
    stack.set_field(library, "REDIS_VERSION");
    stack.push_number(u32::from_be_bytes([0, major, minor, patch]).into());
    stack.set_field(library, "REDIS_VERSION_NUM");
    library
}

fn answer(stack: &Stack<'_>, value: bool) -> Results {
    stack.push_boolean(value);
    Ok(1)
}

/// Copies the arguments into `request`. Numbers keep all their digits.
#[inline]
fn read_request(stack: &Stack<'_>, request: &mut OwnedRequest) -> Result<(), Fault> {
    const MAX_INTEGER: f64 = (1u64 << 62) as f64;
    request.clear();
    let (count, mut size) = (stack.top(), 0);
    if count == 0 {
        return Err(Fault::reply("Please specify at least one argument for this redis lib call"));
    }
    for slot in 1..=count {
        if let Some(bytes) = stack.string(slot) {
            size += bytes.len();
            stack.session().check_size(size)?;
            request.push(bytes);
            continue;
        }
        match stack.number(slot) {
            Some(n) if n.fract() == 0.0 && n.abs() <= MAX_INTEGER => {
                request.push(itoa::Buffer::new().format(n as i64));
            }
            Some(n) => request.push(format_f64(n)),
            None => {
                return Err(Fault::reply(
                    "Lua redis lib command arguments must be strings or integers",
                ));
            }
        }
    }
    Ok(())
}

fn call(stack: &mut Stack<'_>) -> Results {
    /// A buffer that has grown past this is not kept for the next command.
    const MAX_KEPT_BUFFER: usize = 1 << 20;

    let session = stack.session();
    session.check_running()?;
    let mut scratch = session.scratch.borrow_mut();
    let Scratch { request, reply, .. } = &mut **scratch;
    read_request(stack, request)?;
    reply.clear();
    reply.set_version(session.version.get());
    session.host.borrow_mut().call(request.as_request(), reply);
    if request.heap_bytes() > MAX_KEPT_BUFFER {
        *request = OwnedRequest::default();
    }
    session.check_size(reply.len())?;
    let joined;
    let mut bytes = match reply.as_contiguous() {
        Some(bytes) => bytes,
        None => {
            joined = reply.take_bytes();
            &joined
        }
    };
    let failed = bytes.starts_with(b"-");
    push_reply(stack, &mut bytes)?;
    if failed { Err(Fault::Thrown) } else { Ok(1) }
}

fn pcall(stack: &mut Stack<'_>) -> Results {
    if let Err(fault) = call(stack) {
        if stack.session().check_running().is_err() || matches!(fault, Fault::Message(_)) {
            return Err(fault);
        }
        stack.push_fault(fault, "pcall");
    }
    Ok(1)
}

fn acl_check_command(stack: &mut Stack<'_>) -> Results {
    let session = stack.session();
    let request = &mut session.scratch.borrow_mut().request;
    read_request(stack, request)?;
    let permitted = session.host.borrow_mut().is_permitted(request.as_request());
    answer(stack, permitted.map_err(Fault::reply)?)
}

/// The one string argument. Otherwise pushes an error table, which is returned and not raised.
fn reply_text(stack: &mut Stack<'_>) -> Option<Vec<u8>> {
    let text = stack.string(1).filter(|_| stack.len() == 1).map(<[u8]>::to_vec);
    if text.is_none() {
        stack.push_tagged("err", b"ERR wrong number or type of arguments");
    }
    text
}

fn status_reply(stack: &mut Stack<'_>) -> Results {
    if let Some(text) = reply_text(stack) {
        stack.push_tagged("ok", &text);
    }
    Ok(1)
}

fn error_reply(stack: &mut Stack<'_>) -> Results {
    if let Some(text) = reply_text(stack) {
        let text = text.strip_prefix(b"-").unwrap_or(&text);
        let (code, mut message) = match text.iter().position(|&byte| byte == b' ') {
            Some(space) => (&text[..space], &text[space + 1..]),
            None => (&b"ERR"[..], text),
        };
        while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = message {
            message = rest;
        }
        stack.push_tagged("err", &[code, message].join(&b' '));
    }
    Ok(1)
}

fn log(stack: &mut Stack<'_>) -> Results {
    if stack.len() < 2 {
        return Err(Fault::reply("redis.log() requires two arguments or more."));
    }
    let level = stack.number(1);
    let level =
        level.ok_or_else(|| Fault::reply("First argument must be a number (log level)."))?;
    let level = usize::try_from(level as i64).ok().and_then(|level| LOG_LEVELS.get(level));
    let &(_, level) = level.ok_or_else(|| Fault::reply("Invalid log level."))?;
    let words: Vec<_> = (2..=stack.top()).filter_map(|slot| stack.bytes(slot)).collect();
    stack.session().check_size(words.iter().map(|word| word.len()).sum())?;
    stack.session().host.borrow_mut().log(level, &words.join(&b' '));
    Ok(0)
}

fn only_number(stack: &Stack<'_>, function: &str) -> Result<i64, Fault> {
    if stack.len() != 1 {
        return Err(Fault::reply(&format!("redis.{function}() requires one argument.")));
    }
    Ok(stack.number(1).unwrap_or(0.0) as i64)
}

/// The flags are only checked: every write reaches both the log and the replicas.
fn set_replication(stack: &mut Stack<'_>) -> Results {
    if !(0..=3).contains(&only_number(stack, "set_repl")?) {
        return Err(Fault::reply(
            "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        ));
    }
    Ok(0)
}

fn set_protocol(stack: &mut Stack<'_>) -> Results {
    stack.session().version.set(match only_number(stack, "setresp")? {
        2 => Version::Resp2,
        3 => Version::Resp3,
        _ => return Err(Fault::reply("RESP version must be 2 or 3.")),
    });
    Ok(0)
}

fn sha1_hex(stack: &mut Stack<'_>) -> Results {
    if stack.len() != 1 {
        return Err(Fault::reply("wrong number of arguments"));
    }
    stack.push_bytes(Sha::of(stack.bytes(1).unwrap_or_default()).as_bytes());
    Ok(1)
}
