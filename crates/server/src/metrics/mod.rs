//! `/metrics` and `/healthz`. The owner thread only writes the text of `INFO` when asked; other
//! threads speak HTTP and turn that text into metrics.

mod exposition;

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use redkite_engine::config::Config;
use redkite_net::{Endpoint, Waker};
use tracing::{debug, info};

/// How many requests each address serves at once. Others wait to be accepted.
const THREADS: usize = 4;
/// How long a request may take to arrive, and how long the owner may take to answer it.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_REQUEST: usize = 8 * 1024;

/// Where to send the text of `INFO`.
type Question = SyncSender<String>;

/// The owner thread's end.
pub struct Metrics(Receiver<Question>);

impl Metrics {
    /// Starts serving, if there is a `metrics-port`.
    pub fn start(config: &Config, waker: &Waker) -> Result<Option<Self>> {
        let (questions, receiver) = mpsc::sync_channel(16);
        for endpoint in Endpoint::all(config, config.metrics_port, false)? {
            let Some(socket) = endpoint.listen(config.tcp_backlog)? else { continue };
            let listener = Arc::new(TcpListener::from(socket));
            for _ in 0..THREADS {
                let listener = listener.clone();
                let owner = Owner { questions: questions.clone(), waker: waker.clone() };
                thread::Builder::new()
                    .name("metrics".into())
                    .spawn(move || serve(&listener, &owner))?;
            }
            info!("Serving http://{}/metrics", endpoint.address);
        }
        Ok((config.metrics_port != 0).then_some(Self(receiver)))
    }

    /// Answers the requests that wait.
    pub fn answer(&self, mut info: impl FnMut() -> String) {
        let mut text = None;
        for question in self.0.try_iter() {
            // The asker may have given up.
            let _ = question.send(text.get_or_insert_with(&mut info).clone());
        }
    }
}

struct Owner {
    questions: SyncSender<Question>,
    waker: Waker,
}

impl Owner {
    /// `None` if the owner is stuck, as in a long script.
    fn info(&self) -> Option<String> {
        let (question, answer) = mpsc::sync_channel(1);
        self.questions.try_send(question).ok()?;
        self.waker.wake();
        answer.recv_timeout(PATIENCE).ok()
    }
}

fn serve(listener: &TcpListener, owner: &Owner) {
    for stream in listener.incoming() {
        if let Err(error) = stream.and_then(|stream| respond(&stream, owner)) {
            debug!("A metrics request failed: {error}");
            // Out of file descriptors, accepting would fail again at once.
            thread::sleep(Duration::from_millis(10));
        }
    }
}

fn respond(mut stream: &TcpStream, owner: &Owner) -> io::Result<()> {
    const UNAVAILABLE: &str = "503 Service Unavailable";
    let head = read_head(stream)?;
    let mut words = head.split_ascii_whitespace();
    let (method, path) = (words.next(), words.next().and_then(|target| target.split('?').next()));
    let (status, body) = match (method, path) {
        (Some("GET" | "HEAD"), Some(path @ ("/metrics" | "/healthz"))) => match owner.info() {
            None => (UNAVAILABLE, "busy\n".into()),
            Some(info) if path == "/metrics" => ("200 OK", exposition::render(&info)),
            Some(info) if info.lines().any(|line| line == "loading:1") => {
                (UNAVAILABLE, "loading\n".into())
            }
            Some(_) => ("200 OK", "ok\n".into()),
        },
        (Some("GET" | "HEAD"), _) => ("404 Not Found", "try /metrics or /healthz\n".into()),
        _ => ("405 Method Not Allowed", String::new()),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n{}",
        body.len(),
        if method == Some("HEAD") { "" } else { &body },
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all(response.as_bytes())
}

/// Reads up to the blank line that ends a request's headers.
fn read_head(mut stream: &TcpStream) -> io::Result<String> {
    let deadline = Instant::now() + PATIENCE;
    let (mut head, mut len) = ([0; MAX_REQUEST], 0);
    while !head[..len].ends_with(b"\n\r\n") && !head[..len].ends_with(b"\n\n") {
        let left = deadline.checked_duration_since(Instant::now());
        stream.set_read_timeout(Some(left.ok_or(io::ErrorKind::TimedOut)?))?;
        match stream.read(&mut head[len..])? {
            0 => return Err(io::Error::other("the request is cut short, or too long")),
            read => len += read,
        }
        if len > 4 && !head.starts_with(b"GET ") && !head.starts_with(b"HEAD ") {
            break;
        }
    }
    Ok(String::from_utf8_lossy(&head[..len]).into_owned())
}
