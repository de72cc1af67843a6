//! A small hash: names and values alternate in one ziplist.

use std::ops::Range;

use redkite_encodings::ziplist::{Element, Group, Ziplist};
use redkite_pages::{ShouldMove, allocated};

use super::{Deadline, Field};

#[derive(Clone, Debug, Default)]
pub(super) struct SmallHash {
    /// [`Element::pack`]ed entries.
    pairs: Ziplist,
    /// Made when the first deadline is set, so that other hashes pay only for the pointer.
    deadlines: Option<Box<Deadlines>>,
    /// Whether it has held a name or value that is too long for Redis to pack.
    pub(super) is_oversize: bool,
}

/// Stands for no deadline, and sorts after all others.
const NEVER: i64 = i64::MAX;

#[derive(Clone, Debug)]
struct Deadlines {
    /// One for each pair, in the same order.
    each: Vec<i64>,
    earliest: i64,
}

impl Deadlines {
    /// Accounts for a field's deadline having changed from `old` to `new`.
    fn changed(&mut self, old: i64, new: i64) {
        if new <= self.earliest {
            self.earliest = new;
        } else if old == self.earliest {
            self.earliest = self.each.iter().copied().min().unwrap_or(NEVER);
        }
    }
}

impl SmallHash {
    pub(super) fn from_packed(bytes: &[u8], is_oversize: bool) -> Self {
        Self { pairs: Ziplist::from_bytes(bytes), deadlines: None, is_oversize }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.pairs.as_bytes()
    }

    pub(super) fn packed(&self) -> Option<&[u8]> {
        self.deadlines.is_none().then(|| self.pairs.as_bytes())
    }

    pub(super) fn relocate_deadlines(&mut self, should_move: ShouldMove<'_>) {
        if let Some(deadlines) = &mut self.deadlines
            && (should_move(deadlines.each.as_ptr().cast())
                || should_move(std::ptr::from_ref(&**deadlines).cast()))
        {
            *deadlines = deadlines.clone();
        }
    }

    pub(super) fn len(&self) -> usize {
        self.pairs.len() / 2
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let deadlines =
            allocated(size_of::<Deadlines>()) + allocated(self.len() * size_of::<i64>());
        self.pairs.heap_bytes() + if self.deadlines.is_some() { deadlines } else { 0 }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        self.pairs.groups().enumerate().map(|pair| self.field(pair))
    }

    pub(super) fn nth(&self, index: usize) -> Option<Field<'_>> {
        Some(self.field((index, self.pairs.groups().nth(index)?)))
    }

    #[inline]
    pub(super) fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        Some(self.field(self.find(name)?))
    }

    pub(super) fn write(&mut self, name: &[u8], value: &[u8], deadline: Deadline) -> bool {
        let pair = [&*Element::pack(name), &*Element::pack(value)];
        let Some((index, Group { span, .. })) = self.find(name) else {
            let end = self.pairs.as_bytes().len();
            self.pairs.splice(end..end, &pair);
            if let Some(Deadlines { each, .. }) = self.deadlines.as_deref_mut() {
                each.reserve_exact(1);
                each.push(NEVER);
            }
            return true;
        };
        self.pairs.splice(span, &pair);
        if deadline == Deadline::Clear {
            self.set_deadline_at(index, None);
        }
        false
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> bool {
        let Some((index, Group { span, .. })) = self.find(name) else { return false };
        self.remove_at(index, span);
        true
    }

    pub(super) fn set_deadline(&mut self, name: &[u8], deadline: Option<i64>) -> bool {
        let Some((index, _)) = self.find(name) else { return false };
        self.set_deadline_at(index, deadline);
        true
    }

    #[inline]
    pub(super) fn next_deadline(&self) -> Option<i64> {
        Some(self.deadlines.as_ref()?.earliest).filter(|&deadline| deadline != NEVER)
    }

    pub(super) fn expire_due(
        &mut self,
        now: i64,
        limit: usize,
        mut visit: impl FnMut(&[u8]),
    ) -> usize {
        let mut due = Vec::new();
        for (index, pair) in self.pairs.groups::<2>().enumerate() {
            if due.len() < limit && self.deadline_at(index).is_some_and(|deadline| deadline <= now)
            {
                visit(&Element::unpack(pair.entries[0]));
                due.push((index, pair.span));
            }
        }
        let expired = due.len();
        due.into_iter().rev().for_each(|(index, span)| self.remove_at(index, span));
        expired
    }

    #[inline]
    fn find(&self, name: &[u8]) -> Option<(usize, Group<'_, 2>)> {
        let wanted = Element::pack(name);
        // Names often share a prefix and a length, so the last byte settles most comparisons.
        let is_wanted = |name: &[u8]| name.last() == wanted.last() && *name == *wanted;
        self.pairs.groups().enumerate().find(|(_, pair)| is_wanted(pair.entries[0]))
    }

    #[inline]
    fn field<'a>(&self, (index, pair): (usize, Group<'a, 2>)) -> Field<'a> {
        let [name, value] = pair.entries.map(Element::unpack);
        Field { name, value, deadline: self.deadline_at(index) }
    }

    #[inline]
    fn deadline_at(&self, index: usize) -> Option<i64> {
        Some(self.deadlines.as_ref()?.each[index]).filter(|&deadline| deadline != NEVER)
    }

    fn set_deadline_at(&mut self, index: usize, deadline: Option<i64>) {
        if deadline.is_some() && self.deadlines.is_none() {
            let each = vec![NEVER; self.len()];
            self.deadlines = Some(Box::new(Deadlines { each, earliest: NEVER }));
        }
        if let Some(deadlines) = &mut self.deadlines {
            let new = deadline.unwrap_or(NEVER);
            let old = std::mem::replace(&mut deadlines.each[index], new);
            deadlines.changed(old, new);
        }
    }

    fn remove_at(&mut self, index: usize, span: Range<usize>) {
        self.pairs.splice(span, &[]);
        if let Some(deadlines) = &mut self.deadlines {
            let old = deadlines.each.remove(index);
            deadlines.each.shrink_to_fit();
            deadlines.changed(old, NEVER);
        }
    }
}
