//! The types that a key can hold.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Deref;

use redkite_pages::{Arc, Structure, allocated};

use self::sealed::Held;
use crate::extension::{self, Extension, Typed};
use crate::stored::Object;
use crate::{BloomFilter, Hash, Kind, List, Set, SortedSet, Str, StrRef, Stream};

/// A key holds another type than the one asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the key holds the wrong kind of value")]
pub struct WrongType;

/// One of the core types in [`Value`], or any [`Structure`].
pub trait ValueType: Clone + Into<Value> + sealed::Storable {
    /// Which one.
    const KIND: Kind;

    /// Removes the fields whose deadlines are before `now`. Only a hash has any.
    fn drop_expired_fields(&mut self, now: i64) {
        self.expire_fields(now);
    }
}

pub(crate) mod sealed {
    use super::*;

    /// A value that is stored as bytes, and not as its own type.
    pub enum Held<'a> {
        String(StrRef<'a>),
        /// What [`Storable::pack`] gave.
        Packed(u8, &'a [u8]),
    }

    /// How a type moves in and out of a page. The defaults suit one that is never held inline.
    pub trait Storable: Clone {
        /// The reference-counted form in which an entry holds it.
        type Shared: Deref<Target = Self>;

        fn share(self) -> Self::Shared;
        fn make_mut(shared: &mut Self::Shared) -> &mut Self;
        fn unshare(shared: Self::Shared) -> Self;
        fn from_object(object: Object) -> Result<Self::Shared, Object>;
        fn object_ref(object: &Object) -> Option<&Self>;
        fn into_object(shared: Self::Shared) -> Object;
        fn bytes(&self) -> usize;

        /// Whether a key left with this value goes away.
        fn is_void(&self) -> bool {
            false
        }

        /// A form number below 4, and the bytes from which `copy_from` rebuilds the value.
        fn pack(&self) -> Option<(u8, &[u8])> {
            None
        }

        /// The allocation besides its own that a clone would copy, if there is one.
        fn body(&self) -> *const u8 {
            std::ptr::null()
        }

        /// The value of an item of this kind that `object_ref` cannot borrow.
        fn copy_from(_held: Held<'_>) -> Self {
            unreachable!("this type is never held inline")
        }

        fn field_deadline(&self) -> Option<i64> {
            None
        }

        fn expire_fields(&mut self, _now: i64) {}
    }
}

macro_rules! object_conversions {
    ($variant:ident) => {
        type Shared = Arc<Self>;

        #[inline]
        fn share(self) -> Arc<Self> {
            Arc::new(self)
        }

        #[inline(always)]
        fn make_mut(shared: &mut Arc<Self>) -> &mut Self {
            Arc::make_mut(shared)
        }

        fn unshare(shared: Arc<Self>) -> Self {
            Arc::unwrap_or_clone(shared)
        }

        #[inline]
        fn from_object(object: Object) -> Result<Arc<Self>, Object> {
            if let Object::$variant(shared) = object { Ok(shared) } else { Err(object) }
        }

        #[inline]
        fn object_ref(object: &Object) -> Option<&Self> {
            if let Object::$variant(shared) = object { Some(shared) } else { None }
        }

        #[inline]
        fn into_object(shared: Arc<Self>) -> Object {
            Object::$variant(shared)
        }

        #[inline]
        fn bytes(&self) -> usize {
            allocated(size_of::<usize>() + size_of::<Self>()) + self.heap_bytes()
        }
    };
}

macro_rules! packable_collection {
    ($type:ident $(, $extra:item)*) => {
        impl sealed::Storable for $type {
            object_conversions!($type);

            #[inline]
            fn is_void(&self) -> bool {
                self.is_empty()
            }

            #[inline]
            fn pack(&self) -> Option<(u8, &[u8])> {
                self.packed()
            }

            fn body(&self) -> *const u8 {
                self.body_address()
            }

            #[inline]
            fn copy_from(held: Held<'_>) -> Self {
                let Held::Packed(form, bytes) = held else { unreachable!("it is no string") };
                Self::from_packed(form, bytes)
            }

            $($extra)*
        }
    };
}

packable_collection!(List);
packable_collection!(Set);
packable_collection!(SortedSet);
packable_collection!(
    Hash,
    fn field_deadline(&self) -> Option<i64> {
        self.next_deadline()
    },
    fn expire_fields(&mut self, now: i64) {
        self.expire_due(now - 1, usize::MAX, |_| {});
    }
);

impl sealed::Storable for Str {
    object_conversions!(String);

    fn pack(&self) -> Option<(u8, &[u8])> {
        if let Self::Flat(bytes) = self { Some((crate::stored::EDITED, bytes)) } else { None }
    }

    fn body(&self) -> *const u8 {
        match self {
            Self::Flat(bytes) => bytes.as_ptr(),
            Self::Paged(bitmap) => std::ptr::from_ref(&**bitmap).cast(),
        }
    }

    #[inline]
    fn copy_from(held: Held<'_>) -> Self {
        let Held::String(string) = held else { unreachable!("it is no collection") };
        string.into()
    }
}

impl sealed::Storable for Stream {
    object_conversions!(Stream);
}

impl<T: Structure> sealed::Storable for T {
    type Shared = Typed<T>;

    fn share(self) -> Typed<T> {
        Typed::new(self)
    }

    #[inline]
    fn make_mut(shared: &mut Typed<T>) -> &mut Self {
        shared.make_mut()
    }

    fn unshare(shared: Typed<T>) -> Self {
        T::clone(&shared)
    }

    #[inline]
    fn from_object(object: Object) -> Result<Typed<T>, Object> {
        let Object::Extension(extension) = object else { return Err(object) };
        Typed::check(extension).map_err(Object::Extension)
    }

    #[inline]
    fn object_ref(object: &Object) -> Option<&Self> {
        if let Object::Extension(extension) = object { extension.get() } else { None }
    }

    #[inline]
    fn into_object(shared: Typed<T>) -> Object {
        Object::Extension(shared.0)
    }

    #[inline]
    fn bytes(&self) -> usize {
        extension::bytes_when_stored(self)
    }

    #[inline]
    fn is_void(&self) -> bool {
        Structure::is_void(self)
    }
}

impl<T: Structure> ValueType for T {
    const KIND: Kind = Kind::of_extension(T::NAME);
}

impl<T: Structure> From<T> for Value {
    fn from(value: T) -> Self {
        match (&value as &dyn Any).downcast_ref::<BloomFilter>() {
            Some(filter) => Self::Bloom(filter.clone()),
            None => Self::Extension(Extension::new(value)),
        }
    }
}

macro_rules! core_types {
    ($($variant:ident($type:ident),)*) => {
        /// An owned value of any type.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Value {
            $(#[doc = concat!("[`type@", stringify!($type), "`]")] $variant($type),)*
            /// [`BloomFilter`]
            Bloom(BloomFilter),
            /// Any other [`Structure`].
            Extension(Extension),
        }

        impl Value {
            /// Its type.
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$variant(_) => Kind::$variant,)*
                    Self::Bloom(_) => Kind::Bloom,
                    Self::Extension(value) => Kind::of_extension(value.name()),
                }
            }

            /// Whether it is a collection with nothing in it, which no key holds.
            pub fn is_void(&self) -> bool {
                match self {
                    $(Self::$variant(value) => sealed::Storable::is_void(value),)*
                    Self::Bloom(_) => false,
                    Self::Extension(value) => value.is_void(),
                }
            }
        }

        $(
            impl ValueType for $type {
                const KIND: Kind = Kind::$variant;
            }

            impl From<$type> for Value {
                fn from(value: $type) -> Self {
                    Self::$variant(value)
                }
            }
        )*
    };
}

core_types! {
    String(Str),
    List(List),
    Set(Set),
    SortedSet(SortedSet),
    Hash(Hash),
    Stream(Stream),
}

impl Value {
    /// The name that TYPE gives.
    pub fn type_name(&self) -> &'static str {
        if let Self::Extension(value) = self { value.name() } else { self.kind().name() }
    }
}

/// A stored value of any type. One that was held inline is a small copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are those of `Value`")]
pub enum ValueRef<'a> {
    String(StrRef<'a>),
    List(Cow<'a, List>),
    Set(Cow<'a, Set>),
    SortedSet(Cow<'a, SortedSet>),
    Hash(Cow<'a, Hash>),
    Stream(&'a Stream),
    Bloom(&'a BloomFilter),
    Extension(&'a Extension),
}

impl ValueRef<'_> {
    /// An owned value, which shares the pages of a large one.
    pub fn into_owned(self) -> Value {
        match self {
            Self::String(string) => Value::String(string.into()),
            Self::List(list) => list.into_owned().into(),
            Self::Set(set) => set.into_owned().into(),
            Self::SortedSet(sorted_set) => sorted_set.into_owned().into(),
            Self::Hash(hash) => hash.into_owned().into(),
            Self::Stream(stream) => stream.clone().into(),
            Self::Bloom(filter) => filter.clone().into(),
            Self::Extension(value) => Value::Extension(value.clone()),
        }
    }
}
