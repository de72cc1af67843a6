//! A structure's stored form as a row of numbers and strings, which is how Redis's modules store
//! theirs. How those become bytes is the store's affair.

/// Takes the fields of a structure that is being saved.
pub trait FieldWriter {
    /// Takes a whole number.
    fn integer(&mut self, number: u64);

    /// Takes a float.
    fn float(&mut self, number: f64);

    /// Takes one string of `len` bytes, in parts.
    fn string<'a>(&mut self, len: u64, parts: impl Iterator<Item = &'a [u8]>);

    /// Takes several whole numbers.
    fn integers(&mut self, numbers: impl IntoIterator<Item = u64>) {
        numbers.into_iter().for_each(|number| self.integer(number));
    }
}

/// Gives the fields of a saved structure. Each call is `None` if the next field is not of its kind.
pub trait FieldReader {
    /// A whole number.
    fn integer(&mut self) -> Option<u64>;

    /// A float.
    fn float(&mut self) -> Option<f64>;

    /// A string.
    fn string(&mut self) -> Option<&[u8]>;

    /// A whole number that must fit a `T`.
    fn narrow<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.integer()?.try_into().ok()
    }
}
