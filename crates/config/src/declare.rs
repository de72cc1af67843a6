//! What a setting's declaration expands to: a field of [`Config`], and a [`Setting`] that reads and
//! writes the field as text.

use super::Config;

/// A setting as `CONFIG` and the reference see it.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The name, with underscores or hyphens between its words.
    pub(crate) key: &'static str,
    pub(crate) alias: Option<&'static str>,
    pub(crate) section: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) default: &'static str,
    pub(crate) is_fixed: bool,
    pub(crate) is_protected: bool,
    pub(crate) is_secret: bool,
    pub(crate) is_hidden: bool,
    /// Whether the value is several words, which a file need not quote.
    pub(crate) is_list: bool,
    pub(crate) storage: Storage,
}

/// Checks the text of a value that has no field.
pub(crate) type Check = fn(&[u8]) -> Result<(), String>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Storage {
    Field {
        get: fn(&Config) -> Vec<u8>,
        set: fn(&mut Config, &[u8]) -> Result<(), String>,
        choices: &'static [&'static str],
    },
    /// Kept and shown, with no effect.
    Inert(Check),
    /// A promise that Redkite cannot keep, so only the default is accepted.
    Refused,
}

impl Setting {
    pub(crate) const fn new(key: &'static str, default: &'static str, storage: Storage) -> Self {
        Self {
            key,
            alias: None,
            section: "",
            doc: "",
            default,
            is_fixed: false,
            is_protected: false,
            is_secret: false,
            is_hidden: false,
            is_list: false,
            storage,
        }
    }

    pub(crate) const fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// Cannot change at run time.
    pub(crate) const fn fixed(self) -> Self {
        Self { is_fixed: true, ..self }
    }

    /// Changes at run time only under `enable-protected-configs`.
    pub(crate) const fn protected(self) -> Self {
        Self { is_protected: true, ..self }
    }

    /// Never appears in a log or an error.
    pub(crate) const fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    /// `CONFIG GET` shows it only when asked by name.
    pub(crate) const fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    pub(crate) const fn list(self) -> Self {
        Self { is_list: true, ..self }
    }

    /// Every setting, including those of Redis that have no effect here.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let inert = super::inert::INERT.iter().copied().flatten();
        super::settings::SETTINGS.iter().chain(inert)
    }

    /// The setting with this present or older name, in any letter case.
    pub fn find(name: &[u8]) -> Option<&'static Self> {
        Self::all().find(|setting| {
            let key = setting.key.bytes().map(|byte| if byte == b'_' { b'-' } else { byte });
            key.eq(name.iter().map(u8::to_ascii_lowercase))
                || setting.alias.is_some_and(|alias| alias.as_bytes().eq_ignore_ascii_case(name))
        })
    }

    /// The present name.
    pub fn name(&self) -> String {
        self.key.replace('_', "-")
    }

    /// The present name, and then the older one if there is one.
    pub fn names(&self) -> impl Iterator<Item = String> + use<> {
        [self.name()].into_iter().chain(self.alias.map(String::from))
    }

    /// Whether the value must be kept out of logs, `MONITOR` and `SLOWLOG`.
    pub fn is_secret(&self) -> bool {
        self.is_secret
    }

    pub(crate) fn get(&self, config: &Config) -> Vec<u8> {
        match self.storage {
            Storage::Field { get, .. } => get(config),
            _ => config.inert.get(self.key).cloned().unwrap_or_else(|| self.default.into()),
        }
    }

    pub(crate) fn set(&self, config: &mut Config, text: &[u8]) -> Result<(), String> {
        match self.storage {
            Storage::Field { set, .. } => {
                set(config, text).map(|()| config.is_dbfilename_given |= self.key == "dbfilename")
            }
            Storage::Inert(check) => {
                check(text)?;
                config.inert.insert(self.key, text.to_vec());
                Ok(())
            }
            Storage::Refused if text.eq_ignore_ascii_case(self.default.as_bytes()) => Ok(()),
            Storage::Refused => Err(format!("not supported: {}", self.doc)),
        }
    }
}

macro_rules! settings {
    ($($section:literal {$(
        $(#[doc = $doc:literal])+
        $field:ident: $type:ty = $default:literal, $syntax:expr $(, $trait:ident $(($arg:expr))?)*;
    )+})+) => {
        use super::declare::{Setting, Storage};
        use super::syntax::Syntax;

        /// The value of every setting.
        ///
        /// An empty string or path means "none".
        #[derive(Clone, PartialEq)]
        #[non_exhaustive]
        pub struct Config {
            $($($(#[doc = $doc])+ pub $field: $type,)+)+
            /// The file that the settings came from, for `CONFIG REWRITE`.
            pub file: Option<PathBuf>,
            /// The `user` lines. `CONFIG REWRITE` writes these in place of the file's.
            pub users: Vec<super::UserLine>,
            /// The `rename-command` lines.
            pub renamed_commands: Vec<super::RenamedCommand>,
            /// The values given to settings that have no effect.
            pub(crate) inert: std::collections::BTreeMap<&'static str, Vec<u8>>,
            /// Whether `dbfilename` has been set, if only to its default.
            pub(crate) is_dbfilename_given: bool,
            /// The settings that an included file sets.
            pub(crate) included: std::collections::BTreeSet<&'static str>,
        }

        impl Default for Config {
            fn default() -> Self {
                Self {
                    $($($field: $syntax.parse($default.as_bytes(), None)
                        .expect("a default is valid"),)+)+
                    file: None,
                    users: Vec::new(),
                    renamed_commands: Vec::new(),
                    inert: Default::default(),
                    is_dbfilename_given: false,
                    included: Default::default(),
                }
            }
        }

        pub(crate) static SETTINGS: &[Setting] = &[$($({
            let storage = Storage::Field {
                get: |config| $syntax.show(&config.$field),
                set: |config, text| {
                    config.$field = $syntax.parse(text, Some(&config.$field))?;
                    Ok(())
                },
                choices: super::syntax::choices::<$type, _>(&$syntax),
            };
            let setting = Setting::new(stringify!($field), $default, storage);
            Setting { section: $section, doc: concat!($($doc),+), ..setting }
                $(.$trait($($arg)?))*
        },)+)+];
    };
}

pub(crate) use settings;
