//! The stream of deterministic commands that rebuilds the data, for the log and the replicas.

use redkite_protocol::{OwnedRequest, Request, format_f64, write_command};

/// A buffer that one huge command grew is not kept beyond this.
const KEPT_BYTES: usize = 1 << 20;

/// Effects in RESP, with SELECT and MULTI/EXEC in place. It is off, and costs a branch, until
/// enabled.
#[derive(Debug, Default)]
pub struct Effects {
    is_enabled: bool,
    bytes: Vec<u8>,
    selected: Option<usize>,
    /// What the running command has logged in its own place. It is held back until the command
    /// ends, since the removal of the expired keys that it meets must come first.
    described: EffectLog,
    is_described: bool,
    unit: Unit,
}

/// Effects that must be applied together.
#[derive(Debug, Default)]
struct Unit {
    depth: usize,
    start: usize,
    commands: usize,
}

impl Effects {
    /// Turns recording on or off.
    pub fn enable(&mut self, is_enabled: bool) {
        self.selected = self.selected.filter(|_| self.is_enabled);
        self.is_enabled = is_enabled;
    }

    /// Whether recording is on.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.is_enabled
    }

    /// Makes the next effect start with SELECT, for a reader that joins the stream there.
    pub fn reselect(&mut self) {
        self.selected = None;
    }

    /// The database that the effects so far have selected, unless the next one will select its own.
    pub fn selected(&self) -> Option<usize> {
        self.selected
    }

    /// The finished effects since the last [`clear`](Self::clear): whole commands and transactions.
    #[inline]
    pub fn finished(&self) -> &[u8] {
        if self.unit.depth == 0 { &self.bytes } else { &self.bytes[..self.unit.start] }
    }

    /// How many bytes are recorded, those of an unfinished transaction included.
    #[inline]
    pub fn pending_len(&self) -> usize {
        self.bytes.len()
    }

    /// Forgets the finished effects.
    pub fn clear(&mut self) {
        self.bytes.drain(..self.finished().len());
        self.bytes.shrink_to(KEPT_BYTES);
        self.unit.start = 0;
    }

    /// Starts a unit that is applied whole or not at all. Units nest.
    #[inline]
    pub fn begin_unit(&mut self) {
        if self.unit.depth == 0 {
            (self.unit.start, self.unit.commands) = (self.bytes.len(), 0);
        }
        self.unit.depth += 1;
    }

    /// Ends a unit. The outermost is wrapped in MULTI and EXEC if it has several commands.
    #[inline]
    pub fn end_unit(&mut self) {
        self.unit.depth -= 1;
        if self.unit.depth == 0 && self.unit.commands > 1 {
            self.wrap_unit();
        }
    }

    /// Records `request` as it is. With no `db`, it is a command that needs none, like PUBLISH.
    pub fn record(&mut self, db: Option<usize>, request: Request<'_>) {
        if self.is_enabled {
            self.append(db, 1, |bytes| write_command(bytes, request.iter()));
        }
    }

    /// Records a command that the store gave itself.
    pub(super) fn record_own<'a>(
        &mut self,
        db: usize,
        arguments: impl ExactSizeIterator<Item = &'a [u8]>,
    ) {
        if self.is_enabled {
            self.append(Some(db), 1, |bytes| write_command(bytes, arguments));
        }
    }

    #[inline]
    pub(super) fn describe(&mut self, describe: impl FnOnce(&mut EffectLog)) {
        if self.is_enabled {
            self.is_described = true;
            describe(&mut self.described);
        }
    }

    /// Records what the command described, or else `request` if that changed anything.
    pub(super) fn end_command(&mut self, db: usize, request: Option<Request<'_>>) {
        if !std::mem::take(&mut self.is_described) {
            return request.into_iter().for_each(|request| self.record(Some(db), request));
        }
        let mut described = std::mem::take(&mut self.described);
        described.end_command();
        if described.commands > 0 {
            self.append(Some(db), described.commands, |bytes| {
                bytes.extend_from_slice(&described.bytes)
            });
        }
        if described.bytes.len() <= KEPT_BYTES {
            described.bytes.clear();
            self.described = EffectLog { commands: 0, ..described };
        }
    }

    fn append(&mut self, db: Option<usize>, commands: usize, write: impl FnOnce(&mut Vec<u8>)) {
        if let Some(db) = db.filter(|_| db != self.selected) {
            write_command(&mut self.bytes, ["SELECT", itoa::Buffer::new().format(db)]);
            self.selected = Some(db);
        }
        write(&mut self.bytes);
        self.unit.commands += commands;
    }

    fn wrap_unit(&mut self) {
        self.bytes.splice(self.unit.start..self.unit.start, *b"*1\r\n$5\r\nMULTI\r\n");
        write_command(&mut self.bytes, ["EXEC"]);
    }
}

/// Where a handler spells out its effect: `log.command("SREM").arg(key).arg(member)`.
#[derive(Debug, Default)]
pub struct EffectLog {
    current: OwnedRequest,
    bytes: Vec<u8>,
    commands: usize,
}

impl EffectLog {
    /// Starts a command, and ends the one before.
    pub fn command(&mut self, name: &str) -> &mut Self {
        self.end_command();
        self.arg(name)
    }

    /// Adds an argument.
    pub fn arg(&mut self, argument: impl AsRef<[u8]>) -> &mut Self {
        self.current.push(argument);
        self
    }

    /// Adds several arguments.
    pub fn args(&mut self, arguments: impl IntoIterator<Item: AsRef<[u8]>>) -> &mut Self {
        arguments.into_iter().for_each(|argument| self.current.push(argument));
        self
    }

    /// Adds an integer.
    pub fn integer(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.arg(itoa::Buffer::new().format(value))
    }

    /// Adds a float, in digits that read back exactly.
    pub fn float(&mut self, value: f64) -> &mut Self {
        self.arg(format_f64(value).as_bytes())
    }

    fn end_command(&mut self) {
        if !self.current.as_request().is_empty() {
            write_command(&mut self.bytes, self.current.as_request().iter());
            self.commands += 1;
            self.current.clear();
        }
    }
}
