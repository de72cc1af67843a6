//! Every command that the engine knows, and the way from a request to one of them.

mod containers;
mod names;

use std::collections::BTreeMap;

use redkite_commands::{Begin, CommandError, Family, Find, Spec};
use redkite_protocol::Request;

use self::containers::CONTAINERS;
use self::names::Names;
use crate::StartError;

/// Who runs a command.
#[derive(Clone, Copy)]
pub(crate) enum Handler {
    Data(redkite_commands::Run),
    /// A position among the engine's own families.
    Engine {
        family: u32,
        member: u32,
    },
    /// A position in [`Host::commands`](crate::Host::commands).
    Host {
        family: u32,
        member: u32,
    },
    /// HELP, and a container that is called alone.
    Help,
}

/// A registered command or subcommand.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Dense, and fixed for the life of the engine.
    pub id: usize,
    pub spec: &'static Spec,
    /// The container of a subcommand.
    pub parent: Option<usize>,
    pub handler: Handler,
    pub is_container: bool,
    first_key: Option<u8>,
}

impl Entry {
    /// The position of the first argument after the name.
    #[inline]
    pub fn first_argument(&self) -> usize {
        1 + usize::from(self.parent.is_some())
    }

    /// The name without its container's.
    pub fn own_name(&self) -> &'static str {
        self.spec.name.rsplit('|').next().unwrap_or_default()
    }
}

/// Why a request names nothing that can run.
#[derive(Clone, Copy)]
pub(crate) enum Unresolved {
    Command,
    Subcommand,
    Arity(Entry),
}

impl Unresolved {
    /// The command, if only its arity was wrong.
    pub fn entry(self) -> Option<Entry> {
        if let Self::Arity(entry) = self { Some(entry) } else { None }
    }

    #[cold]
    pub fn error(self, request: Request<'_>) -> CommandError {
        const SHOWN: usize = 128;
        let shown = |argument: &[u8], limit: usize| {
            let text = argument.split(|&byte| byte == 0).next().unwrap_or_default();
            String::from_utf8_lossy(&text[..text.len().min(limit)]).into_owned()
        };
        let name = shown(request.get(0).unwrap_or_default(), SHOWN);
        match self {
            Self::Arity(entry) => CommandError::arity(entry.spec.name),
            Self::Subcommand => CommandError::formatted(format_args!(
                "ERR unknown subcommand '{}'. Try {} HELP.",
                shown(&request[1], SHOWN),
                name.to_ascii_uppercase()
            )),
            Self::Command if request.len() < 2 => {
                CommandError::formatted(format_args!("ERR unknown command '{name}'"))
            }
            Self::Command => {
                let mut arguments = String::new();
                for argument in request.skip(1) {
                    let Some(room @ 1..) = SHOWN.checked_sub(arguments.len()) else { break };
                    arguments += &format!("'{}' ", shown(argument, room));
                }
                CommandError::formatted(format_args!(
                    "ERR unknown command '{name}', with args beginning with: {arguments}"
                ))
            }
        }
    }
}

/// What is known of an entry and is not needed to run it.
struct Details {
    group: &'static str,
    subcommands: Vec<usize>,
}

/// Collects the commands of every layer.
#[derive(Default)]
pub(crate) struct Builder {
    entries: Vec<Entry>,
    details: Vec<Details>,
    declared: BTreeMap<&'static str, usize>,
}

impl Builder {
    /// Adds `families`. `handler` gets a command's position among them, and its function.
    pub fn add<R: Copy>(
        &mut self,
        families: &'static [Family<R>],
        handler: impl Fn(u32, u32, R) -> Handler,
    ) -> Result<(), StartError> {
        for (family, Family { group, commands }) in (0..).zip(families) {
            for (member, command) in (0..).zip(*commands) {
                self.add_one(&command.spec, group, handler(family, member, command.run))?;
            }
        }
        Ok(())
    }

    fn add_one(
        &mut self,
        spec: &'static Spec,
        group: &'static str,
        handler: Handler,
    ) -> Result<usize, StartError> {
        let parent = match spec.name.split_once('|') {
            // DEBUG is no container: it guards its subcommands, and looks for the host's itself.
            Some(("debug", _)) => self.declared.get("debug").copied(),
            Some((container, _)) => Some(self.container(container, group)?),
            None => None,
        };
        let id = self.entries.len();
        if self.declared.insert(spec.name, id).is_some() {
            return Err(StartError::DuplicateCommand(spec.name.into()));
        }
        let first_key = spec.keys.first().and_then(|keys| match (keys.begin, keys.find) {
            (Begin::Index(index), Find::Counted { .. }) => u8::try_from(index + 1).ok(),
            (Begin::Index(index), _) => u8::try_from(index).ok(),
            _ => None,
        });
        self.entries.push(Entry { id, spec, parent, handler, is_container: false, first_key });
        self.details.push(Details { group, subcommands: Vec::new() });
        if let Some(parent) = parent {
            self.details[parent].subcommands.push(id);
        }
        Ok(id)
    }

    fn container(&mut self, name: &str, group: &'static str) -> Result<usize, StartError> {
        let known = CONTAINERS.iter().find(|container| container.spec.name == name);
        let container = known.ok_or_else(|| StartError::UnknownCommand(name.into()))?;
        let id = match self.declared.get(name) {
            Some(&id) => id,
            None => self.add_one(&container.spec, group, Handler::Help)?,
        };
        if !std::mem::replace(&mut self.entries[id].is_container, true) {
            self.add_one(&container.help, group, Handler::Help)?;
        }
        Ok(id)
    }

    /// Applies `rename-command`, where an empty new name removes the command.
    pub fn finish<'a>(
        self,
        renames: impl IntoIterator<Item = (&'a [u8], &'a [u8])>,
    ) -> Result<Table, StartError> {
        let top_level = self.entries.iter().filter(|entry| entry.parent.is_none());
        let mut callable: BTreeMap<Vec<u8>, usize> =
            top_level.map(|entry| (entry.spec.name.into(), entry.id)).collect();
        let names = |map: &BTreeMap<Vec<u8>, usize>| {
            Names::new(map.iter().map(|(name, &id)| (&name[..], id)))
        };
        let declared = names(&callable);
        let text = |name| String::from_utf8_lossy(name).into_owned();
        for (old, new) in renames {
            let id = callable.remove(&old.to_ascii_lowercase());
            let id = id.ok_or_else(|| StartError::UnknownCommand(text(old)))?;
            if !new.is_empty() && callable.insert(new.to_ascii_lowercase(), id).is_some() {
                return Err(StartError::DuplicateCommand(text(new)));
            }
        }
        let Self { entries, details, .. } = self;
        Ok(Table { entries, details, callable: names(&callable), declared })
    }
}

pub(crate) struct Table {
    entries: Vec<Entry>,
    details: Vec<Details>,
    /// The names that clients use.
    callable: Names,
    /// The names before `rename-command`, which effects use.
    declared: Names,
}

impl Table {
    /// The command that a client's request names, with its arity checked.
    #[inline(always)]
    pub fn resolve(&self, request: Request<'_>) -> Result<Entry, Unresolved> {
        self.resolve_from(request.get(0).and_then(|name| self.callable.get(name)), request)
    }

    /// As [`resolve`](Self::resolve), for a log or a primary, which may use either name.
    pub fn resolve_replayed(&self, request: Request<'_>) -> Result<Entry, Unresolved> {
        let name = request.get(0).unwrap_or_default();
        self.resolve_from(self.callable.get(name).or_else(|| self.declared.get(name)), request)
    }

    #[inline(always)]
    fn resolve_from(&self, id: Option<usize>, request: Request<'_>) -> Result<Entry, Unresolved> {
        let mut entry = self.entries[id.ok_or(Unresolved::Command)?];
        if entry.is_container && request.len() > 1 {
            entry = self.subcommand(entry, &request[1]).ok_or(Unresolved::Subcommand)?;
        }
        if entry.spec.accepts(request.len()) { Ok(entry) } else { Err(Unresolved::Arity(entry)) }
    }

    /// The argument that is most likely the request's first key.
    #[inline(always)]
    pub fn first_key<'a>(&self, request: Request<'a>) -> Option<&'a [u8]> {
        request.get(self.entries[self.callable.get(request.get(0)?)?].first_key?.into())
    }

    #[inline(never)]
    fn subcommand(&self, container: Entry, name: &[u8]) -> Option<Entry> {
        let own_name = container.spec.name.len() + 1;
        self.subcommands(container)
            .find(|entry| entry.spec.name.as_bytes()[own_name..].eq_ignore_ascii_case(name))
    }

    /// The command declared as `name` or `container|name`, in any letter case.
    pub fn find(&self, name: &[u8]) -> Option<Entry> {
        let mut parts = name.splitn(2, |&byte| byte == b'|');
        let entry = self.entries[self.declared.get(parts.next()?)?];
        parts.next().map_or(Some(entry), |name| self.subcommand(entry, name))
    }

    /// Whether clients can call the command by its declared name.
    pub fn is_listed(&self, entry: Entry) -> bool {
        let top = self.get(entry.parent.unwrap_or(entry.id));
        (top.is_container || top.id == entry.id)
            && self.callable.get(top.spec.name.as_bytes()) == Some(top.id)
    }

    pub fn get(&self, id: usize) -> Entry {
        self.entries[id]
    }

    /// Every command and subcommand, in order of id.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        self.entries.iter().copied()
    }

    pub fn subcommands(&self, container: Entry) -> impl ExactSizeIterator<Item = Entry> {
        self.details[container.id].subcommands.iter().map(|&id| self.entries[id])
    }

    pub fn group(&self, entry: Entry) -> &'static str {
        self.details[entry.id].group
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }
}
