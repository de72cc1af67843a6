//! Names for values in the interpreter's registry.

use std::ffi::c_int;

/// A value that the interpreter keeps alive for us.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle(pub c_int);

impl Handle {
    /// The table from each read-only view to the table behind it.
    pub const VIEWS: Self = Self(-2);
}
