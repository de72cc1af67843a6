//! Giving a value another key or database. A large value is shared, never copied.

use redkite_protocol::Reply;

use super::{FAST_WRITE, WRITE, generic};
use crate::{
    Access, Args, Command, CommandError, Db, Event, EventClass, Flag, Keys, Outcome, Spec,
};

const SAME_OBJECT: CommandError =
    CommandError::new("ERR source and destination objects are the same");

const fn event(name: &'static str) -> Event {
    Event::new(EventClass::Generic, name)
}

fn database_index(db: &Db<'_>, args: &mut Args<'_>) -> Result<usize, CommandError> {
    let index = usize::try_from(args.next::<i32>()?).ok();
    index
        .filter(|&index| index < db.keyspace().databases().len())
        .ok_or(CommandError::DB_OUT_OF_RANGE)
}

pub(super) const RENAME: Command = Command {
    spec: generic(
        Spec::new("rename", 3, "key newkey", "Renames a key, replacing any of the new name."),
        WRITE,
        &[Keys::at(1, Access::RW_ACCESS_DELETE), Keys::at(2, Access::OW_UPDATE)],
    ),
    run: |db, args, out| rename(db, args, true).map(|_| out.ok()),
};

pub(super) const RENAMENX: Command = Command {
    spec: generic(
        Spec::new("renamenx", 3, "key newkey", "Renames a key if the new name is free."),
        FAST_WRITE,
        &[Keys::at(1, Access::RW_ACCESS_DELETE), Keys::at(2, Access::OW_INSERT)],
    ),
    run: |db, args, out| rename(db, args, false).map(|is_renamed| out.integer(is_renamed.into())),
};

fn rename(db: &mut Db<'_>, mut args: Args<'_>, replaces: bool) -> Result<bool, CommandError> {
    let (from, to) = (args.key()?, args.key()?);
    let value = db.slot(from).copy().ok_or(CommandError::NO_SUCH_KEY)?;
    if from == to || (!replaces && db.slot(to).item().is_some()) {
        return Ok(false);
    }
    db.slot(to).paste(
        value,
        |db| _ = db.slot(from).delete(event("rename_from")),
        event("rename_to"),
    );
    crate::series::follow_rename(db, from, to);
    Ok(true)
}

pub(super) const MOVE: Command = Command {
    spec: generic(
        Spec::new("move", 3, "key db", "Moves a key to another database, if it is absent there."),
        FAST_WRITE,
        &[Keys::at(1, Access::RW_ACCESS_UPDATE)],
    ),
    run: move_key,
};

fn move_key(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if db.is_cluster() {
        return Err(CommandError::new("ERR MOVE is not allowed in cluster mode"));
    }
    let (key, target) = (args.key()?, database_index(db, &mut args)?);
    if target == db.index() {
        return Err(SAME_OBJECT);
    }
    let value = db.slot(key).copy().filter(|_| db.sibling(target).slot(key).item().is_none());
    out.integer(value.is_some().into());
    if let Some(value) = value {
        let source = db.index();
        let vacate = |db: &mut Db<'_>| _ = db.sibling(source).slot(key).delete(event("move_from"));
        db.sibling(target).slot(key).paste(value, vacate, event("move_to"));
    }
    Ok(())
}

pub(super) const COPY: Command = Command {
    spec: generic(
        Spec::new(
            "copy",
            -3,
            "source destination [DB destination-db] [REPLACE]",
            "Copies a value and its expiry to another key.",
        ),
        &[Flag::Write, Flag::DenyOom],
        &[Keys::at(1, Access::RO_ACCESS), Keys::at(2, Access::OW_UPDATE)],
    ),
    run: copy,
};

fn copy(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (from, to) = (args.key()?, args.key()?);
    let (mut target, mut replaces) = (db.index(), false);
    while let Some(word) = args.keyword() {
        match &*word {
            b"REPLACE" => replaces = true,
            b"DB" if db.is_cluster() && args.peek().is_some_and(|index| index != b"0") => {
                return Err(CommandError::new(
                    "ERR Copying to another database is not allowed in cluster mode",
                ));
            }
            b"DB" => target = database_index(db, &mut args)?,
            _ => return Err(CommandError::SYNTAX),
        }
    }
    if from == to && target == db.index() {
        return Err(SAME_OBJECT);
    }
    let value = db.slot(from).copy();
    let mut target = db.sibling(target);
    let slot = target.slot(to);
    let value = value.filter(|_| replaces || slot.item().is_none());
    out.integer(value.is_some().into());
    if let Some(value) = value {
        slot.paste(value, |_| {}, event("copy_to"));
        target.settle_copy(to);
    }
    Ok(())
}
