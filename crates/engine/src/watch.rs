//! WATCH: a transaction that runs only if certain keys have not changed.

use std::mem;

use redkite_commands::{Access, Args, CommandError, Flag, Keys, Outcome, Spec};
use redkite_keyspace::Database;
use redkite_protocol::Reply;

use crate::client::Modes;
use crate::context::{Command, Context};
use crate::registry::{NAME_OVERHEAD, Name};
use crate::transaction::of_transactions;
use crate::{ClientId, Core};

pub(crate) const COMMANDS: &[Command] = &[WATCH, UNWATCH];

fn is_live(database: &Database, key: &[u8], now: i64) -> bool {
    database.get(key).is_some_and(|item| !item.is_expired(now))
}

impl Core {
    /// Spoils the transactions that watch a key which has just been written or removed.
    pub(crate) fn touch_watchers(&mut self, db: usize, key: &[u8], is_expiry: bool) {
        let Some(watchers) = self.watchers.get(db, key) else { return };
        for &id in watchers {
            let watched = &mut self.clients[id].watched;
            watched.is_touched |= !is_expiry || watched.keys[&(db, key.into())];
        }
    }

    /// Spoils the transactions that watch a key which is now live in database `db`. Call it
    /// before and after the database's contents are replaced.
    pub(crate) fn touch_watchers_in(&mut self, db: usize) {
        let database = &self.store.keyspace[db];
        for (_, key, watchers) in self.watchers.iter().filter(|&(index, ..)| index == db) {
            if is_live(database, key, self.time.millis) {
                watchers.iter().for_each(|&id| self.clients[id].watched.is_touched = true);
            }
        }
    }

    pub(crate) fn is_watch_spoiled(&self, id: ClientId) -> bool {
        let watched = &self.clients[id].watched;
        let has_expired = |((db, key), was_live): (&(usize, Name), &bool)| {
            *was_live && !is_live(&self.store.keyspace[*db], key, self.time.millis)
        };
        watched.is_touched || watched.keys.iter().any(has_expired)
    }

    pub(crate) fn unwatch(&mut self, id: ClientId) {
        for (db, key) in mem::take(&mut self.clients[id].watched).keys.into_keys() {
            self.watchers.remove(db, &key, id);
        }
        self.refresh_journal();
    }
}

const WATCH: Command = Command {
    spec: of_transactions(Spec::new(
        "watch",
        -2,
        "key [key ...]",
        "Makes the next EXEC fail if any of the keys changes first.",
    ))
    .flags(&[Flag::Fast, Flag::AllowBusy])
    .keys(&[Keys::from(1, Access::RO)]),
    run: watch,
};

fn watch(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let client = &mut core.clients[core.caller];
    if client.modes.contains(Modes::MULTI) {
        return Err(CommandError::new("ERR WATCH inside MULTI is not allowed"));
    }
    for key in args.rest() {
        client.watched.keys.entry((client.db, key.into())).or_insert_with(|| {
            core.watchers.insert(client.db, key, client.id);
            client.watched.bytes += 2 * key.len() + NAME_OVERHEAD;
            is_live(&core.store.keyspace[client.db], key, core.time.millis)
        });
    }
    core.refresh_journal();
    out.ok();
    Ok(())
}

const UNWATCH: Command = Command {
    spec: of_transactions(Spec::new("unwatch", 1, "", "Forgets the watched keys."))
        .flags(&[Flag::Fast, Flag::AllowBusy]),
    run: |cx, _, out| {
        cx.core.unwatch(cx.core.caller);
        out.ok();
        Ok(())
    },
};
