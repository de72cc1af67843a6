//! Keyspace events, as `notify-keyspace-events` classes them.

/// A class of events. Its value is its letter in `notify-keyspace-events`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum EventClass {
    /// Commands on keys of any type.
    Generic = b'g',
    /// String commands.
    String = b'$',
    /// List commands.
    List = b'l',
    /// Set commands.
    Set = b's',
    /// Hash commands.
    Hash = b'h',
    /// Sorted-set commands.
    SortedSet = b'z',
    /// Stream commands.
    Stream = b't',
    /// Array commands.
    Array = b'a',
    /// Commands that Redis has as modules, such as the Bloom filter's.
    Module = b'd',
    /// A key expired.
    Expired = b'x',
    /// A key was evicted.
    Evicted = b'e',
    /// A read found no key.
    KeyMiss = b'm',
    /// A key was created.
    New = b'n',
    /// A key's whole value was replaced.
    Overwritten = b'o',
    /// A key's value was replaced by one of another type.
    TypeChanged = b'c',
}

/// Something that happened to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// Its class.
    pub class: EventClass,
    /// Its name, as subscribers get it.
    pub name: &'static str,
}

impl Event {
    /// The key was deleted.
    pub const DEL: Self = Self::new(EventClass::Generic, "del");
    /// The key was given a deadline.
    pub const EXPIRE: Self = Self::new(EventClass::Generic, "expire");
    /// The key lost its deadline.
    pub const PERSIST: Self = Self::new(EventClass::Generic, "persist");
    /// The key expired.
    pub const EXPIRED: Self = Self::new(EventClass::Expired, "expired");
    /// The key was evicted.
    pub const EVICTED: Self = Self::new(EventClass::Evicted, "evicted");
    pub(super) const FIELDS_EXPIRED: Self = Self::new(EventClass::Hash, "hexpired");
    pub(super) const KEY_MISS: Self = Self::new(EventClass::KeyMiss, "keymiss");
    pub(super) const NEW: Self = Self::new(EventClass::New, "new");
    pub(super) const OVERWRITTEN: Self = Self::new(EventClass::Overwritten, "overwritten");
    pub(super) const TYPE_CHANGED: Self = Self::new(EventClass::TypeChanged, "type_changed");

    /// An event.
    pub const fn new(class: EventClass, name: &'static str) -> Self {
        Self { class, name }
    }
}
