//! TLS as a filter of bytes, which knows of no socket and so suits either driver.

use std::io::{self, BufRead, IoSlice, Write};
use std::mem;
use std::sync::Arc;

use redkite_protocol::Reply;
use rustls::{ServerConfig, ServerConnection};

use super::x509::Certificate;

/// Encryption runs about this far ahead of the socket.
const RECORDS_AHEAD: usize = 64 << 10;

pub struct Filter {
    session: ServerConnection,
    /// What is ready for the socket.
    pub records: Reply,
    has_named_peer: bool,
    has_ended: bool,
}

impl Filter {
    pub fn accept(config: Arc<ServerConfig>) -> io::Result<Self> {
        let session = ServerConnection::new(config).map_err(io::Error::other)?;
        Ok(Self { session, records: Reply::default(), has_named_peer: false, has_ended: false })
    }

    /// Delivers what `records` hold, and returns whether the peer has finished sending.
    pub fn decrypt(
        &mut self,
        mut records: &[u8],
        mut deliver: impl FnMut(&[u8]),
    ) -> io::Result<bool> {
        while !records.is_empty() && !self.has_ended {
            self.session.read_tls(&mut records)?;
            let state = self.session.process_new_packets().map_err(io::Error::other)?;
            let mut unread = state.plaintext_bytes_to_read();
            while unread > 0 {
                let mut reader = self.session.reader();
                let plain = reader.fill_buf()?;
                let len = plain.len();
                deliver(plain);
                reader.consume(len);
                unread -= len;
            }
            self.has_ended = state.peer_has_closed();
        }
        Ok(self.has_ended)
    }

    /// Whether the protocol has records of its own to send.
    #[inline]
    pub fn wants_write(&self) -> bool {
        self.session.wants_write()
    }

    /// Moves the front of `output` to the records. If `is_last`, the farewell follows its end.
    pub fn encrypt(&mut self, output: &mut Reply, is_last: bool) -> io::Result<()> {
        if !output.is_empty() && self.records.len() < RECORDS_AHEAD {
            let mut slices = [IoSlice::new(&[]); 16];
            let taken = self.session.writer().write_vectored(output.io_slices(&mut slices))?;
            output.advance(taken);
        }
        if is_last && output.is_empty() {
            self.session.send_close_notify();
        }
        while self.session.wants_write() {
            self.session.write_tls(&mut Appender(&mut self.records))?;
        }
        Ok(())
    }

    /// The common name of the peer's certificate, once, when the handshake has ended.
    #[inline]
    pub fn take_peer_name(&mut self) -> Option<Box<str>> {
        if self.session.is_handshaking() || mem::replace(&mut self.has_named_peer, true) {
            return None;
        }
        Certificate::from_der(self.session.peer_certificates()?.first()?)?.common_name()
    }
}

struct Appender<'a>(&'a mut Reply);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.raw(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
