//! The thread that follows etcd's changes.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{io, thread};

use super::{Message, RETRY};
use crate::etcd::{Etcd, WatchEnd};

/// Dropping it ends the thread, at the next event or when the watch is next reopened.
pub(super) struct Watcher {
    pub generation: u64,
    /// The member of etcd that it started at.
    pub member: String,
    _wanted: Arc<()>,
}

impl Watcher {
    /// Sends every change after `revision`. A connection that has died looks like a quiet cluster,
    /// so the watch is opened afresh after each `span`.
    pub fn start(
        mut etcd: Etcd,
        prefix: String,
        mut revision: i64,
        span: Duration,
        generation: u64,
        messages: Sender<Message>,
    ) -> io::Result<Self> {
        let (wanted, member) = (Arc::new(()), etcd.member().to_owned());
        let interest: Weak<()> = Arc::downgrade(&wanted);
        thread::Builder::new().name("etcd-watch".into()).spawn(move || {
            let is_wanted = || interest.strong_count() > 0;
            while is_wanted() {
                let deliver = |events: Vec<_>| {
                    events.is_empty()
                        || is_wanted() && messages.send(Message::Events(generation, events)).is_ok()
                };
                let skipped = etcd.skip_ahead(&prefix, &mut revision);
                match skipped.and_then(|()| etcd.watch(&prefix, &mut revision, span, deliver)) {
                    Ok(WatchEnd::Compacted) => {
                        messages.send(Message::Compacted(generation)).ok();
                        return;
                    }
                    Ok(WatchEnd::Interrupted) => thread::sleep(RETRY / 10),
                    Err(error) => {
                        tracing::debug!("The watch failed: {error}");
                        thread::sleep(RETRY);
                    }
                }
            }
        })?;
        Ok(Self { generation, member, _wanted: wanted })
    }
}
