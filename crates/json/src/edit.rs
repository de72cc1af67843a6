//! Changes to a stored value. Callers have checked types and positions.

use std::ops::Range;

use redkite_pages::Leaf;

use crate::node::{Large, Node, NodeRef};
use crate::packed::{self, Cursor, HEADER, MAX_BODY, NULL, Name, Shape, Token};
use crate::positions::Positions;
use crate::run::{Linked, Run};
use crate::words;

impl Node {
    /// Changes the value that `positions` lead to.
    pub fn edit<R>(&mut self, positions: &[usize], change: impl FnOnce(&mut Self) -> R) -> R {
        let Some((&first, rest)) = positions.split_first() else { return change(self) };
        let Self::Packed(bytes) = self else {
            return self.edit_run(first, |run, at| run.update(at, |node| node.edit(rest, change)));
        };
        let place = offset_of(bytes, positions);
        let place = place..place + packed::size(&bytes[place..]);
        let mut target = Self::from_packed(&bytes[place.clone()]);
        let result = change(&mut target);
        match target.as_packed() {
            Some(new) if new.len() == place.len() => bytes[place].copy_from_slice(new),
            Some(new) if bytes.len() - place.len() + new.len() <= HEADER + MAX_BODY => {
                let mut whole = [&bytes[..place.start], new, &bytes[place.end..]].concat();
                let mut start = 0;
                for position in positions {
                    let body = packed::size(&bytes[start..]) + new.len() - place.len() - HEADER;
                    whole[start..][..HEADER].copy_from_slice(&packed::sized(bytes[start], body));
                    start += offset_of(&bytes[start..], &[*position]);
                }
                *bytes = whole.into();
            }
            _ => self.outgrow(positions, target),
        }
        result
    }

    /// Puts `value` in place, paging each container above it that no longer fits.
    fn outgrow(&mut self, positions: &[usize], value: Self) {
        match positions.split_first() {
            None => *self = value,
            Some((&first, rest)) => {
                self.edit_run(first, |run, at| run.update(at, |node| node.outgrow(rest, value)));
            }
        }
    }

    /// Changes the run that holds entry `index`, and then picks the form that suits the size.
    fn edit_run<R>(&mut self, index: usize, change: impl FnOnce(&mut Run<Self>, usize) -> R) -> R {
        let fits = |run: &Run<Self>, room| run.links().is_empty() && run.bytes().len() <= room;
        if let Some(Large::Paged(paged)) = self.large_mut() {
            let result = paged.runs.edit(index, change);
            if let Some(run) = paged.runs.as_leaf().filter(|run| fits(run, MAX_BODY / 2)) {
                *self = Self::container(paged.shape(), run.bytes());
            }
            return result;
        }
        let Token::Container(shape, body) = self.as_ref().token() else {
            unreachable!("only a container has entries")
        };
        let mut run = Run::new(shape, body);
        let result = change(&mut run, index);
        *self = match fits(&run, MAX_BODY) {
            true => Self::container(shape, run.bytes()),
            false => Self::paged(run),
        };
        result
    }

    /// A large object's index. It must be changed before the entries are, since a change to those
    /// may build it afresh.
    fn positions(&mut self) -> Option<&mut Positions> {
        match self.large_mut()? {
            Large::Paged(paged) => paged.positions.as_mut(),
            Large::String(_) => None,
        }
    }

    /// Inserts an array's element.
    pub fn insert(&mut self, index: usize, value: Self) {
        self.edit_run(index, |run, at| run.insert(at, Name(&[]), value));
    }

    /// Removes an array's elements.
    pub fn remove(&mut self, elements: Range<usize>) {
        let mut left = elements.len();
        while left > 0 {
            left -= self.edit_run(elements.start, |run, at| {
                let count = left.min(run.len() - at);
                run.remove(at..at + count);
                count
            });
        }
    }

    /// Changes an object's member, which starts as a null at the end if it is new.
    pub fn edit_member(&mut self, name: &str, change: impl FnOnce(&mut Self)) {
        if let Some((position, _)) = self.as_ref().member(name.as_bytes()) {
            return self.edit(&[position], change);
        }
        let mut stored = Vec::new();
        let is_record = matches!(self, Self::Packed(_));
        let id =
            is_record.then(|| words::NAMES.share(name, words::hash(name.as_bytes()))).flatten();
        packed::put_name(&mut stored, name, id);
        let mut value = Self::null();
        change(&mut value);
        self.push_member(Name(&stored), value);
    }

    /// Adds a member that the object does not have.
    pub fn push_member(&mut self, name: Name<'_>, value: Self) {
        let end = self.as_ref().len();
        if let Some(positions) = self.positions() {
            positions.insert(name.text(), end);
        }
        self.edit_run(end, |run, at| run.insert(at, name, value));
    }

    /// Removes an object's member. The last member takes its place, as in Redis.
    pub fn remove_member(&mut self, name: &[u8]) {
        let object = self.as_ref();
        let Some((position, _)) = object.member(name) else { return };
        let last = object.len() - 1;
        let moved = object.entry(last).filter(|_| position < last);
        let moved = moved.map(|(name, value)| (name.0.to_vec(), value.to_node()));
        if let Some(positions) = self.positions() {
            positions.remove(name, position);
            if let Some((name, _)) = &moved {
                positions.remove(Name(name).text(), last);
                positions.insert(Name(name).text(), position);
            }
        }
        self.edit_run(last, |run, at| run.remove(at..at + 1));
        if let Some((name, value)) = moved {
            self.edit_run(position, |run, at| {
                run.remove(at..at + 1);
                run.insert(at, Name(&name), value);
            });
        }
    }

    /// Appends to a string.
    pub fn push_str(&mut self, tail: &str) {
        if let Some(Large::String(text)) = self.large_mut() {
            if text.capacity() - text.len() < tail.len() {
                text.reserve_exact(tail.len() + text.len() / 8);
            }
            text.push_str(tail);
        } else if let Token::String { text, .. } = self.as_ref().token() {
            *self = Self::string(&(String::from_utf8_lossy(text) + tail));
        }
    }

    /// Applies a merge patch, as RFC 7396 defines it.
    pub fn merge(&mut self, patch: NodeRef<'_>) {
        if patch.shape() != Some(Shape::Object) {
            *self = patch.to_node();
            return;
        }
        if self.as_ref().shape() != Some(Shape::Object) {
            *self = Self::container(Shape::Object, &[]);
        }
        for (name, value) in patch.entries() {
            match value {
                NodeRef::Packed([NULL]) => self.remove_member(name.text()),
                _ => self.edit_member(&String::from_utf8_lossy(name.text()), |to| to.merge(value)),
            }
        }
    }
}

/// Where in the packed container that starts `bytes` the value at `positions` starts.
fn offset_of(bytes: &[u8], positions: &[usize]) -> usize {
    positions.iter().fold(0, |start, &position| {
        let shape = NodeRef::Packed(&bytes[start..]).shape().expect("a container");
        let mut cursor = Cursor { shape, rest: &bytes[start + HEADER..] };
        let (_, value) = cursor.nth(position).expect("a position that exists");
        bytes.len() - cursor.rest.len() - value.len()
    })
}
