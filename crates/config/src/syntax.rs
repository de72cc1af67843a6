//! The ways of writing a value as text. The error texts are Redis's.

use std::fmt::Display;
use std::path::PathBuf;

use redkite_protocol::parse_i64;

/// Reads and writes values of type `T`.
pub(crate) trait Syntax<T> {
    /// The words that the value may be, if there are only a few.
    const CHOICES: &'static [&'static str] = &[];

    /// Reads a value. Some settings change only a part of their `current` one.
    fn parse(&self, text: &[u8], current: Option<&T>) -> Result<T, String>;

    fn show(&self, value: &T) -> Vec<u8>;
}

pub(crate) const fn choices<T, S: Syntax<T>>(_: &S) -> &'static [&'static str] {
    S::CHOICES
}

pub(crate) fn shown(value: impl Display) -> Vec<u8> {
    value.to_string().into_bytes()
}

pub(crate) fn utf8(text: &[u8]) -> Result<&str, String> {
    str::from_utf8(text).map_err(|_| "argument must be UTF-8 text".into())
}

/// The syntax of a type that only one kind of setting has.
pub(crate) struct Own;

pub(crate) struct YesNo;

impl Syntax<bool> for YesNo {
    fn parse(&self, text: &[u8], _: Option<&bool>) -> Result<bool, String> {
        match &text.to_ascii_lowercase()[..] {
            b"yes" => Ok(true),
            b"no" => Ok(false),
            _ => Err("argument must be 'yes' or 'no'".into()),
        }
    }

    fn show(&self, value: &bool) -> Vec<u8> {
        shown(if *value { "yes" } else { "no" })
    }
}

/// A whole number between two inclusive bounds.
pub(crate) struct Integer(pub i64, pub i64);

impl Integer {
    fn check<T: TryFrom<i64>>(&self, value: i64) -> Result<T, String> {
        let Self(min, max) = *self;
        let within = T::try_from(value).ok().filter(|_| (min..=max).contains(&value));
        within.ok_or_else(|| format!("argument must be between {min} and {max} inclusive"))
    }
}

impl<T: TryFrom<i64> + Display> Syntax<T> for Integer {
    fn parse(&self, text: &[u8], _: Option<&T>) -> Result<T, String> {
        self.check(parse_i64(text).ok_or("argument couldn't be parsed into an integer")?)
    }

    fn show(&self, value: &T) -> Vec<u8> {
        shown(value)
    }
}

/// A count from 1 to a bound, or `auto`, which is held as 0.
pub(crate) struct CountOrAuto(pub i64);

impl Syntax<usize> for CountOrAuto {
    fn parse(&self, text: &[u8], _: Option<&usize>) -> Result<usize, String> {
        if text.eq_ignore_ascii_case(b"auto") {
            Ok(0)
        } else {
            Integer(1, self.0).parse(text, None)
        }
    }

    fn show(&self, value: &usize) -> Vec<u8> {
        if *value == 0 { shown("auto") } else { shown(value) }
    }
}

/// A whole number that is moved inside two bounds.
pub(crate) struct Clamped(pub u32, pub u32);

impl Syntax<u32> for Clamped {
    fn parse(&self, text: &[u8], _: Option<&u32>) -> Result<u32, String> {
        let value: u32 = Integer(0, i32::MAX.into()).parse(text, None)?;
        Ok(value.clamp(self.0, self.1))
    }

    fn show(&self, value: &u32) -> Vec<u8> {
        shown(value)
    }
}

/// A number of bytes between two inclusive bounds, with an optional unit.
pub(crate) struct Memory(pub i64, pub i64);

pub(crate) fn parse_memory(text: &[u8]) -> Option<i64> {
    let (digits, unit) = text.split_at(text.iter().take_while(|c| c.is_ascii_digit()).count());
    let unit = match &unit.to_ascii_lowercase()[..] {
        b"" | b"b" => 1,
        b"k" => 1_000,
        b"kb" => 1 << 10,
        b"m" => 1_000_000,
        b"mb" => 1 << 20,
        b"g" => 1_000_000_000,
        b"gb" => 1 << 30,
        _ => return None,
    };
    utf8(digits).ok()?.parse::<i64>().ok()?.checked_mul(unit)
}

impl<T: TryFrom<i64> + Display> Syntax<T> for Memory {
    fn parse(&self, text: &[u8], _: Option<&T>) -> Result<T, String> {
        Integer(self.0, self.1).check(parse_memory(text).ok_or("argument must be a memory value")?)
    }

    fn show(&self, value: &T) -> Vec<u8> {
        shown(value)
    }
}

/// A file's permissions.
pub(crate) struct Octal;

impl Syntax<u32> for Octal {
    fn parse(&self, text: &[u8], _: Option<&u32>) -> Result<u32, String> {
        let mode = u32::from_str_radix(utf8(text)?, 8).ok().filter(|mode| *mode <= 0o777);
        mode.ok_or_else(|| "argument must be an octal number between 0 and 777".into())
    }

    fn show(&self, value: &u32) -> Vec<u8> {
        shown(format_args!("{value:o}"))
    }
}

/// A host's name or address. In `CLUSTER NODES`, a space, comma or `@` would start a field.
pub(crate) struct HostName;

impl Syntax<String> for HostName {
    fn parse(&self, text: &[u8], _: Option<&String>) -> Result<String, String> {
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._:%".contains(byte);
        if text.len() > 255 || !text.iter().all(is_allowed) {
            return Err("argument must be a host name or an IP address".into());
        }
        utf8(text).map(String::from)
    }

    fn show(&self, value: &String) -> Vec<u8> {
        shown(value)
    }
}

/// Any text.
pub(crate) struct Text;

impl Syntax<Vec<u8>> for Text {
    fn parse(&self, text: &[u8], _: Option<&Vec<u8>>) -> Result<Vec<u8>, String> {
        Ok(text.to_vec())
    }

    fn show(&self, value: &Vec<u8>) -> Vec<u8> {
        value.clone()
    }
}

impl Syntax<String> for Text {
    fn parse(&self, text: &[u8], _: Option<&String>) -> Result<String, String> {
        // These values are copied into `INFO` and `CLUSTER NODES`, where a line end starts a field.
        if text.iter().any(u8::is_ascii_control) {
            return Err("argument must not contain control characters".into());
        }
        utf8(text).map(String::from)
    }

    fn show(&self, value: &String) -> Vec<u8> {
        shown(value)
    }
}

impl Syntax<PathBuf> for Text {
    fn parse(&self, text: &[u8], _: Option<&PathBuf>) -> Result<PathBuf, String> {
        self.parse(text, None::<&String>).map(PathBuf::from)
    }

    fn show(&self, value: &PathBuf) -> Vec<u8> {
        shown(value.display())
    }
}

/// A name inside `dir`, with the error for anything else.
pub(crate) struct FileName(pub &'static str);

impl Syntax<String> for FileName {
    fn parse(&self, text: &[u8], _: Option<&String>) -> Result<String, String> {
        let name: String = Text.parse(text, None)?;
        let is_plain = !matches!(&*name, "" | "." | "..") && !name.contains(['/', '\\']);
        if is_plain { Ok(name) } else { Err(self.0.into()) }
    }

    fn show(&self, value: &String) -> Vec<u8> {
        shown(value)
    }
}

/// Words separated by white space.
pub(crate) struct Words;

impl Syntax<Vec<String>> for Words {
    fn parse(&self, text: &[u8], _: Option<&Vec<String>>) -> Result<Vec<String>, String> {
        Ok(utf8(text)?.split_whitespace().map(String::from).collect())
    }

    fn show(&self, value: &Vec<String>) -> Vec<u8> {
        shown(value.join(" "))
    }
}

/// One of a few words, each of which names a variant of an enum.
pub(crate) struct Choice;

pub(crate) fn not_one_of(words: &[&str]) -> String {
    format!("argument(s) must be one of the following: {}", words.join(", "))
}

/// Declares an enum, and its [`Choice`] syntax.
macro_rules! choice {
    ($(#[$doc:meta])+ $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $variant),+
        }

        impl $name {
            /// The word that selects this choice.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl Syntax<$name> for Choice {
            const CHOICES: &'static [&'static str] = &[$($word),+];

            fn parse(&self, text: &[u8], _: Option<&$name>) -> Result<$name, String> {
                [$($name::$variant),+]
                    .into_iter()
                    .find(|choice| text.eq_ignore_ascii_case(choice.name().as_bytes()))
                    .ok_or_else(|| not_one_of(&[$($word),+]))
            }

            fn show(&self, value: &$name) -> Vec<u8> {
                value.name().into()
            }
        }
    };
}

pub(crate) use choice;
