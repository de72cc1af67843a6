//! `redkite-server`: a [`Node`](redkite_node::Node), wired to [`redkite_net`] and to signals.
//!
//! ```text
//! reactors (in line, if io-threads is 1)        owner thread
//!   read, TLS, parse  -- requests -->  prefetch, execute, tick, log
//!   write, TLS        <-- answers ---  take output
//!                                        '- readings -> metrics thread -> HTTP
//! ```
//! Only the owner thread touches the node, and only a reactor touches a client's socket.

mod ceiling;
mod command_line;
mod metrics;
mod move_cluster;
mod network;
mod ping;
mod preflight;
mod process;
mod remote;
mod server;
mod settings_file;
mod tools;

use std::process::ExitCode;

use command_line::Invocation;

fn main() -> ExitCode {
    redkite_node::end_process_on_panic();
    let outcome =
        Invocation::parse(std::env::args_os().skip(1)).and_then(|invocation| match invocation {
            Invocation::Print(text) => tools::print(&text),
            Invocation::Check(file, sources) => tools::check(&file, sources.load_for_tool()?),
            Invocation::Convert { from, to, sources } => {
                tools::convert(&from, &to, sources.load_for_tool()?)
            }
            Invocation::Restore { from, to, until, sources } => {
                tools::restore(&from, &to, &until, sources.load_for_tool()?)
            }
            Invocation::MoveCluster(order, sources) => order.run(sources.load()?),
            Invocation::CheckSettings(file) => file.check(),
            Invocation::Preflight(preflight) => preflight.run(),
            Invocation::Ceiling { keys } => tools::print(&ceiling::measure(keys)?),
            Invocation::Ping(port) => ping::ping(port),
            Invocation::Serve(sources) => server::serve(&sources),
        });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            process::log::fatal(&error);
            if error.is::<preflight::Unsafe>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}
