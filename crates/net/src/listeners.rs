//! The listening sockets, which follow `CONFIG SET`.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{self, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use redkite_config::Config;
use rustix::io::Errno;
use rustls::ServerConfig;
use socket2::{Domain, SockAddr, Socket, Type};
use tracing::{debug, info, warn};

use crate::tls;

/// An address that the settings ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// Where to listen.
    pub address: SocketAddr,
    /// Whether to go on without it if the machine has no such address.
    is_optional: bool,
    is_tls: bool,
}

impl Endpoint {
    /// Every `bind` address with `port`, or none for port 0.
    pub fn all(config: &Config, port: u16, is_tls: bool) -> Result<Vec<Self>> {
        let endpoint = |entry: &String| {
            let address = match entry.trim_start_matches('-') {
                "*" => (Ipv4Addr::UNSPECIFIED, port).into(),
                "::*" => (Ipv6Addr::UNSPECIFIED, port).into(),
                host => (host, port)
                    .to_socket_addrs()
                    .and_then(|mut found| found.next().ok_or(ErrorKind::NotFound.into()))
                    .with_context(|| format!("cannot find the bind address '{host}'"))?,
            };
            Ok(Self { address, is_optional: entry.starts_with('-'), is_tls })
        };
        config.bind.iter().filter(|_| port != 0).map(endpoint).collect()
    }

    /// A blocking, listening socket, or `None` for an optional address that the machine lacks.
    pub fn listen(self, backlog: i32) -> Result<Option<Socket>> {
        let open = || {
            let socket = Socket::new(Domain::for_address(self.address), Type::STREAM, None)?;
            socket.set_reuse_address(true)?;
            if self.address.is_ipv6() {
                socket.set_only_v6(true)?;
            }
            socket.bind(&self.address.into())?;
            socket.listen(backlog).map(|()| socket)
        };
        let is_absent = |error: &io::Error| {
            let absent = [Errno::ADDRNOTAVAIL, Errno::AFNOSUPPORT, Errno::PROTONOSUPPORT];
            Errno::from_io_error(error).is_some_and(|errno| absent.contains(&errno))
        };
        match open() {
            Err(error) if self.is_optional && is_absent(&error) => {
                debug!("Not listening on {}: {error}", self.address);
                Ok(None)
            }
            opened => {
                opened.map(Some).with_context(|| format!("cannot listen on {}", self.address))
            }
        }
    }
}

/// A connection that has just arrived.
#[derive(Debug)]
pub struct Arrival {
    pub(crate) socket: Socket,
    pub(crate) tls: Option<Arc<ServerConfig>>,
    addresses: Option<(SocketAddr, SocketAddr)>,
    /// Whether it has taken the last file descriptor, and so must be turned away.
    pub(crate) is_surplus: bool,
}

impl Arrival {
    /// What a client is told when there is no room for it.
    pub const FULL: &str = "-ERR max number of clients reached\r\n";

    /// The peer's address and the one that it connected to, or `None` on the Unix socket.
    pub fn addresses(&self) -> Option<(SocketAddr, SocketAddr)> {
        self.addresses
    }

    /// The socket's file descriptor, for showing.
    pub fn descriptor(&self) -> RawFd {
        self.socket.as_raw_fd()
    }

    /// One whose socket only gives it an identity.
    pub(crate) fn unconnected() -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        Ok(Self { socket, tls: None, addresses: None, is_surplus: false })
    }

    /// Sends `error` if it fits, and closes the connection.
    pub(crate) fn refuse(self, error: &str) {
        if let Err(error) = self.socket.send(error.as_bytes()) {
            debug!("Cannot tell a client that it is refused: {error}");
        }
    }
}

/// The listening sockets and the TLS certificates. The owner changes them, and a reactor accepts.
#[derive(Clone)]
pub struct Listeners(Arc<Mutex<Sockets>>);

impl Listeners {
    pub(crate) fn open(config: &Config) -> Result<Self> {
        let listeners = Self::none()?;
        listeners.lock().open(config)?;
        Ok(listeners)
    }

    pub(crate) fn none() -> io::Result<Self> {
        Ok(Self(Arc::new(Mutex::new(Sockets {
            poll: Poll::new()?,
            events: Events::with_capacity(64),
            tcp: Vec::new(),
            unix: None,
            tls: None,
            spare_descriptor: None,
        }))))
    }

    /// Follows a change of settings. After an error, all is as it was.
    pub fn reconfigure(&self, old: &Config, new: &Config) -> Result<()> {
        self.lock().reconfigure(old, new)
    }

    /// Stops listening, and removes the Unix socket.
    pub fn close(&self) {
        let mut sockets = self.lock();
        sockets.tcp.clear();
        sockets.unix = None;
    }

    /// What becomes readable when someone connects.
    pub(crate) fn descriptor(&self) -> io::Result<OwnedFd> {
        self.lock().poll.registry().as_fd().try_clone_to_owned()
    }

    /// Has the [descriptor](Self::descriptor) report the next connection afresh.
    pub(crate) fn acknowledge(&self) -> io::Result<()> {
        let Sockets { poll, events, .. } = &mut *self.lock();
        poll.poll(events, Some(Duration::ZERO))
    }

    /// The next waiting connection on any socket. A surplus one must be closed before the next call.
    pub(crate) fn accept(&self) -> io::Result<Option<Arrival>> {
        self.lock().accept()
    }

    fn lock(&self) -> MutexGuard<'_, Sockets> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Sockets {
    /// A driver watches this, and never a listener itself: io_uring would keep the port taken for
    /// a while after the socket is closed, or the process killed.
    poll: Poll,
    events: Events,
    tcp: Vec<(Endpoint, Socket)>,
    unix: Option<(Socket, SocketFile)>,
    tls: Option<Arc<ServerConfig>>,
    /// Closed to make room for telling a client that there is none.
    spare_descriptor: Option<File>,
}

impl Sockets {
    fn open(&mut self, config: &Config) -> Result<()> {
        self.reload_tls(config)?;
        self.bind(config)?;
        let path = &config.unixsocket;
        if !path.as_os_str().is_empty() {
            let (socket, file) = listen_unix(config)
                .with_context(|| format!("cannot listen on {}", path.display()))?;
            self.register(&socket)?;
            self.unix = Some((socket, file));
            info!("Listening on {}", path.display());
        }
        ensure!(
            self.unix.is_some() || !self.tcp.is_empty(),
            "nowhere to listen: set bind and port, tls-port or unixsocket"
        );
        Ok(())
    }

    fn reconfigure(&mut self, old: &Config, new: &Config) -> Result<()> {
        let previous = self.tls.clone();
        // Certificates are renewed in place and the same paths set again, so they are always read.
        if let Err(error) = self.reload_tls(new) {
            let tls_settings = |config: &Config| config.matching([&b"tls-*"[..]]);
            ensure!(tls_settings(old) == tls_settings(new), "{error:#}");
            warn!("Keeping the earlier TLS certificates: {error:#}");
        }
        if (&old.bind, old.port, old.tls_port) == (&new.bind, new.port, new.tls_port) {
            return Ok(());
        }
        self.bind(new).context("Unable to listen on this port").inspect_err(|_| {
            self.tls = previous;
            if let Err(error) = self.bind(old) {
                warn!("Cannot go back to the earlier addresses: {error:#}");
            }
        })
    }

    fn reload_tls(&mut self, config: &Config) -> Result<()> {
        self.tls = (config.tls_port != 0).then(|| tls::server_config(config)).transpose()?;
        Ok(())
    }

    /// Closes the TCP sockets that `config` does not ask for, and opens the missing ones.
    fn bind(&mut self, config: &Config) -> Result<()> {
        let mut wanted = Endpoint::all(config, config.port, false)?;
        wanted.extend(Endpoint::all(config, config.tls_port, true)?);
        self.tcp.retain(|(endpoint, _)| wanted.contains(endpoint));
        for endpoint in wanted {
            if self.tcp.iter().all(|(open, _)| *open != endpoint)
                && let Some(socket) = endpoint.listen(config.tcp_backlog)?
            {
                self.register(&socket)?;
                self.tcp.push((endpoint, socket));
                let protocol = if endpoint.is_tls { " with TLS" } else { "" };
                info!("Listening on {}{protocol}", endpoint.address);
            }
        }
        Ok(())
    }

    fn register(&self, socket: &Socket) -> io::Result<()> {
        socket.set_nonblocking(true)?;
        self.poll.registry().register(
            &mut SourceFd(&socket.as_raw_fd()),
            Token(0),
            Interest::READABLE,
        )
    }

    fn accept(&mut self) -> io::Result<Option<Arrival>> {
        if self.spare_descriptor.is_none() {
            self.spare_descriptor = File::open("/dev/null").ok();
        }
        let tcp = self.tcp.iter().map(|(endpoint, socket)| (socket, endpoint.is_tls));
        for (listener, is_tls) in self.unix.iter().map(|(socket, _)| (socket, false)).chain(tcp) {
            let mut accepted = listener.accept();
            let is_surplus = accepted.as_ref().is_err_and(|error| {
                matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
            });
            if is_surplus && self.spare_descriptor.take().is_some() {
                accepted = listener.accept();
            }
            match accepted {
                Ok((socket, address)) => {
                    let tls = self.tls.clone().filter(|_| is_tls);
                    socket.set_nonblocking(true)?;
                    let addresses = address.as_socket().zip(socket.local_addr()?.as_socket());
                    return Ok(Some(Arrival { socket, tls, addresses, is_surplus }));
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if is_surplus => self.spare_descriptor = File::open("/dev/null").ok(),
                Err(_) => {}
            }
        }
        Ok(None)
    }
}

/// A Unix socket's name, which is removed with it.
struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_file(&self.0) {
            warn!("Cannot remove {}: {error}", self.0.display());
        }
    }
}

fn listen_unix(config: &Config) -> io::Result<(Socket, SocketFile)> {
    let path = &config.unixsocket;
    // Only a socket that a dead server left behind is replaced.
    let is_stale = fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|it| it.kind() == ErrorKind::ConnectionRefused);
    if is_stale {
        fs::remove_file(path)?;
    }
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.bind(&SockAddr::unix(path)?)?;
    let file = SocketFile(path::absolute(path)?);
    if config.unixsocketperm != 0 {
        fs::set_permissions(path, Permissions::from_mode(config.unixsocketperm))?;
    }
    socket.listen(config.tcp_backlog)?;
    Ok((socket, file))
}
