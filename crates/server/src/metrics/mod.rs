//! The metrics port. The owner thread only hands over a [`Reading`] when asked; a thread of the
//! port's own speaks HTTP, and turns the reading into metrics or a verdict.

mod exposition;
mod http;
mod reading;

use std::sync::mpsc::{self, Receiver};

use anyhow::Result;
use redkite_engine::config::Config;
use redkite_engine::{Engine, Host};
use redkite_net::{Endpoint, Waker};
use tracing::info;

use self::reading::{Owner, Question, Reading};

/// The owner thread's end.
pub struct Metrics(Receiver<Question>);

impl Metrics {
    /// Starts serving, if there is a `metrics-port`.
    pub fn start(config: &Config, waker: Waker) -> Result<Option<Self>> {
        let mut listeners = Vec::new();
        for endpoint in Endpoint::all(config, config.metrics_port, false)? {
            let Some(socket) = endpoint.listen(config.tcp_backlog)? else { continue };
            listeners.push(socket.into());
            info!("Serving http://{}/metrics", endpoint.address);
        }
        if listeners.is_empty() {
            return Ok(None);
        }
        let (questions, receiver) = mpsc::sync_channel(http::MAX_CONNECTIONS);
        http::start(listeners, Owner { questions, waker })?;
        Ok(Some(Self(receiver)))
    }

    /// Answers the requests that wait.
    pub fn answer(&self, engine: &mut Engine<impl Host>) {
        for Question { detail, answer } in self.0.try_iter().take(http::MAX_CONNECTIONS) {
            // The asker may have given up.
            if !answer.is_closed() {
                let _ = answer.send(Reading::take(engine, detail));
            }
        }
    }
}
