//! Plays transcripts on a real server, over sockets.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::Stage;
use crate::{Client, Server, Value};

/// A server process as a [`Stage`].
pub struct Live {
    server: Server,
    control: Client,
}

impl Live {
    /// Takes over a server that has just started. It must have no I/O threads, which would let one
    /// connection's replies pass another's.
    pub fn on(server: Server) -> Result<Self> {
        Ok(Self { control: server.connect()?, server })
    }

    /// Waits for turns of the server's event loop, each of which writes the replies of the one before.
    /// Unlike a timeout, this tells a blocked client from a slow one.
    fn settle(&mut self, turns: usize) -> Result<()> {
        for _ in 0..turns {
            // MONITOR does not show this command, and a refusal serves as well as a reply.
            if self.control.call(["CONFIG", "GET", "port"]).is_err() {
                self.control = self.server.connect()?;
            }
        }
        Ok(())
    }
}

impl Stage for Live {
    type Connection = Client;

    fn connect(&mut self) -> Result<Client> {
        self.server.connect()
    }

    fn send(&mut self, client: &mut Client, command: &[Vec<u8>]) -> Result<()> {
        client.send(command)?;
        let size: usize = command.iter().map(|arg| arg.len() + 16).sum();
        self.settle(4 + size / 8192)
    }

    fn receive(&mut self, client: &mut Client) -> Result<(Vec<Value>, bool)> {
        let mut values = Vec::new();
        while client.is_readable()? {
            let Ok(value) = client.read() else { return Ok((values, true)) };
            values.push(value);
        }
        Ok((values, false))
    }

    fn sleep(&mut self, milliseconds: u64) -> Result<()> {
        thread::sleep(Duration::from_millis(milliseconds));
        self.settle(4)
    }

    fn close(&mut self, client: Client) -> Result<()> {
        drop(client);
        self.settle(4)
    }
}
