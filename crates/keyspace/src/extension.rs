//! The seam for types beyond the core ones: any [`Structure`] can be a key's value.

use std::any::Any;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};

use redkite_pages::{Arc, Structure, allocated};

/// A value of any type that implements [`Structure`]. A clone shares it.
// The box keeps the pointer thin, so that no other key pays for a table of methods.
#[derive(Clone, Debug)]
pub struct Extension(Arc<Box<dyn Erased>>);

// As the other values are: a structure's data changes only through `&mut`.
impl UnwindSafe for Extension {}
impl RefUnwindSafe for Extension {}

/// [`Structure`] as a trait object.
trait Erased: Any + Debug + Send + Sync {
    fn name(&self) -> &'static str;
    fn encoding(&self) -> &'static str;
    fn bytes(&self) -> usize;
    fn length(&self) -> usize;
    fn is_void(&self) -> bool;
    fn terms(&self, visit: &mut dyn FnMut(&[u8]));
    fn free_effort(&self) -> usize;
    fn compact(&mut self, should_move: &mut dyn FnMut(*const u8) -> bool);
    fn boxed_clone(&self) -> Box<dyn Erased>;
}

impl<T: Structure> Erased for T {
    fn name(&self) -> &'static str {
        T::NAME
    }

    fn encoding(&self) -> &'static str {
        T::ENCODING
    }

    fn bytes(&self) -> usize {
        bytes_when_stored(self)
    }

    fn length(&self) -> usize {
        Structure::length(self)
    }

    fn is_void(&self) -> bool {
        Structure::is_void(self)
    }

    fn terms(&self, visit: &mut dyn FnMut(&[u8])) {
        Structure::terms(self, visit);
    }

    fn free_effort(&self) -> usize {
        Structure::free_effort(self)
    }

    fn compact(&mut self, should_move: &mut dyn FnMut(*const u8) -> bool) {
        Structure::compact(self, should_move);
    }

    fn boxed_clone(&self) -> Box<dyn Erased> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Erased> {
    fn clone(&self) -> Self {
        (**self).boxed_clone()
    }
}

#[inline]
pub(crate) fn bytes_when_stored<T: Structure>(value: &T) -> usize {
    allocated(size_of::<(usize, Box<dyn Erased>)>())
        + allocated(size_of::<T>())
        + value.heap_bytes()
}

impl Extension {
    /// Wraps `value`.
    pub fn new(value: impl Structure) -> Self {
        Self(Arc::new(Box::new(value)))
    }

    /// The value, if it is a `T`.
    #[inline]
    pub fn get<T: Structure>(&self) -> Option<&T> {
        (&**self.0 as &dyn Any).downcast_ref()
    }

    /// The value itself, if it is a `T`.
    pub fn into_inner<T: Structure>(self) -> Result<T, Self> {
        if self.get::<T>().is_none() {
            return Err(self);
        }
        let boxed = Arc::<Box<dyn Erased>>::unwrap_or_clone(self.0) as Box<dyn Any>;
        Ok(*boxed.downcast().expect("the type was checked"))
    }

    /// The name that TYPE gives.
    pub fn name(&self) -> &'static str {
        self.0.name()
    }

    /// The name that OBJECT ENCODING gives.
    pub fn encoding(&self) -> &'static str {
        self.0.encoding()
    }

    /// Its memory, with allocator rounding.
    pub fn heap_bytes(&self) -> usize {
        self.0.bytes()
    }

    /// As [`Structure::length`].
    pub fn length(&self) -> usize {
        self.0.length()
    }

    pub(crate) fn is_void(&self) -> bool {
        self.0.is_void()
    }

    pub(crate) fn terms(&self, visit: &mut dyn FnMut(&[u8])) {
        self.0.terms(visit);
    }

    pub(crate) fn free_effort(&self) -> usize {
        self.0.free_effort()
    }

    /// Moves what sits in sparse slabs, unless a snapshot shares it.
    pub(crate) fn compact(&mut self, should_move: &mut dyn FnMut(*const u8) -> bool) {
        let wrapper = Arc::as_ptr(&self.0).cast();
        let Some(boxed) = Arc::get_mut(&mut self.0) else { return };
        if should_move(wrapper) || should_move(std::ptr::from_ref(&**boxed).cast()) {
            self.0 = Arc::new(boxed.clone());
        }
        Arc::make_mut(&mut self.0).compact(should_move);
    }
}

/// An [`Extension`] that is known to be a `T`.
pub struct Typed<T>(pub(crate) Extension, PhantomData<T>);

impl<T: Structure> Typed<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Extension::new(value), PhantomData)
    }

    #[inline]
    pub(crate) fn check(extension: Extension) -> Result<Self, Extension> {
        if extension.get::<T>().is_some() {
            Ok(Self(extension, PhantomData))
        } else {
            Err(extension)
        }
    }

    #[inline]
    pub(crate) fn make_mut(&mut self) -> &mut T {
        let value: &mut dyn Any = &mut **Arc::make_mut(&mut self.0.0);
        value.downcast_mut().expect("the type was checked")
    }
}

impl<T: Structure> Deref for Typed<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get().expect("the type was checked")
    }
}
