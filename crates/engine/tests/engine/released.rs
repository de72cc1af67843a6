//! What programs written against a release rely on. `cargo-semver-checks` cannot follow a
//! re-export into another crate, so the items that have moved are named here.

use std::panic::{RefUnwindSafe, UnwindSafe};

use redkite_commands::{Store, glob};
use redkite_engine::config::Config;
#[expect(unused_imports, reason = "that the paths resolve is the test")]
use redkite_engine::config::{
    Access, AppendFsync, ChannelDefault, ClientMemory, EndpointType, Files, KeyspaceEvents,
    LoadError, Loader, LogLevel, OutputLimit, OutputLimits, Percentiles, Primary, RenamedCommand,
    SaveRule, SetError, Setting, ShutdownFlags, Supervised, TlsAuthClients, UserLine, reference,
};
use redkite_keyspace::{Frozen, Limits, Value};

#[test]
fn moved_items_work_by_their_old_paths() {
    assert!(glob::matches(b"a*", b"ab") && glob::matches_ignoring_case(b"a*", b"Ab"));
    assert!(glob::is_literal(b"ab"));
    assert_eq!(Config::default().port, 6379);
    assert_eq!(Limits::default().string_bytes, 512 << 20);
}

const _: () = {
    const fn is_send<T: Send>() {}
    const fn crosses_unwinding<T: UnwindSafe>() {}
    const fn is_shared_across_unwinding<T: RefUnwindSafe>() {}

    is_send::<redkite_engine::Core>();
    crosses_unwinding::<Store>();
    crosses_unwinding::<Frozen>();
    is_shared_across_unwinding::<Frozen>();
    is_shared_across_unwinding::<Value>();
};
