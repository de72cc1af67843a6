//! Blocking connections to other servers, for threads that may wait.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redkite_config::Config;
use rustls::ClientConnection;
use rustls::pki_types::ServerName;
use socket2::{Domain, Socket, Type};

use crate::tls;

/// An open connection. Its halves block, and two threads may use them at once.
#[non_exhaustive]
pub struct Outgoing {
    /// What the other server sends.
    pub reader: Box<dyn Read + Send>,
    /// What it is sent.
    pub writer: Box<dyn Write + Send>,
    /// The socket under both, for its addresses and for shutting it down.
    pub socket: TcpStream,
}

/// Connects to the first of a host's addresses that answers. `timeout` bounds that, and then each
/// read and write.
pub fn dial(
    config: &Config,
    (host, port): (&str, u16),
    is_tls: bool,
    timeout: Duration,
) -> io::Result<Outgoing> {
    let mut outcome = Err(io::Error::new(ErrorKind::NotFound, "the name has no address"));
    for address in (host, port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| connect(config, address, timeout));
    }
    let mut socket = outcome?;
    let (reader, writer): (Box<dyn Read + Send>, Box<dyn Write + Send>) = if is_tls {
        let settings =
            tls::client_config(config).map_err(|error| io::Error::other(format!("{error:#}")))?;
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut session = ClientConnection::new(settings, name).map_err(io::Error::other)?;
        session.complete_io(&mut socket)?;
        let half = Encrypted(Arc::new((socket.try_clone()?, Mutex::new(session))));
        (Box::new(half.clone()), Box::new(half))
    } else {
        (Box::new(socket.try_clone()?), Box::new(socket.try_clone()?))
    };
    Ok(Outgoing { reader, writer, socket })
}

fn connect(config: &Config, address: SocketAddr, timeout: Duration) -> io::Result<TcpStream> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if !config.bind_source_addr.is_empty() {
        let source: IpAddr = (config.bind_source_addr.parse())
            .map_err(|error| io::Error::other(format!("bind-source-addr: {error}")))?;
        socket.bind(&SocketAddr::new(source, 0).into())?;
    }
    socket.connect_timeout(&address.into(), timeout)?;
    socket.set_tcp_nodelay(true)?;
    socket.set_read_timeout(Some(timeout))?;
    socket.set_write_timeout(Some(timeout))?;
    Ok(socket.into())
}

/// Either half of a TLS connection.
#[derive(Clone)]
struct Encrypted(Arc<(TcpStream, Mutex<ClientConnection>)>);

impl Encrypted {
    fn session(&self) -> MutexGuard<'_, ClientConnection> {
        self.0.1.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for Encrypted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut socket = &self.0.0;
        loop {
            match self.session().reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            // Waits without the lock, so that the other half can write meanwhile.
            socket.peek(&mut [0])?;
            let mut session = self.session();
            session.read_tls(&mut socket)?;
            session.process_new_packets().map_err(io::Error::other)?;
        }
    }
}

impl Write for Encrypted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut session = self.session();
        let taken = session.writer().write(bytes)?;
        while session.wants_write() {
            session.write_tls(&mut &self.0.0)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
