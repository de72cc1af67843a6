//! Whether a reactor stays awake for the owner's answer.
//!
//! Waking a sleeper costs the waker several requests' worth of time, and the owner's time is what
//! limits a server. So a reactor that has just handed over requests keeps polling for a moment. Where
//! that is in vain, as when the owner is waiting for the very same core, it soon stops trying.

use std::time::{Duration, Instant};

const LENGTH: Duration = Duration::from_micros(40);
/// The most hand-overs between two tries.
const LONGEST_REST: u32 = 255;

#[derive(Default)]
pub struct Vigil {
    ends: Option<Instant>,
    /// The hand-overs to let pass after the latest failure, and how many of them are left.
    rest: u32,
    rest_left: u32,
}

impl Vigil {
    pub fn note_hand_over(&mut self, now: impl FnOnce() -> Instant) {
        match self.rest_left.checked_sub(1) {
            Some(left) => self.rest_left = left,
            None => _ = self.ends.get_or_insert_with(|| now() + LENGTH),
        }
    }

    pub fn note_answer(&mut self) {
        if self.ends.take().is_some() {
            self.rest /= 2;
        }
    }

    pub fn is_kept(&mut self, now: impl FnOnce() -> Instant) -> bool {
        if self.ends.take_if(|ends| *ends <= now()).is_some() {
            self.rest = (self.rest * 2 + 1).min(LONGEST_REST);
            self.rest_left = self.rest;
        }
        self.ends.is_some()
    }
}

#[test]
fn a_vigil_is_kept_only_while_answers_come_in_time() {
    let (mut vigil, start) = (Vigil::default(), Instant::now());
    let mut kept_of_1000 = |delay| {
        let hand_over = |_: &u32| {
            vigil.note_hand_over(|| start);
            let is_kept = vigil.is_kept(|| start);
            vigil.is_kept(|| start + delay);
            vigil.note_answer();
            is_kept
        };
        (0..1000).filter(hand_over).count()
    };
    assert_eq!(kept_of_1000(LENGTH / 2), 1000);
    assert_eq!(kept_of_1000(LENGTH * 2), 10);
    assert!(kept_of_1000(LENGTH / 2) >= 1000 - LONGEST_REST as usize);
}
