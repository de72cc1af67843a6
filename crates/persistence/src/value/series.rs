//! Time series, as the value of RedisTimeSeries's module type. A series knows its own fields.

use redkite_keyspace::Structure;
use redkite_series::Series;

use super::codecs::{Codec, Frame, Holders};
use super::fields::{Writer, inner, read};

pub(super) const CODEC: Codec = Codec {
    type_name: Series::NAME,
    noun: "time series",
    frame: Frame::Module {
        name: Series::NAME,
        oldest: Series::OLDEST_STORED_VERSION,
        version: Series::STORED_VERSION,
    },
    holders: Holders::WithModule("timeseries"),
    commands: &["TS."],
    takes: |value| value.get::<Series>().is_some(),
    write: |out, value| inner::<Series>(&value).save(&mut Writer(out)),
    read: |input, version, _| {
        read(input, "a time series is malformed", version, |fields, version| {
            Series::load(fields, version)
        })
    },
};
