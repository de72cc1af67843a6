//! A server that parses requests and answers them with no data behind it. No real server on the
//! same reactor and driver can cost less.

use std::time::Duration;

use anyhow::Result;
use redkite_config::Config;
use redkite_net::{Answer, Hub, Notice, Requests, Status};
use redkite_protocol::ParserLimits;

use crate::workload::VALUE;

/// The first argument that turns this program into the floor.
pub const ARGUMENT: &str = "-F";

pub fn serve(port: u16, backend: &str) -> Result<()> {
    let mut config = Config::default();
    config.port = port;
    config.set("io-backend", backend)?;
    let (mut hub, limits) = (Hub::open(&config)?, ParserLimits::default());
    let (mut tokens, mut free_tokens) = (0.., Vec::new());
    loop {
        hub.wait(Duration::from_millis(100))?;
        while let Some(notice) = hub.next_notice() {
            match notice {
                Notice::Arrived(arrival) => {
                    let token = free_tokens.pop().or_else(|| tokens.next()).unwrap_or_default();
                    hub.admit(token, arrival, limits, 0);
                }
                Notice::Requests(token, requests) => hub.answer(token, answer(requests)),
                Notice::Ended(token) => hub.answer(token, Answer::new(Status::Finished, limits)),
                Notice::Closed(token) => free_tokens.push(token),
                _ => {}
            }
        }
        hub.flush();
    }
}

fn answer(mut requests: Box<Requests>) -> Answer {
    let status = if requests.error().is_some() { Status::Killed } else { Status::Runnable };
    let mut answer = Answer::new(status, ParserLimits::default());
    answer.output.lend_buffer(|| Some(requests.take_spare_buffer()));
    while let Some((batch, input)) = requests.next_batch() {
        for request in batch.requests(input) {
            match request.get(0) {
                Some(b"GET") => answer.output.bulk(VALUE.as_bytes()),
                _ => answer.output.ok(),
            }
        }
        requests.advance(batch.len());
    }
    answer.requests = Some(requests);
    answer
}
