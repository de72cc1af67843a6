//! A series as RedisTimeSeries stores it. `docs/file-formats.md` lists the fields.

mod chunks;
mod rules;

use redkite_pages::{FieldReader, FieldWriter};

use crate::{Duplicates, Series, Settings};

const PLAIN: u64 = 1;
const COMPRESSED: u64 = 2;

fn write_string(out: &mut impl FieldWriter, bytes: &[u8]) {
    out.string(bytes.len() as u64, [bytes].into_iter());
}

impl Series {
    /// The version of the stored form that [`save`](Self::save) writes.
    pub const STORED_VERSION: u64 = 9;
    /// The oldest version that [`load`](Self::load) reads.
    pub const OLDEST_STORED_VERSION: u64 = 5;

    /// Writes it as RedisTimeSeries stores it.
    pub fn save(&self, out: &mut impl FieldWriter) {
        let (settings, last) = (self.settings, self.last().unwrap_or_default());
        write_string(out, &self.name);
        let form = if settings.stores_compressed { COMPRESSED } else { PLAIN };
        out.integers([settings.retention, settings.chunk_bytes.into(), form, last.time]);
        out.float(last.value);
        out.integers([
            self.samples.len() as u64,
            settings.duplicates as u64,
            self.source.is_some().into(),
        ]);
        self.source.iter().for_each(|source| write_string(out, source));
        out.integer(settings.ignored_time);
        out.float(settings.ignored_change);
        out.integer(self.labels.iter().count() as u64);
        for (name, value) in self.labels.iter() {
            write_string(out, name);
            write_string(out, value);
        }
        out.integer(self.rules.len() as u64);
        self.rules.iter().for_each(|rule| rules::save(rule, out));
        chunks::save(self, out);
    }

    /// Reads what RedisTimeSeries stored in `version`, unless it is malformed.
    pub fn load(fields: &mut impl FieldReader, version: u64) -> Option<Self> {
        let name = fields.string()?.into();
        let (retention, chunk_bytes, form) =
            (fields.integer()?, fields.narrow()?, fields.integer()?);
        let (_last_time, _last_value, _count) =
            (fields.integer()?, fields.float()?, fields.integer()?);
        let duplicates = match fields.narrow::<usize>()?.checked_sub(1) {
            Some(index) => *Duplicates::ALL.get(index)?,
            None => Duplicates::default(),
        };
        let source = if fields.integer()? == 0 { None } else { Some(fields.string()?.into()) };
        let (ignored_time, ignored_change) =
            if version >= 8 { (fields.integer()?, fields.float()?) } else { (0, 0.0) };
        let stores_compressed = form & PLAIN == 0;
        let settings = Settings {
            retention,
            chunk_bytes,
            stores_compressed,
            duplicates,
            ignored_time,
            ignored_change,
        };
        let labels = (0..fields.integer()?)
            .map(|_| Some((fields.string()?.to_vec(), fields.string()?.to_vec())));
        let labels = labels.collect::<Option<_>>()?;
        let rules =
            (0..fields.integer()?).map(|_| rules::load(fields, version)).collect::<Option<_>>()?;
        let mut series = Self { name, settings, labels, rules, source, ..Self::default() };
        chunks::load(&mut series, fields)?;
        Some(series)
    }
}
