//! Everyday operations on the Lua stack, in safe code: arguments, error tables and iteration.

use crate::ScriptError;
use crate::error::Fault;
use crate::vm::{Kind, Slot, Stack};

/// Marks an error table that came from a command. Scripts can see it, as they can in Redis.
const FROM_COMMAND: &str = "ignore_error_stats_update";

impl Stack<'_> {
    fn wrong_type(&self, slot: Slot, expected: &str) -> Fault {
        Fault::argument(slot, format!("{expected} expected, got {}", self.type_name(slot)))
    }

    pub(crate) fn bytes_argument(&self, slot: Slot) -> Result<&[u8], Fault> {
        self.bytes(slot).ok_or_else(|| self.wrong_type(slot, "string"))
    }

    pub(crate) fn number_argument(&self, slot: Slot) -> Result<f64, Fault> {
        self.plain_number(slot).ok_or_else(|| self.wrong_type(slot, "number"))
    }

    /// A number, or a string that spells one in Lua 5.1: not in binary, and up to any zero byte.
    #[inline]
    pub(crate) fn plain_number(&self, slot: Slot) -> Option<f64> {
        let Some(text) = self.string(slot) else { return self.number(slot) };
        if let [b'0', b'b' | b'B', ..] | [b'+' | b'-', b'0', b'b' | b'B', ..] = text.trim_ascii() {
            return None;
        }
        self.number(slot).or_else(|| {
            let end = text.iter().position(|&byte| byte == 0)?;
            str::from_utf8(text[..end].trim_ascii()).ok()?.parse().ok()
        })
    }

    pub(crate) fn integer_argument(&self, slot: Slot) -> Result<i64, Fault> {
        self.number_argument(slot).map(to_integer)
    }

    pub(crate) fn optional_integer(&self, slot: Slot) -> Result<Option<i64>, Fault> {
        (self.kind(slot) != Kind::Nil).then(|| self.integer_argument(slot)).transpose()
    }

    pub(crate) fn table_argument(&self, slot: Slot) -> Result<Slot, Fault> {
        if self.kind(slot) == Kind::Table { Ok(slot) } else { Err(self.wrong_type(slot, "table")) }
    }

    pub(crate) fn any_argument(&self, slot: Slot) -> Result<Slot, Fault> {
        if slot <= self.top() { Ok(slot) } else { Err(Fault::argument(slot, "value expected")) }
    }

    /// The bytes of a string. Unlike [`bytes`](Self::bytes), it refuses a number.
    pub(crate) fn string(&self, slot: Slot) -> Option<&[u8]> {
        if self.kind(slot) == Kind::String { self.bytes(slot) } else { None }
    }

    /// Pushes `table[name]` if it is of this kind.
    pub(crate) fn field_of_kind(&mut self, table: Slot, name: &str, kind: Kind) -> Option<Slot> {
        let value = self.get_field(table, name);
        if self.kind(value) == kind {
            return Some(value);
        }
        self.pop();
        None
    }

    /// Pushes `{[name] = text}`.
    pub(crate) fn push_tagged(&mut self, name: &str, text: &[u8]) -> Slot {
        let table = self.push_table(0, 1);
        self.push_bytes(name);
        self.push_bytes(text);
        self.set(table);
        table
    }

    pub(crate) fn push_command_error(&mut self, text: &[u8]) {
        let table = self.push_tagged("err", text);
        self.push_boolean(true);
        self.set_field(table, FROM_COMMAND);
    }

    /// Reads a table `{err = text}`.
    pub(crate) fn error_in(&self, table: Slot) -> ScriptError {
        let text = self.bytes(self.get_field(table, "err")).unwrap_or(b"ERR unknown error");
        let from_command = self.is_true(self.get_field(table, FROM_COMMAND));
        ScriptError { text: text.to_vec(), from_command }
    }

    /// Pushes the value to raise for a fault in the native `function`.
    pub(crate) fn push_fault(&mut self, fault: Fault, function: &str) {
        let message = match fault {
            Fault::Thrown => return,
            Fault::Reply(text) => {
                self.push_tagged("err", text.as_bytes());
                return;
            }
            Fault::Message(message) => message,
            Fault::Argument(slot, why) => format!("bad argument #{slot} to '{function}' ({why})"),
        };
        match self.position() {
            Some(at) => self.push_bytes(format!("{}:{}: {message}", at.chunk, at.line)),
            None => self.push_bytes(message),
        }
    }

    /// Visits the slots of each key and value. `visit` must not turn a number key into a string.
    pub(crate) fn for_each_pair<E>(
        &mut self,
        table: Slot,
        mut visit: impl FnMut(&mut Self, Slot, Slot) -> Result<(), E>,
    ) -> Result<(), E> {
        self.push_nil();
        let key = self.top();
        while self.next(table) {
            visit(self, key, key + 1)?;
            self.truncate(key);
        }
        Ok(())
    }

    pub(crate) fn shape(&mut self, table: Slot) -> Shape {
        let mut shape = Shape { pairs: 0, last_index: Some(0) };
        let Ok(()) = self.for_each_pair(table, |stack, key, _| {
            let index = if stack.kind(key) == Kind::Number { stack.number(key) } else { None };
            let index = index.filter(|&index| index >= 1.0 && index.fract() == 0.0);
            shape.pairs += 1;
            shape.last_index = shape.last_index.zip(index).map(|(last, n)| last.max(n as usize));
            Ok::<_, std::convert::Infallible>(())
        });
        shape
    }
}

/// What decides whether a table is written as an array.
pub(crate) struct Shape {
    pub pairs: usize,
    /// The highest key, if all are positive integers.
    pub last_index: Option<usize>,
}

/// Drops the fraction. What does not fit becomes the lowest integer, as in Redis on x86-64.
pub(crate) fn to_integer(number: f64) -> i64 {
    if number.abs() < -(i64::MIN as f64) { number as i64 } else { i64::MIN }
}
