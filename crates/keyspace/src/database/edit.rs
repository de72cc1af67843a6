//! Changing a value in place.

use std::mem;
use std::ops::{Deref, DerefMut};

use super::{Database, Expiry, Location, Place};
use crate::stored::Object;
use crate::storing::{self, Stored};
use crate::{ValueType, WrongType};

/// A value that is out for editing. Dropping this puts it back, in whichever form now suits it,
/// updates the byte count, and removes the key if the value is left void.
pub struct Edit<'a, 'k, T: ValueType> {
    database: &'a mut Database,
    location: Location,
    key: &'k [u8],
    now: i64,
    held: Held<T>,
    is_changed: bool,
}

enum Held<T: ValueType> {
    /// A copy of a value held inline, or a new one.
    Copied(T),
    Lent(Loan<T>),
    Returned,
}

/// An object that its entry has lent.
struct Loan<T: ValueType> {
    shared: T::Shared,
    /// The bytes that the database has counted for it.
    counted: usize,
    had_timed_fields: bool,
}

impl Database {
    /// Takes the value of `key`, which is at `place`, out for editing.
    #[inline]
    pub fn edit<'a, 'k, T: ValueType>(
        &'a mut self,
        place: Place,
        key: &'k [u8],
        now: i64,
    ) -> Result<Edit<'a, 'k, T>, WrongType> {
        let item = self.item(place);
        let had_timed_fields = item.has_timed_fields();
        if item.is::<T>() {
            self.note_write(item, now);
        }
        let held = if item.0.attachment().and_then(T::object_ref).is_some() {
            let shared =
                T::from_object(mem::take(self.object_mut(place))).map_err(|_| WrongType)?;
            let counted = shared.bytes();
            Held::Lent(Loan { shared, counted, had_timed_fields })
        } else {
            Held::Copied(item.get::<T>()?.into_owned())
        };
        Ok(Edit { database: self, location: place.into(), key, now, held, is_changed: false })
    }

    /// Starts `key`, which is absent `at`, with `value`. It is stored if it is then changed, or
    /// [kept](Edit::keep).
    pub fn edit_new<'a, 'k, T: ValueType>(
        &'a mut self,
        at: Location,
        key: &'k [u8],
        value: T,
        now: i64,
    ) -> Edit<'a, 'k, T> {
        Edit {
            database: self,
            location: at,
            key,
            now,
            held: Held::Copied(value),
            is_changed: false,
        }
    }

    #[inline(always)]
    pub(super) fn object_mut(&mut self, place: Place) -> &mut Object {
        let table = &mut self.tables[usize::from(place.table)];
        table.attachment_mut(place.position).expect("the entry has an object")
    }
}

impl<T: ValueType> Edit<'_, '_, T> {
    /// Whether the key did not exist when the edit began.
    pub fn is_new(&self) -> bool {
        self.location.place().is_none()
    }

    /// Whether the key will be absent once the edit ends.
    #[inline]
    pub fn is_void(&self) -> bool {
        T::is_void(self)
    }

    /// Says whether a new key is to be stored, whatever was done to its value.
    #[inline]
    pub fn keep(&mut self, is_kept: bool) {
        if self.is_new() {
            self.is_changed = is_kept;
        }
    }

    #[inline]
    fn give_back(&mut self, place: Place, Loan { shared, counted, had_timed_fields }: Loan<T>) {
        let database = &mut *self.database;
        let changes_form = shared.is_void()
            || shared.field_deadline().is_some()
            || had_timed_fields
            || shared.pack().is_some_and(|(_, bytes)| storing::fits_inline(bytes));
        database.bytes -= counted;
        if !(self.is_changed && changes_form) {
            database.bytes += shared.bytes();
            *database.object_mut(place) = T::into_object(shared);
        } else if shared.is_void() {
            database.remove(place);
        } else if shared.pack().is_some() {
            let value = T::unshare(shared);
            storing::with_typed(value, |value| database.rewrite(place, value, Expiry::Keep, None));
        } else {
            database.rewrite(place, Stored::Attached(T::into_object(shared)), Expiry::Keep, None);
        }
    }
}

impl<T: ValueType> Deref for Edit<'_, '_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &self.held {
            Held::Copied(value) => value,
            Held::Lent(loan) => &loan.shared,
            Held::Returned => unreachable!("only `drop` returns the value"),
        }
    }
}

impl<T: ValueType> DerefMut for Edit<'_, '_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.is_changed = true;
        match &mut self.held {
            Held::Copied(value) => value,
            Held::Lent(loan) => T::make_mut(&mut loan.shared),
            Held::Returned => unreachable!("only `drop` returns the value"),
        }
    }
}

impl<T: ValueType> Drop for Edit<'_, '_, T> {
    #[inline]
    fn drop(&mut self) {
        let Self { location, key, now, .. } = *self;
        match (mem::replace(&mut self.held, Held::Returned), location.place()) {
            (Held::Lent(loan), Some(place)) => self.give_back(place, loan),
            (Held::Copied(value), Some(place)) if value.is_void() => self.database.remove(place),
            (Held::Copied(value), _) if self.is_changed && !value.is_void() => {
                storing::with_typed(value, |value| match location.place() {
                    Some(place) => self.database.rewrite(place, value, Expiry::Keep, None),
                    None => self.database.put(location, key, value, Expiry::Keep, now),
                });
            }
            _ => {}
        }
    }
}
