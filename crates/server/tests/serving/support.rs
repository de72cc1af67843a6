use std::env;
use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use redkite_harness::{Client, Server, wait_until};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// Every way of doing I/O. `auto` is io_uring, unless the machine forbids that.
pub const MODES: [[&str; 4]; 4] = [
    ["--io-backend", "auto", "--io-threads", "1"],
    ["--io-backend", "mio", "--io-threads", "1"],
    ["--io-backend", "auto", "--io-threads", "3"],
    ["--io-backend", "mio", "--io-threads", "3"],
];

pub fn program() -> PathBuf {
    env::var_os("REDKITE_SERVER").unwrap_or(env!("CARGO_BIN_EXE_redkite-server").into()).into()
}

/// Runs `test` on a fresh server for each of the [`MODES`].
pub fn serve(args: &[&str], test: impl Fn(&Server) -> Result<()>) -> Result<()> {
    MODES.into_iter().try_for_each(|mode| {
        let server = Server::start(&program(), &[args, &mode].concat())?;
        test(&server).with_context(|| format!("with {mode:?}:\n{}", server.log_tail()))
    })
}

/// Sends a command whose words are separated by spaces, and returns the reply as text.
pub fn ask(client: &mut Client, command: &str) -> Result<String> {
    Ok(client.call(command.split(' '))?.to_string())
}

/// Sends each command and compares its reply.
pub fn check(client: &mut Client, steps: &[(&str, &str)]) -> Result<()> {
    for (command, expected) in steps {
        assert_eq!(ask(client, command)?, *expected, "{command}");
    }
    Ok(())
}

pub fn wait_for_info(client: &mut Client, field: &str, value: impl ToString) -> Result<()> {
    let value = value.to_string();
    wait_until(&format!("{field} is {value}"), PATIENCE, || Ok(client.info(field)? == value))
}

/// Everything that the server sends until it closes the connection.
pub fn read_until_closed(mut socket: &TcpStream) -> Result<String> {
    let mut bytes = Vec::new();
    match socket.read_to_end(&mut bytes) {
        Err(error) if error.kind() != ErrorKind::ConnectionReset => Err(error.into()),
        _ => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    }
}
