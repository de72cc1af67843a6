//! A loopback proxy, for cutting a node off from etcd or from another node.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::Result;

/// Forwards to a port until it is dropped.
pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared(Mutex<State>);

#[derive(Default)]
struct State {
    upstream: u16,
    /// The addresses whose connections lose their bytes.
    cut: Vec<IpAddr>,
    is_dropped: bool,
    connections: Vec<(IpAddr, Arc<[TcpStream; 2]>)>,
    /// What has been sent upstream, while that is being recorded.
    recording: Option<Vec<u8>>,
}

impl Proxy {
    pub fn start(upstream: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { port: listener.local_addr()?.port(), shared: Arc::default() };
        proxy.aim(upstream);
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for near in listener.incoming().take_while(|_| !shared.lock().is_dropped) {
                // The node sees a failure here as a closed connection.
                _ = near.and_then(|near| shared.join(near));
            }
        });
        Ok(proxy)
    }

    pub fn aim(&self, upstream: u16) {
        self.shared.lock().upstream = upstream;
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Drops every byte from now on, and closes nothing, as a broken network does.
    pub fn cut(&self) {
        self.cut_from(Ipv4Addr::LOCALHOST);
    }

    /// The same, for the connections that come from another loopback address.
    pub fn cut_from(&self, source: Ipv4Addr) {
        self.shared.lock().cut.push(source.into());
    }

    /// Forwards again. The connections that lost bytes are closed.
    pub fn mend(&self) {
        let state = &mut *self.shared.lock();
        close(state.connections.extract_if(.., |(source, _)| state.cut.contains(source)));
        state.cut.clear();
    }

    /// Closes the open connections.
    pub fn hang_up(&self) {
        close(self.shared.lock().connections.drain(..));
    }

    /// What has been sent upstream since the last call. The first call starts the recording.
    pub fn take_recording(&self) -> String {
        let bytes = self.shared.lock().recording.replace(Vec::new());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }
}

fn close(connections: impl Iterator<Item = (IpAddr, Arc<[TcpStream; 2]>)>) {
    for (_, ends) in connections {
        ends.iter().for_each(|end| _ = end.shutdown(Shutdown::Both));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.lock().is_dropped = true;
        self.hang_up();
        // Wakes the listener, so that it ends.
        _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn join(self: &Arc<Self>, near: TcpStream) -> io::Result<()> {
        let (source, upstream) = (near.peer_addr()?.ip(), self.lock().upstream);
        let ends = Arc::new([near, TcpStream::connect((Ipv4Addr::LOCALHOST, upstream))?]);
        ends.iter().try_for_each(|end| end.set_nodelay(true))?;
        let mut state = self.lock();
        // Both threads of such a connection have ended.
        state.connections.retain(|(_, ends)| Arc::strong_count(ends) > 1);
        state.connections.push((source, ends.clone()));
        for from in 0..2 {
            let (shared, ends) = (self.clone(), ends.clone());
            thread::spawn(move || shared.forward(source, &ends[from], &ends[1 - from], from == 0));
        }
        Ok(())
    }

    fn forward(
        &self,
        source: IpAddr,
        mut from: &TcpStream,
        mut to: &TcpStream,
        is_upstream: bool,
    ) -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        let is_cut = || self.lock().cut.contains(&source);
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            if let Some(recording) = self.lock().recording.as_mut().filter(|_| is_upstream) {
                recording.extend_from_slice(&buffer[..len]);
            }
            if !is_cut() {
                to.write_all(&buffer[..len])?;
            }
        }
        if is_cut() { Ok(()) } else { to.shutdown(Shutdown::Write) }
    }
}
