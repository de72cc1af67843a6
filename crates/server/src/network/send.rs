//! The second half of a turn: answering each connection with its output and its state.

use std::mem;

use redkite_engine::{ClientState, Core};
use redkite_net::{Answer, Status};

use super::Network;
use super::routes::Route;

/// About the most output that a reactor is given before it confirms that the socket has taken it.
/// The rest stays with the engine, which is how a replica's stream and snapshot are paced.
const WINDOW: usize = 1 << 20;

impl Network {
    /// Hands over what the connections have to send. Call the node's `release_replies` first.
    pub fn send(&mut self, core: &mut Core) {
        self.queue_ready(core);
        while let Some(route) = self.routes.next_due() {
            if let Some(answer) = answer(core, route) {
                self.hub.answer(route.client.index(), answer);
            }
        }
        self.hub.flush();
    }
}

/// `None` if the reactor has nothing to learn.
#[inline]
fn answer(core: &mut Core, route: &mut Route) -> Option<Answer> {
    let client = route.client;
    if route.is_running {
        return None;
    }
    let mut answer = Answer::new(Status::Runnable, core.parser_limits(client));
    if !route.is_congested {
        core.take_output(client, &mut answer.output, WINDOW);
        route.unreceipted += answer.output.len();
        if route.unreceipted >= WINDOW {
            (route.unreceipted, route.is_congested, answer.wants_receipt) = (0, true, true);
        }
    }
    answer.status = match core.state(client) {
        ClientState::Runnable => Status::Runnable,
        ClientState::Waiting => Status::Waiting,
        ClientState::Closing if core.has_output(client) || core.holds_output(client) => {
            Status::Closing
        }
        ClientState::Closing => Status::Finished,
        ClientState::Killed => Status::Killed,
    };
    answer.requests = route.requests.take();
    let has_changed = mem::replace(&mut route.status, answer.status) != answer.status;
    (has_changed || answer.requests.is_some() || !answer.output.is_empty()).then_some(answer)
}
