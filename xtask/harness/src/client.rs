//! A blocking RESP2 and RESP3 client.

use std::io::{BufReader, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::Value;

/// A version of the wire protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// What a new connection speaks.
    Resp2,
    /// What it speaks after `HELLO 3`.
    Resp3,
}

/// One connection to a server on loopback.
#[derive(Debug)]
pub struct Client {
    reader: BufReader<TcpStream>,
}

impl Client {
    /// Connects to a port of 127.0.0.1. A read gives up after two minutes.
    pub fn connect(port: u16) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot connect to port {port}"))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        Ok(Self { reader: BufReader::with_capacity(64 << 10, stream) })
    }

    /// Switches a new connection to `protocol`.
    pub fn speaking(mut self, protocol: Protocol) -> Result<Self> {
        if protocol == Protocol::Resp3 {
            self.ok(["HELLO", "3"])?;
        }
        Ok(self)
    }

    /// The socket, for writing raw bytes or changing the timeout.
    pub fn socket(&self) -> &TcpStream {
        self.reader.get_ref()
    }

    /// Sends a command without waiting for its reply.
    pub fn send(&mut self, command: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<()> {
        let mut bytes = Vec::new();
        encode(&mut bytes, command);
        Ok(self.socket().write_all(&bytes)?)
    }

    /// Waits for the next reply or push.
    pub fn read(&mut self) -> Result<Value> {
        Value::read(&mut self.reader)
    }

    /// Whether [`read`](Self::read) would find bytes, or the end of the connection, right now.
    pub fn is_readable(&self) -> Result<bool> {
        if !self.reader.buffer().is_empty() {
            return Ok(true);
        }
        self.socket().set_nonblocking(true)?;
        let peeked = self.socket().peek(&mut [0]);
        self.socket().set_nonblocking(false)?;
        Ok(!peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock))
    }

    /// Sends a command and returns its reply, which may be a [`Value::Error`].
    pub fn call(&mut self, command: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Value> {
        self.send(command)?;
        self.read()
    }

    /// Like [`call`](Self::call), but an error reply is a failure.
    pub fn ok(&mut self, command: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Value> {
        let command: Vec<_> = command.into_iter().collect();
        match self.call(&command)? {
            error @ Value::Error(_) => bail!("{} gave {error}", show_command(&command)),
            reply => Ok(reply),
        }
    }

    /// Sends all the commands at once, and returns a reply for each.
    pub fn pipeline(
        &mut self,
        commands: impl IntoIterator<Item: IntoIterator<Item: AsRef<[u8]>>>,
    ) -> Result<Vec<Value>> {
        let mut bytes = Vec::new();
        let count = commands.into_iter().map(|command| encode(&mut bytes, command)).count();
        let mut socket = self.socket().try_clone()?;
        // A server may stop reading until its replies are taken, so both must go on at once.
        thread::scope(|scope| {
            scope.spawn(move || socket.write_all(&bytes));
            (0..count).map(|_| self.read()).collect()
        })
    }

    /// One field of `INFO EVERYTHING`.
    pub fn info(&mut self, field: &str) -> Result<String> {
        let info = self.ok(["INFO", "EVERYTHING"])?.text()?;
        let value = info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        Ok(value.with_context(|| format!("INFO has no {field}"))?.to_owned())
    }
}

/// Appends a command in its wire form.
pub fn encode(out: &mut Vec<u8>, command: impl IntoIterator<Item: AsRef<[u8]>>) {
    let args: Vec<_> = command.into_iter().collect();
    out.extend_from_slice(format!("*{}\r\n", args.len()).as_bytes());
    for arg in &args {
        out.extend_from_slice(format!("${}\r\n", arg.as_ref().len()).as_bytes());
        out.extend_from_slice(arg.as_ref());
        out.extend_from_slice(b"\r\n");
    }
}

/// Bytes between double quotes, escaped so that a transcript or `redis-cli` reads them back.
pub fn quote(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.escape_ascii()).replace("\\'", "'")
}

/// A command as one would type it, with quotes only where they are needed.
pub fn show_command(command: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\{".contains(byte);
    let show = |arg: &[u8]| match !arg.is_empty() && arg.iter().all(is_plain) {
        true => arg.escape_ascii().to_string(),
        false => quote(arg),
    };
    command.into_iter().map(|arg| show(arg.as_ref())).collect::<Vec<_>>().join(" ")
}
