//! A blocking connection to another server, for the sub-commands.

use std::time::Duration;

use anyhow::{Result, ensure};
use redkite_engine::config::Config;
use redkite_net::Outgoing;
use redkite_protocol::{Frame, write_command};

/// No reply that is asked for comes near this.
const MAX_REPLY: usize = 256 << 20;
const CHUNK: usize = 256 << 10;

pub struct Remote {
    wire: Outgoing,
    input: Vec<u8>,
}

impl Remote {
    pub fn dial(config: &Config, to: (&str, u16), is_tls: bool, timeout: Duration) -> Result<Self> {
        Ok(Self { wire: redkite_net::dial(config, to, is_tls, timeout)?, input: Vec::new() })
    }

    pub fn call(&mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Frame> {
        Ok(self.pipeline([words])?.remove(0))
    }

    /// The requests must be few enough, or their replies small enough, to be sent before any is read.
    pub fn pipeline(
        &mut self,
        requests: impl IntoIterator<Item: IntoIterator<Item: AsRef<[u8]>>>,
    ) -> Result<Vec<Frame>> {
        let (mut output, mut count) = (Vec::new(), 0);
        for words in requests {
            write_command(&mut output, Vec::from_iter(words));
            count += 1;
        }
        self.wire.writer.write_all(&output)?;
        self.wire.writer.flush()?;
        let (mut replies, mut used, mut chunk) = (Vec::new(), 0, vec![0; CHUNK]);
        while replies.len() < count {
            if let Some((reply, len)) = Frame::read(&self.input[used..])? {
                replies.push(reply);
                used += len;
                continue;
            }
            let len = self.wire.reader.read(&mut chunk)?;
            ensure!(len > 0, "the server closed the connection");
            ensure!(self.input.len() < MAX_REPLY, "a reply is too long");
            self.input.extend(&chunk[..len]);
        }
        self.input.drain(..used);
        Ok(replies)
    }
}
