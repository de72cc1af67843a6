//! Connections that speak RESP, served for one thread that owns the data.
//!
//! ```text
//!              reactors 1..N                                      owner
//! socket -> driver -> TLS -> parse -> Notice::Requests  ---->  Hub::next_notice, execute
//! socket <- driver <- TLS <- write <- Answer            <----  Hub::answer, Hub::flush
//! ```
//! A *reactor* owns its sockets until they close. The owner holds a [`Hub`], and makes no socket
//! call. With one thread, the hub runs the same reactor in line.
//!
//! Each side hands over once a turn, and wakes the other only if that has said it will sleep.
//!
//! | What waits | Its bound |
//! |---|---|
//! | [`Requests`] with the owner | one for each connection, of at most 512 requests |
//! | Input that the owner has not heard of | 256 KB for each connection, and one turn's reading |
//! | Output with a reactor | what the owner gives between [receipts](Answer::wants_receipt) |
//! | Arrivals with the owner | 256 a turn, and the limit on open files |
//! | Spare buffers | 4 MB of ordinary and 4 MB of large ones, each way, for each reactor |
//!
//! ```
//! use std::io::{Read, Write};
//! use std::time::Duration;
//!
//! use redkite_net::{Answer, Hub, Notice, Status};
//! use redkite_protocol::ParserLimits;
//!
//! let (folder, mut config) = (tempfile::tempdir()?, redkite_config::Config::default());
//! (config.port, config.unixsocket) = (0, folder.path().join("socket"));
//! let mut hub = Hub::open(&config)?;
//! let mut client = std::os::unix::net::UnixStream::connect(&config.unixsocket)?;
//! client.write_all(b"ECHO hi\r\n")?;
//!
//! let mut is_answered = false;
//! while !is_answered {
//!     hub.wait(Duration::from_secs(1))?;
//!     while let Some(notice) = hub.next_notice() {
//!         match notice {
//!             Notice::Arrived(arrival) => hub.admit(0, arrival, ParserLimits::default(), 0),
//!             Notice::Requests(token, mut requests) => {
//!                 let mut answer = Answer::new(Status::Finished, ParserLimits::default());
//!                 while let Some((batch, input)) = requests.next_batch() {
//!                     batch.requests(input).for_each(|it| answer.output.optional_bulk(it.get(1)));
//!                     requests.advance(batch.len());
//!                 }
//!                 answer.requests = Some(requests);
//!                 hub.answer(token, answer);
//!                 is_answered = true;
//!             }
//!             _ => {}
//!         }
//!     }
//!     hub.flush();
//! }
//! let mut reply = [0; 8];
//! client.read_exact(&mut reply)?;
//! assert_eq!(&reply, b"$2\r\nhi\r\n");
//! # Ok::<(), anyhow::Error>(())
//! ```

mod dial;
mod driver;
mod hub;
mod input;
mod listeners;
mod mailbox;
mod message;
mod pool;
mod reactor;
mod requests;
mod threads;
mod tls;
mod vigil;

use std::sync;

pub use dial::{Outgoing, dial};
pub use driver::Understudy;
pub use hub::{Hub, Waker, thread_count};
pub use listeners::{Arrival, Endpoint, Listeners};
pub use message::{Answer, Notice, Status, Token};
pub use requests::Requests;
pub use tls::check as check_tls;
