//! Making the changes that the node asks for, each as one transaction.

use std::time::Duration;

use super::Keeper;
use crate::coordinator::{RETRY, Request};
use crate::etcd::Condition;
use crate::{Change, EtcdError, Moment, Refusal, Topology};

/// How long a change waits for news that it seems to follow. A transaction that finds the mirror
/// stale costs a write to etcd's log and a reading of every record.
const WATCH_LAG: Duration = Duration::from_millis(10);

impl Keeper {
    /// Tries the oldest request once.
    pub(super) fn serve_request(&mut self) -> Result<Duration, EtcdError> {
        let Some(request) = self.requests.pop_front() else { return Ok(Duration::ZERO) };
        let wait = (request.asked_at + WATCH_LAG).since(Moment::now());
        if request.change.is_old_news(&self.mirror.topology, self.me) {
            self.answer(request, Ok(()));
            return Ok(Duration::ZERO);
        } else if !wait.is_zero() && request.change.is_ahead_of(&self.mirror.topology, self.me) {
            self.requests.push_front(request);
            return Ok(wait);
        }
        let mut topology = Topology::clone(&self.mirror.topology);
        let outcome = request.change.apply(&mut topology, self.me);
        let operations = self.mirror.operations(&topology);
        // Even a refusal, or a change that changes nothing, must rest on the latest records.
        let witness = request.change.depends_on(&self.mirror.topology, self.me);
        let leases = [Some(self.me), witness].into_iter().flatten();
        let mut conditions: Vec<Condition> =
            leases.map(|id| self.mirror.lease_is_current(id)).collect();
        conditions.push(self.mirror.is_current());

        let outcome = match self.etcd.transact(&conditions, &operations) {
            Ok(None) => {
                self.requests.push_front(request);
                return self.reload().map(|()| Duration::ZERO);
            }
            // The other node may be just starting.
            Ok(_)
                if matches!(outcome, Err(Refusal::NobodyAt(..)))
                    && Moment::now() + 5 * RETRY < request.deadline() =>
            {
                self.requests.push_front(request);
                return Ok(RETRY);
            }
            Ok(Some(revision)) => {
                if !operations.is_empty() {
                    self.mirror.commit(topology, revision);
                }
                self.is_retired = request.change == Change::Retire;
                outcome
            }
            // It may have gone through, and making it twice could do harm.
            Err(error) => {
                self.checkup.note_failed_change(&error);
                Err(Refusal::Etcd(error.to_string()))
            }
        };
        self.publish();
        self.answer(request, outcome);
        Ok(Duration::ZERO)
    }

    pub(super) fn refuse_overdue(&mut self) {
        while let Some(request) = self.requests.pop_front_if(|it| it.deadline() < Moment::now()) {
            let reason = self.obstacle.as_ref().map_or("etcd is too busy", |(reason, _)| reason);
            self.answer(request, Err(Refusal::Etcd(reason.into())));
        }
    }

    pub(super) fn answer(&self, request: Request, outcome: Result<(), Refusal>) {
        request.answer.send(outcome).ok();
        (self.link.wake)();
    }
}
