//! The libraries behind FUNCTION and FCALL.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::flags::split_shebang;
use crate::function::valid_name;
use crate::interpreter::{Dialect, LazyInterpreter};
use crate::{Function, Host, Runnable, ScriptError, ScriptFlags};

/// A named piece of source, and the functions that it registered.
#[derive(Debug)]
pub struct Library {
    name: String,
    source: Arc<[u8]>,
    functions: Vec<Function>,
}

impl Library {
    /// The name on its `#!` line.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its whole source, which is all that a snapshot needs.
    pub fn source(&self) -> &Arc<[u8]> {
        &self.source
    }

    /// Its functions, in the order that it registered them.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }
}

/// What becomes of the loaded libraries when more arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collision {
    /// They stay, and a new library of the same name is an error.
    Refuse,
    /// Those of the same name are replaced.
    Replace,
    /// All are dropped.
    Flush,
}

/// Function libraries.
pub struct Functions {
    interpreter: LazyInterpreter,
    libraries: BTreeMap<String, Library>,
    /// Every library's functions, by lower-case name.
    index: HashMap<Vec<u8>, Function>,
}

impl Functions {
    /// No libraries. `seed` decides what `math.random` gives.
    pub fn new(seed: u64) -> Self {
        Self {
            interpreter: LazyInterpreter::new(Dialect::Function, seed),
            libraries: BTreeMap::new(),
            index: HashMap::default(),
        }
    }

    /// Loads libraries, all or none, and returns their names. Their top-level code can run no
    /// commands: `host` only takes its log messages, and stops it if it runs too long.
    ///
    /// # Errors
    /// If a library is invalid, fails, registers nothing, or takes a name that is in use.
    pub fn load<'a>(
        &mut self,
        sources: impl IntoIterator<Item = &'a [u8]>,
        collision: Collision,
        host: &mut dyn Host,
    ) -> Result<Vec<String>, ScriptError> {
        let mut arrivals = BTreeMap::new();
        let staged = sources
            .into_iter()
            .try_for_each(|source| self.stage(source, collision, host, &mut arrivals))
            .and_then(|()| self.check_function_names(&arrivals, collision));
        if let Err(error) = staged {
            arrivals.values().for_each(|library| self.release(library));
            return Err(error);
        }
        let names: Vec<_> = arrivals.keys().cloned().collect();
        let leaving = match collision {
            Collision::Flush => self.libraries.keys().cloned().collect(),
            _ => names.clone(),
        };
        for name in leaving {
            self.delete(name.as_bytes());
        }
        let functions = arrivals.values().flat_map(Library::functions);
        self.index.extend(functions.map(|function| (function.key(), function.clone())));
        self.libraries.extend(arrivals);
        Ok(names)
    }

    fn stage(
        &mut self,
        source: &[u8],
        collision: Collision,
        host: &mut dyn Host,
        arrivals: &mut BTreeMap<String, Library>,
    ) -> Result<(), ScriptError> {
        let (name, code) = read_metadata(source)?;
        if arrivals.contains_key(&name)
            || collision == Collision::Refuse && self.libraries.contains_key(&name)
        {
            return Err(ScriptError::new(format!("Library '{name}' already exists")));
        }
        let explain = |stage: &str, why: &[u8]| ScriptError::new([stage.as_bytes(), why].concat());
        let interpreter = self.interpreter.get();
        let top_level =
            interpreter.compile(code).map_err(|why| explain("Error compiling function: ", &why))?;
        let functions = interpreter.register(top_level, host);
        interpreter.release([top_level].into_iter());
        let functions =
            functions.map_err(|error| explain("Error registering functions: ", error.text()))?;
        if functions.is_empty() {
            return Err(ScriptError::new("No functions registered"));
        }
        arrivals.insert(name.clone(), Library { name, source: source.into(), functions });
        Ok(())
    }

    fn check_function_names(
        &self,
        arrivals: &BTreeMap<String, Library>,
        collision: Collision,
    ) -> Result<(), ScriptError> {
        let replaced = arrivals.keys().filter_map(|name| self.libraries.get(name));
        let freed: foldhash::HashSet<_> =
            replaced.flat_map(Library::functions).map(Function::key).collect();
        let mut claimed = foldhash::HashSet::default();
        for function in arrivals.values().flat_map(Library::functions) {
            let key = function.key();
            let stays = collision != Collision::Flush && !freed.contains(&key);
            if stays && self.index.contains_key(&key) || !claimed.insert(key) {
                return Err(ScriptError::new(format!("Function {} already exists", function.name)));
            }
        }
        Ok(())
    }

    fn release(&mut self, library: &Library) {
        self.interpreter.get().release(library.functions.iter().map(|function| function.code));
    }

    /// Removes a library and its functions. Returns whether there was one.
    pub fn delete(&mut self, name: &[u8]) -> bool {
        let Some(library) = str::from_utf8(name).ok().and_then(|name| self.libraries.remove(name))
        else {
            return false;
        };
        for function in &library.functions {
            self.index.remove(&function.key());
        }
        self.release(&library);
        true
    }

    /// Removes every library, and frees the interpreter.
    pub fn flush(&mut self) {
        self.libraries.clear();
        self.index = HashMap::default();
        self.interpreter.reset();
    }

    /// The function of this name, in any letter case.
    #[inline]
    pub fn find(&mut self, name: &[u8]) -> Option<Runnable<'_>> {
        let function = look_up(&self.index, name)?;
        Some(Runnable {
            interpreter: self.interpreter.get(),
            code: function.code,
            name: function.name.as_bytes(),
            flags: Some(function.flags),
        })
    }

    /// The flags of the function of this name.
    pub fn flags(&self, name: &[u8]) -> Option<ScriptFlags> {
        look_up(&self.index, name).map(Function::flags)
    }

    /// The libraries, by name.
    pub fn libraries(&self) -> impl ExactSizeIterator<Item = &Library> + Clone {
        self.libraries.values()
    }

    /// How many functions they have in all.
    pub fn function_count(&self) -> usize {
        self.index.len()
    }

    /// The bytes that the interpreter has allocated.
    pub fn interpreter_bytes(&self) -> usize {
        self.interpreter.used_memory()
    }

    /// The bytes of the libraries' source and index.
    pub fn index_bytes(&self) -> usize {
        let sources: usize = self.libraries().map(|library| library.source.len()).sum();
        sources + self.index.capacity() * size_of::<(Vec<u8>, Function)>()
    }

    /// Limits the interpreter's memory; 0 lifts the limit. A function that needs more fails.
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.interpreter.set_memory_limit(bytes);
    }
}

fn look_up<'a>(index: &'a HashMap<Vec<u8>, Function>, name: &[u8]) -> Option<&'a Function> {
    index.get(name).or_else(|| index.get(&name.to_ascii_lowercase()))
}

/// Reads `#!lua name=library`. Returns the name and the code.
fn read_metadata(source: &[u8]) -> Result<(String, &[u8]), ScriptError> {
    if !source.starts_with(b"#!") {
        return Err(ScriptError::new("Missing library metadata"));
    }
    let (words, code) =
        split_shebang(source).ok_or_else(|| ScriptError::new("Invalid library metadata"))?;
    let (words, mut name) = (words.as_request(), None);
    for word in words.skip(1) {
        let Some((_, value)) =
            word.split_at_checked(5).filter(|(key, _)| key.eq_ignore_ascii_case(b"name="))
        else {
            return Err(ScriptError::new([b"Invalid metadata value given: ", word].concat()));
        };
        if name.replace(value).is_some() {
            let problem = "Invalid metadata value, name argument was given multiple times";
            return Err(ScriptError::new(problem));
        }
    }
    let name = name.ok_or_else(|| ScriptError::new("Library name was not given"))?;
    let name = valid_name(name).map_err(ScriptError::new)?;
    let engine = &words[0][2..];
    if !engine.eq_ignore_ascii_case(b"lua") {
        return Err(ScriptError::new([b"Engine '", engine, b"' not found"].concat()));
    }
    Ok((name, code))
}
