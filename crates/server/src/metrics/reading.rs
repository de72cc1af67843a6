//! What the metrics thread asks of the owner, and what it gets.

use std::sync::mpsc::SyncSender;
use std::time::Duration;

use redkite_engine::{Engine, Host, Timing};
use redkite_net::Waker;
use tokio::sync::oneshot;
use tokio::time::timeout;

/// How long the owner may take to answer.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) enum Detail {
    /// Enough to tell whether the server is healthy and ready.
    State,
    Everything,
}

pub(super) struct Question {
    pub detail: Detail,
    pub answer: oneshot::Sender<Reading>,
}

/// The owner thread, as others reach it.
pub(super) struct Owner {
    pub questions: SyncSender<Question>,
    pub waker: Waker,
}

impl Owner {
    /// `None` if the owner is stuck, as in a long script.
    pub async fn ask(&self, detail: Detail) -> Option<Reading> {
        let (answer, reading) = oneshot::channel();
        let is_queued = self.questions.try_send(Question { detail, answer }).is_ok();
        self.waker.wake();
        timeout(PATIENCE, is_queued.then_some(reading)?).await.ok()?.ok()
    }
}

/// The server at one moment.
#[derive(Default)]
pub(super) struct Reading {
    /// The text of `INFO`.
    pub info: String,
    pub commands: Vec<Timing>,
    pub events: Vec<Timing>,
}

impl Reading {
    pub fn take(engine: &mut Engine<impl Host>, detail: Detail) -> Self {
        match detail {
            Detail::State => Self {
                info: engine.info(&["persistence", "replication", "cluster"]),
                ..Self::default()
            },
            Detail::Everything => Self {
                info: engine.info(&["everything"]),
                commands: engine.core.command_timings(),
                events: engine.core.event_timings(),
            },
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.info.lines().filter_map(|line| line.split_once(':'))
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields().find(|&(field, _)| field == name).map(|(_, value)| value)
    }

    /// Why the server is not healthy, if it is not.
    pub fn ailment(&self) -> Option<&'static str> {
        (self.field("loading") == Some("1")).then_some("loading")
    }

    /// Why clients should not be sent here, if they should not.
    pub fn hindrance(&self) -> Option<&'static str> {
        if self.field("master_link_down_since_seconds") == Some("-1") {
            Some("waiting for the first sync")
        } else if self.field("cluster_lease_remaining_ms") == Some("0") {
            Some("no lease")
        } else {
            None
        }
    }
}
