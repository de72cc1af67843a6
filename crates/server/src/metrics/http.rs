//! HTTP, on one thread for all addresses and connections.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use std::{future, io, thread};

use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tracing::debug;

use super::exposition;
use super::reading::{Detail, Owner};

/// How many requests are served at once. Others wait to be accepted.
pub(super) const MAX_CONNECTIONS: usize = 16;
/// How long a request may take to arrive, and how long a connection may last in all.
const REQUEST_TIME: Duration = Duration::from_secs(2);
const CONNECTION_TIME: Duration = Duration::from_secs(10);
const MAX_REQUEST: usize = 16 << 10;

pub(super) fn start(listeners: Vec<std::net::TcpListener>, owner: Owner) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (owner, room) = (Arc::new(owner), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    for listener in listeners {
        let _in_runtime = runtime.enter();
        listener.set_nonblocking(true)?;
        runtime.spawn(accept(TcpListener::from_std(listener)?, room.clone(), owner.clone()));
    }
    let serve = move || runtime.block_on(future::pending::<()>());
    thread::Builder::new().name("metrics".into()).spawn(serve).map(drop)
}

async fn accept(listener: TcpListener, room: Arc<Semaphore>, owner: Arc<Owner>) {
    while let Ok(place) = room.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let owner = owner.clone();
                tokio::spawn(async move {
                    if let Err(error) = converse(stream, &owner).await {
                        debug!("A metrics request failed: {error}");
                    }
                    drop(place);
                });
            }
            Err(error) => {
                debug!("Cannot accept a metrics request: {error}");
                // Out of file descriptors, accepting would fail again at once.
                sleep(Duration::from_millis(10)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, owner: &Owner) -> anyhow::Result<()> {
    let service = service_fn(|request: Request<_>| async move {
        Ok::<_, Infallible>(respond(request.method(), request.uri().path(), owner).await)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIME)
        .max_buf_size(MAX_REQUEST)
        .title_case_headers(true)
        .keep_alive(false)
        .half_close(true)
        .serve_connection(TokioIo::new(stream), service);
    Ok(timeout(CONNECTION_TIME, connection).await??)
}

async fn respond(method: &Method, path: &str, owner: &Owner) -> Response<String> {
    let verdict = |problem: Option<&str>| match problem {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(problem) => (StatusCode::SERVICE_UNAVAILABLE, format!("{problem}\n")),
    };
    let (status, body) = match path {
        _ if ![Method::GET, Method::HEAD].contains(method) => {
            (StatusCode::METHOD_NOT_ALLOWED, String::new())
        }
        "/metrics" => match owner.ask(Detail::Everything).await.map(|it| exposition::render(&it)) {
            Some(Ok(text)) => (StatusCode::OK, text),
            Some(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
            None => verdict(Some("busy")),
        },
        "/healthz" | "/readyz" => verdict(match owner.ask(Detail::State).await {
            Some(reading) if path == "/readyz" => reading.ailment().or(reading.hindrance()),
            Some(reading) => reading.ailment(),
            None => Some("busy"),
        }),
        _ => (StatusCode::NOT_FOUND, "try /metrics, /healthz or /readyz\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers
        .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    headers.insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    response
}
