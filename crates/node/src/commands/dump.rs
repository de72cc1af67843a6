//! One key's value as bytes, and back.

use redkite_commands::{
    Access, Acl, Args, CommandError, Event, EventClass, Flag, Keys, Outcome, Spec,
};
use redkite_engine::Core;
use redkite_persistence::Error;
use redkite_persistence::dump::{self, RestoreError};
use redkite_protocol::Reply;

use super::Command;
use crate::NodeHost;

pub(super) const COMMANDS: &[Command] = &[DUMP, RESTORE, RESTORE_ASKING];

/// A payload of a later version is logged in the oldest one that holds it, for older replicas.
const OLDEST_REPLICA_RDB: u16 = 9;
const RESTORED: Event = Event::new(EventClass::Generic, "restore");

const DUMP: Command = Command {
    spec: Spec::new("dump", 2, "key", "Returns a key's value in the form that RESTORE takes.")
        .flags(&[Flag::ReadOnly])
        .acl(&[Acl::Keyspace])
        .keys(&[Keys::at(1, Access::RO_ACCESS)])
        .tips(&["nondeterministic_output"]),
    run: dump,
};

fn dump(_: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, compress) = (args.key()?, core.config().rdbcompression);
    let payload = core.db().read_any(key).map(|(value, _)| dump::serialize(value, compress));
    out.optional_bulk(payload.as_deref());
    Ok(())
}

const fn restore_spec(name: &'static str, summary: &'static str) -> Spec {
    const KEYS: &[Keys] = &[Keys::at(1, Access::OW_UPDATE)];
    let syntax = "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]";
    Spec::new(name, -4, syntax, summary)
        .flags(&[Flag::Write, Flag::DenyOom])
        .acl(&[Acl::Keyspace, Acl::Dangerous])
        .keys(KEYS)
}

const RESTORE: Command =
    Command { spec: restore_spec("restore", "Makes a key from what DUMP returned."), run: restore };

const RESTORE_ASKING: Command = Command {
    spec: restore_spec("restore-asking", "RESTORE into a hash slot that is being imported.")
        .flags(&[Flag::Asking]),
    run: restore,
};

#[derive(Default)]
struct RestoreOptions {
    replaces: bool,
    is_absolute: bool,
    idle_seconds: Option<u64>,
    frequency: Option<u8>,
}

impl RestoreOptions {
    fn parse(mut args: Args<'_>) -> Result<Self, CommandError> {
        let mut options = Self::default();
        while let Some(keyword) = args.keyword() {
            match &*keyword {
                b"REPLACE" => options.replaces = true,
                b"ABSTTL" => options.is_absolute = true,
                b"IDLETIME" if options.frequency.is_none() => {
                    let wrong = CommandError::new("ERR Invalid IDLETIME value, must be >= 0");
                    options.idle_seconds = Some(args.next::<i64>()?.try_into().or(Err(wrong))?);
                }
                b"FREQ" if options.idle_seconds.is_none() => {
                    let wrong =
                        CommandError::new("ERR Invalid FREQ value, must be >= 0 and <= 255");
                    options.frequency = Some(args.next::<i64>()?.try_into().or(Err(wrong))?);
                }
                _ => return Err(CommandError::SYNTAX),
            }
        }
        Ok(options)
    }
}

fn restore(_: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, ttl, payload) = (args.key()?, args.next::<i64>(), args.bytes()?);
    let options = RestoreOptions::parse(args)?;
    let mut db = core.db();
    if !options.replaces && db.peek(key).is_some() {
        return Err(CommandError::new("BUSYKEY Target key name already exists."));
    }
    let deadline = match ttl? {
        ..0 => return Err(CommandError::new("ERR Invalid TTL value, must be >= 0")),
        0 => None,
        at if options.is_absolute => Some(at),
        ttl => Some(db.now().saturating_add(ttl)),
    };
    let value = dump::deserialize(payload, &db.limits()).map_err(payload_error)?;
    out.ok();
    if deadline.is_some_and(|deadline| db.has_passed(deadline)) {
        if db.delete(key) {
            db.effect(|log| {
                log.command("DEL").arg(key);
            });
        }
        return Ok(());
    }
    db.store_until(key, value, deadline, RESTORED);
    // A lookup through `db` would expire fields, and log that ahead of the value that has them.
    let mut older_payload = None;
    if let Some(item) = db.database().get(key) {
        if db.is_logging() && dump::version(payload) > Some(OLDEST_REPLICA_RDB) {
            older_payload = Some(dump::serialize_oldest(item.value(), true));
        }
        let stamp = item.stamp();
        let stamp =
            options.idle_seconds.map_or(stamp, |idle| stamp.with_idle_seconds(idle, db.now()));
        item.set_stamp(
            options.frequency.map_or(stamp, |frequency| stamp.with_frequency(frequency)),
        );
    }
    db.effect(|log| {
        let payload = older_payload.as_deref().unwrap_or(payload);
        log.command("RESTORE").arg(key).integer(deadline.unwrap_or(0)).arg(payload);
        log.args(["REPLACE", "ABSTTL"]);
    });
    Ok(())
}

pub(crate) fn payload_error(error: RestoreError) -> CommandError {
    match error {
        RestoreError::Value(Error::Unsupported { what, .. }) => {
            CommandError::formatted(format_args!("ERR Bad data format: cannot load {what}"))
        }
        RestoreError::Value(_) => CommandError::new("ERR Bad data format"),
        _ => CommandError::new("ERR DUMP payload version or checksum are wrong"),
    }
}
