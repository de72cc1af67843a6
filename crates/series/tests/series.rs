//! A series against a plain map of times to values.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_pages::{FieldReader, FieldWriter, Structure};
use redkite_series::*;

/// The stored form, with each number as eight bytes.
#[derive(Default)]
struct Fields(Vec<Vec<u8>>, usize);

impl FieldWriter for Fields {
    fn integer(&mut self, number: u64) {
        self.0.push(number.to_le_bytes().into());
    }

    fn float(&mut self, number: f64) {
        FieldWriter::integer(self, number.to_bits());
    }

    fn string<'a>(&mut self, len: u64, parts: impl Iterator<Item = &'a [u8]>) {
        self.0.push(parts.flatten().copied().collect());
        assert_eq!(self.0[self.0.len() - 1].len() as u64, len);
    }
}

impl FieldReader for Fields {
    fn integer(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(FieldReader::string(self)?.try_into().ok()?))
    }

    fn float(&mut self) -> Option<f64> {
        FieldReader::integer(self).map(f64::from_bits)
    }

    fn string(&mut self) -> Option<&[u8]> {
        self.1 += 1;
        self.0.get(self.1 - 1).map(Vec::as_slice)
    }
}

fn saved(series: &Series) -> Fields {
    let mut fields = Fields::default();
    series.save(&mut fields);
    fields
}

fn reloaded(series: &Series) -> Series {
    Series::load(&mut saved(series), Series::STORED_VERSION).unwrap()
}

fn small_chunks() -> Series {
    let mut series = Series::default();
    (series.settings.chunk_bytes, series.settings.duplicates) = (256, Duplicates::Last);
    // No change is small enough to be ignored.
    series.settings.ignored_change = -1.0;
    series
}

fn run(query: &Query, series: &Series) -> Vec<(u64, f64)> {
    query.run(series, None).unwrap().iter().map(|(time, row)| (time, row[0])).collect()
}

fn all(series: &Series) -> Vec<(u64, f64)> {
    run(&Query::between(0, u64::MAX), series)
}

#[test]
fn matches_a_map_and_never_changes_a_clone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let (mut series, mut model, mut frozen) = (small_chunks(), BTreeMap::new(), Vec::new());
    for step in 0..6000 {
        let last = series.last().map_or(0, |last| last.time);
        let jump = 1 << rng.random_range(0..if step % 50 == 0 { 45 } else { 8 });
        let time = if rng.random_bool(0.8) {
            last + rng.random_range(0..=jump)
        } else {
            rng.random_range(0..=last)
        };
        let value = [rng.random(), 7.0, -f64::from(step), f64::from_bits(rng.random::<u64>() >> 2)];
        match rng.random_range(0..100) {
            0 => {
                let times = time..=time + last / 50;
                assert_eq!(
                    series.remove(times.clone()).unwrap().0,
                    model.extract_if(times, |_, _| true).count()
                );
            }
            1 if step % 4 == 0 => frozen.push((series.clone(), model.clone())),
            _ => {
                let value = value[rng.random_range(0..4)];
                series.add(Sample { time, value }, None).unwrap();
                model.insert(time, value);
            }
        }
    }
    for (mut series, model) in frozen {
        assert_eq!(series.retained(), (model.len(), model.keys().next().copied()));
        series.settings.stores_compressed = rng.random();
        assert_eq!(all(&reloaded(&series)), all(&series));
        assert!(all(&series).into_iter().eq(model));
    }
}

#[test]
fn retention_bounds_the_memory() {
    let mut series = small_chunks();
    series.settings.retention = 500;
    for time in 0..50_000 {
        series.add(Sample { time, value: (time % 17) as f64 }, None).unwrap();
        assert!(series.heap_bytes() < 3000);
    }
    assert_eq!(series.retained(), (501, Some(49_499)));
    assert_eq!(series.add(Sample { time: 49_498, value: 0.0 }, None), Err(Error::TooOld));
}

#[test]
fn a_rule_gives_what_a_query_does_across_chunks_and_reloads() {
    let mut rng = SmallRng::seed_from_u64(2);
    for &aggregator in Aggregator::ALL.iter().filter(|&&it| it != Aggregator::CountNan) {
        let (mut source, mut target, buckets) =
            (small_chunks(), small_chunks(), Buckets::new(300, 7));
        source.add_rule(Rule::new(b"target", aggregator, buckets));
        for step in 0..1000 {
            let sample =
                Sample { time: step * step / 50 + step, value: rng.random_range(-9..99).into() };
            source
                .add(sample, None)
                .unwrap()
                .updates
                .into_iter()
                .for_each(|(_, it)| target.apply(it));
            if step % 97 == 0 {
                source = reloaded(&source);
            }
        }
        let mut query = Query::between(0, u64::MAX);
        query.aggregation = Some(Aggregation::new(vec![aggregator], buckets));
        let (expected, found) = (run(&query, &source), all(&target));
        assert_eq!(expected.len(), found.len() + 1);
        for (expected, found) in expected.iter().zip(found) {
            assert!(expected.0 == found.0 && (expected.1 - found.1).abs() < 1e-9, "{aggregator:?}");
        }
    }
}

#[test]
fn a_vast_gap_is_refused_at_once_unless_few_rows_are_wanted() {
    let mut series = Series::default();
    [0, u64::MAX]
        .into_iter()
        .for_each(|time| _ = series.add(Sample { time, value: 1.0 }, None).unwrap());
    for aggregator in [Aggregator::Sum, Aggregator::Twa] {
        let mut query = Query::between(0, u64::MAX);
        query
            .aggregation
            .insert(Aggregation::new(vec![aggregator], Buckets::new(1, 0)))
            .most_empty = 1000;
        assert_eq!(query.run(&series, None).unwrap_err(), Error::TooManyBuckets);
        query.limit = 3;
        assert_eq!(run(&query, &series).len(), 3);
    }
}

#[test]
fn damaged_fields_are_refused_or_harmless() {
    let (mut rng, mut series) = (SmallRng::seed_from_u64(3), small_chunks());
    Aggregator::ALL
        .iter()
        .for_each(|&it| series.add_rule(Rule::new(b"d", it, Buckets::new(10, 0))));
    (0..60).for_each(|time| _ = series.add(Sample { time: time * 3, value: rng.random() }, None));
    for _ in 0..3000 {
        let mut fields = saved(&series);
        let at = rng.random_range(0..fields.0.len());
        fields.0[at].iter_mut().for_each(|byte| *byte = [0, 255, *byte, rng.random()][at % 4]);
        if let Some(mut loaded) = Series::load(&mut fields, Series::STORED_VERSION) {
            _ = loaded.add(Sample { time: rng.random_range(0..400), value: 1.0 }, None);
            _ = loaded.remove(rng.random_range(0..400)..=400);
            assert!(all(&loaded).is_sorted_by_key(|(time, _)| time));
        }
    }
}
