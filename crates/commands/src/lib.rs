//! Redis's data commands, each declared once beside its handler.
//!
//! A [`Command`] is a [`Spec`] and a function. Dispatch, the arity check, ACLs, cluster routing
//! and `COMMAND DOCS` all read the spec. The function takes its arguments from an [`Args`] cursor,
//! reaches the data through a [`Db`], and writes straight into the reply. It knows nothing of
//! clients, files or encodings.
//!
//! ```
//! use redkite_commands::{Flag, FAMILIES};
//! use redkite_protocol::OwnedRequest;
//!
//! let mut commands = FAMILIES.iter().flat_map(|family| family.commands);
//! let mset = &commands.find(|command| command.spec.name == "mset").unwrap().spec;
//! assert!(mset.has(Flag::Write));
//!
//! let request: OwnedRequest = ["MSET", "a", "1", "b", "2"].into_iter().collect();
//! let mut keys = Vec::new();
//! mset.for_each_key(request.as_request(), |position, _access| keys.push(position));
//! assert_eq!(keys, [1, 3]);
//! ```

#![forbid(unsafe_code)]

mod args;
mod db;
mod error;
mod keys;
mod spec;

mod decimal;
mod scan;

mod array;
mod bitmap;
mod bloom;
mod generic;
mod geo;
mod hash;
mod hyperloglog;
mod json;
mod list;
mod series;
mod set;
mod sketches;
mod sort;
mod sorted_set;
mod stream;
mod string;
mod suggest;
mod throttle;
mod vector_set;

use redkite_protocol::Reply;
pub use redkite_protocol::glob;

pub use args::{Args, Count, Cursor, FromArg, Keyword, Rest, Timeout, TimeoutMs};
pub use db::*;
pub use error::{CommandError, Outcome};
pub use keys::{Access, Begin, Find, KeyFinder, Keys};
pub use series::LabelQuery;
pub use spec::{Acl, Categories, Flag, Flags, Spec};

/// The handler of a data command.
pub type Run = fn(&mut Db<'_>, Args<'_>, &mut Reply) -> Outcome;

/// A command's declaration and its handler. Layers above use their own handler types.
#[derive(Clone, Copy, Debug)]
pub struct Command<R = Run> {
    /// Everything about the command that is data.
    pub spec: Spec,
    /// Runs once the arity is checked, with the cursor past the command's name.
    pub run: R,
}

/// Commands that `COMMAND DOCS` and the reference list together.
#[derive(Clone, Copy, Debug)]
pub struct Family<R: 'static = Run> {
    /// Redis's name for the group, such as `sorted-set`.
    pub group: &'static str,
    /// The members.
    pub commands: &'static [Command<R>],
}

/// Every data command.
pub const FAMILIES: &[Family] = &[
    Family { group: "string", commands: string::COMMANDS },
    Family { group: "generic", commands: generic::COMMANDS },
    Family { group: "generic", commands: sort::COMMANDS },
    Family { group: "bitmap", commands: bitmap::COMMANDS },
    Family { group: "list", commands: list::COMMANDS },
    Family { group: "hash", commands: hash::COMMANDS },
    Family { group: "set", commands: set::COMMANDS },
    Family { group: "sorted-set", commands: sorted_set::COMMANDS },
    Family { group: "geo", commands: geo::COMMANDS },
    Family { group: "stream", commands: stream::COMMANDS },
    Family { group: "hyperloglog", commands: hyperloglog::COMMANDS },
    Family { group: "json", commands: json::COMMANDS },
    Family { group: "bf", commands: bloom::COMMANDS },
    Family { group: "vector-set", commands: vector_set::COMMANDS },
    Family { group: "search", commands: suggest::COMMANDS },
    Family { group: "cf", commands: sketches::cuckoo::COMMANDS },
    Family { group: "cms", commands: sketches::count_min::COMMANDS },
    Family { group: "topk", commands: sketches::top_k::COMMANDS },
    Family { group: "tdigest", commands: sketches::t_digest::COMMANDS },
    Family { group: "timeseries", commands: series::COMMANDS },
    Family { group: "array", commands: array::COMMANDS },
    Family { group: "throttle", commands: throttle::COMMANDS },
];
