//! The second half of a turn: sending output, and deciding what each connection needs next.

use std::mem;
use std::time::{Duration, Instant};

use mio::Token;
use redkite_engine::{ClientState, Core};

use super::threads::Job;
use super::transport::SEND_BUDGET;
use super::{Executor, Network};

/// How long an exit waits for I/O threads to send the last replies.
const LAST_WRITES: Duration = Duration::from_millis(200);

impl Network {
    /// Sends what the connections have to send. The log must be as durable as its replies claim.
    pub fn send(&mut self, executor: &mut impl Executor) {
        let core = executor.core();
        self.queue_ready(core);
        for _ in 0..self.to_send.len() {
            let Some(slot) = self.to_send.pop() else { break };
            self.settle(core, slot);
        }
        self.threads.dispatch();
        self.forget_departed(executor);
    }

    /// Stops listening, and lets I/O threads finish the writes that they have been given.
    pub fn finish(&mut self) {
        self.listeners.borrow_mut().close();
        let deadline = Instant::now() + LAST_WRITES;
        while self.threads.is_busy() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
            self.threads.take_finished();
        }
        mem::replace(&mut self.farewell, Box::new(|| {}))();
    }

    /// Writes to a connection, and then closes it or queues it for whatever it has left to do.
    #[inline]
    fn settle(&mut self, core: &mut Core, slot: usize) {
        let Some(Some(connection)) = self.connections.get_mut(slot) else { return };
        let Some(link) = &mut connection.link else { return };
        let client = connection.client;
        let state = core.state(client);
        if state == ClientState::Killed || connection.is_broken {
            return self.abandon(core, slot);
        }
        let has_work = link.has_backlog && state == ClientState::Runnable;
        let output = core.output(client);
        let should_write = connection.is_writable && (link.has_unsent() || !output.is_empty());

        if self.threads.is_enabled() {
            let should_read = connection.is_readable && !has_work;
            if should_write || should_read {
                return self.lend(core, slot, should_write, should_read);
            }
            self.pool.reclaim_output(&mut link.output);
        }
        let written = should_write.then(|| link.transport.write(output));
        self.pool.reclaim_output(output);
        let has_output = link.has_unsent() || !output.is_empty();
        if let Some(written) = written {
            connection.is_writable = false;
            connection.note_write(core, written);
        }
        if !connection.is_writable {
            connection.await_room(self.poll.registry(), Token(slot));
        }

        let has_output_to_come = has_output || core.holds_output(client);
        let is_finished = match state {
            ClientState::Runnable => connection.is_at_end && !has_work && !has_output_to_come,
            ClientState::Waiting => connection.has_hung_up,
            _ => !has_output_to_come,
        };
        if is_finished || connection.is_broken {
            return self.abandon(core, slot);
        }
        if has_work || connection.is_readable {
            self.to_receive.push(slot);
        }
        if has_output && connection.is_writable {
            self.to_send.push(slot);
        }
    }

    /// Hands a connection's link to its I/O thread.
    fn lend(&mut self, core: &mut Core, slot: usize, should_write: bool, should_read: bool) {
        let Some(connection) = &mut self.connections[slot] else { return };
        if !connection.is_writable {
            connection.await_room(self.poll.registry(), Token(slot));
        }
        let Some(mut link) = connection.link.take() else { return };
        connection.is_writable &= !should_write;
        connection.is_readable &= !should_read;

        let output = core.output(connection.client);
        // The rest stays with the engine, where the output limits count it.
        if should_write && link.output.len() < SEND_BUDGET {
            link.output.append_front(output, SEND_BUDGET);
        }
        self.pool.reclaim_output(output);
        if should_read {
            link.prepare(&mut self.pool);
        }
        let limits = should_read.then(|| core.parser_limits(connection.client));
        self.threads.assign(Job { slot, link, should_write, limits, written: None, read: None });
    }
}
