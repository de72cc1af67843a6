//! The hand-over between the owner and the reactors, in every order that loom can find.

#[path = "../../src/mailbox.rs"]
mod mailbox;

use loom::sync::{self, Arc, Condvar, Mutex};
use loom::thread;
use mailbox::Mailbox;

/// Stands for a driver's bell, which stays set until it has ended a sleep.
#[derive(Default)]
struct Bell {
    /// Whether it is set, and how often it has been rung.
    state: Mutex<(bool, usize)>,
    changed: Condvar,
}

impl Bell {
    fn ring(&self) {
        let mut state = self.state.lock().unwrap();
        *state = (true, state.1 + 1);
        self.changed.notify_one();
    }

    fn sleep(&self) {
        let mut state = self.state.lock().unwrap();
        while !std::mem::take(&mut state.0) {
            state = self.changed.wait(state).unwrap();
        }
    }
}

#[derive(Clone)]
struct Receiver(Arc<Mailbox<u32>>, Arc<Bell>);

impl Receiver {
    fn new() -> Self {
        let bell = Arc::new(Bell::default());
        let rung = bell.clone();
        Self(Arc::new(Mailbox::new(move || rung.ring())), bell)
    }

    /// Turns as the owner and the reactors do, until `count` items have come.
    fn receive(&self, count: usize) -> Vec<u32> {
        let (mut items, mut sleeps) = (Vec::new(), 0);
        let rings_before = self.1.state.lock().unwrap().1;
        while items.len() < count {
            if self.0.may_sleep() {
                self.1.sleep();
                sleeps += 1;
            }
            self.0.take(&mut items);
        }
        assert!(self.1.state.lock().unwrap().1 - rings_before <= sleeps, "rung while awake");
        items
    }
}

/// A lost wake-up would leave a thread asleep, which loom reports as a deadlock.
fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(model);
}

#[test]
fn the_owner_hears_every_reactor_once_and_in_order() {
    check(|| {
        let owner = Receiver::new();
        let reactors = [&[1, 2][..], &[3]].map(|notices| {
            let owner = owner.clone();
            thread::spawn(move || notices.iter().for_each(|&it| owner.0.send(&mut vec![it])))
        });
        let heard = owner.receive(3);
        assert!(matches!(heard[..], [3, 1, 2] | [1, 3, 2] | [1, 2, 3]), "{heard:?}");
        reactors.into_iter().for_each(|reactor| reactor.join().unwrap());
    });
}

#[test]
fn a_request_and_its_answer_never_find_both_sides_asleep() {
    check(|| {
        let (owner, reactor) = (Receiver::new(), Receiver::new());
        let (outbox, inbox) = (owner.clone(), reactor.clone());
        let thread = thread::spawn(move || {
            for request in [1, 2] {
                outbox.0.send(&mut vec![request]);
                assert_eq!(inbox.receive(1), [request + 10]);
            }
        });
        for _ in 0..2 {
            reactor.0.send(&mut vec![owner.receive(1)[0] + 10]);
        }
        thread.join().unwrap();
    });
}
