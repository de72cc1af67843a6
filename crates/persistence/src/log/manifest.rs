//! The list of a log's files, in Redis's format.
//!
//! ```text
//! file appendonly.aof.4.base.snap seq 4 type b
//! file appendonly.aof.4.incr.aof seq 4 type i
//! # sum 057afa7e
//! ```
//! The sum is in a comment, which Redis skips. Without it one bit would make an increment history.

use std::fmt;

use redkite_protocol::{quote, split_words};

use crate::error::{Error, Result};

const SUM: &str = "# sum ";

/// One file of a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub(crate) name: String,
    pub(crate) sequence: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Manifest {
    pub(crate) base: Option<Part>,
    pub(crate) increments: Vec<Part>,
}

impl Manifest {
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut manifest = Self::default();
        for (line, number) in text.split(|&byte| byte == b'\n').zip(1..) {
            let line = line.trim_ascii();
            if line.starts_with(SUM.as_bytes()) && line != manifest.sum_line().as_bytes() {
                let reason = "the lines above do not match this sum; if you edited them, remove it";
                return Err(Error::Manifest { line: number, reason });
            }
            if !line.is_empty() && !line.starts_with(b"#") {
                manifest.add(line).map_err(|reason| Error::Manifest { line: number, reason })?;
            }
        }
        if manifest.parts().next().is_none() {
            return Err(Error::Manifest { line: 1, reason: "the manifest lists no files" });
        }
        Ok(manifest)
    }

    fn add(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let words = split_words(line).map_err(|_| "unbalanced quotes")?;
        let words: Vec<_> = words.as_request().iter().collect();
        let field = |name: &str| {
            let mut pairs = words.chunks_exact(2);
            let pair = pairs.find(|pair| pair[0].eq_ignore_ascii_case(name.as_bytes()));
            let value = pair.map(|pair| String::from_utf8_lossy(pair[1]));
            value.ok_or("expected `file NAME seq NUMBER type LETTER`")
        };
        let name = field("file")?.into_owned();
        if name.contains(['/', '\\']) {
            return Err("a file's name must not be a path");
        }
        let sequence = field("seq")?.parse::<u32>().map_err(|_| "`seq` is not a number")?.into();
        let part = Part { name, sequence };
        match &*field("type")?.to_ascii_lowercase() {
            "b" if self.base.is_some() => return Err("a second base file"),
            "b" => self.base = Some(part),
            "i" if self.increments.last().is_some_and(|last| last.sequence >= sequence) => {
                return Err("the files are out of order");
            }
            "i" => self.increments.push(part),
            // A file that a rewrite has replaced.
            "h" => {}
            _ => return Err("`type` must be b, i or h"),
        }
        Ok(())
    }

    /// The file's text.
    pub(crate) fn to_summed_string(&self) -> String {
        format!("{self}{}\n", self.sum_line())
    }

    /// It covers what the lines mean, so that their spacing and ends do not matter.
    fn sum_line(&self) -> String {
        format!("{SUM}{:08x}", crc32fast::hash(self.to_string().as_bytes()))
    }

    /// The files in the order in which they load.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.base.iter().chain(&self.increments)
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = self.base.iter().map(|part| (part, 'b'));
        for (part, kind) in base.chain(self.increments.iter().map(|part| (part, 'i'))) {
            let is_plain = part.name.bytes().all(|b| b.is_ascii_graphic() && !b"\"'".contains(&b));
            let name = if is_plain { part.name.clone() } else { quote(part.name.as_bytes()) };
            writeln!(formatter, "file {name} seq {} type {kind}", part.sequence)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edited_manifest_reads_like_a_clean_one() {
        let clean = "file \"my log\\n.1\" seq 1 type b\nfile b seq 2 type i\n";
        let edited = "\u{feff}# note\r\n\r\nFILE \"my log\\n.1\"\tseq 1 type B\r\n\
                      file old seq 1 type h\r\nseq 2 file b type i startoffset 7";
        assert_eq!(Manifest::parse(edited.as_bytes()).unwrap().to_string(), clean);
    }

    #[test]
    fn every_change_of_one_bit_is_refused_or_lists_the_same_files() {
        let manifest = Manifest::parse(b"file a seq 4 type b\nfile b seq 4 type i\n").unwrap();
        let text = manifest.to_summed_string();
        assert_eq!(Manifest::parse(text.replace('\n', "\r\n").as_bytes()).unwrap(), manifest);
        for (index, bit) in (0..text.len()).flat_map(|index| (0..8).map(move |bit| (index, bit))) {
            let mut changed = text.clone().into_bytes();
            changed[index] ^= 1 << bit;
            let is_harmless = Manifest::parse(&changed).ok().is_none_or(|found| found == manifest);
            assert!(is_harmless, "bit {bit} of byte {index}");
        }
    }

    #[test]
    fn a_wrong_line_is_named() {
        for wrong in ["file ../x seq 3 type i", "file c seq 2 type i", "file c seq 3", "file \"c"] {
            let text = format!("file b seq 2 type i\n{wrong}\n");
            let outcome = Manifest::parse(text.as_bytes());
            assert!(matches!(outcome, Err(Error::Manifest { line: 2, .. })), "{wrong}");
        }
    }
}
