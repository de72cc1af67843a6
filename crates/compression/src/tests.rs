use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{Compressor, Tally, Totals};

/// Records that share a vocabulary, and repeat nothing within themselves.
fn records(vocabulary: u64) -> impl FnMut() -> Vec<u8> {
    let mut rng = SmallRng::seed_from_u64(vocabulary);
    let word = |_| (0..24).map(|_| rng.random_range('a'..='z')).collect::<String>();
    let names: Vec<_> = (0..30).map(word).collect();
    move || {
        let fields = names.iter().map(|name| format!("\"{name}\":{},", rng.random_range(0..1000)));
        format!("{{{}}}", fields.collect::<String>()).into_bytes()
    }
}

fn gain(compressor: &mut Compressor, mut record: impl FnMut() -> Vec<u8>, count: usize) -> f64 {
    let (mut plain, mut stored) = (0, 0);
    for _ in 0..count {
        let value = record();
        let compressed = compressor.compress(b"order:1", 7, &value);
        plain += value.len();
        stored += compressed.as_ref().map_or(value.len(), |it| it.heap_bytes());
        assert!(compressed.is_none_or(|it| it.label() == 7 && it.to_vec() == value));
    }
    plain as f64 / stored as f64
}

#[test]
fn a_dictionary_is_trained_once_there_are_samples_enough() {
    let (mut compressor, mut record) = (Compressor::new(Tally::default()), records(1));
    assert_eq!(gain(&mut compressor, &mut record, 100), 1.0);
    assert!(!compressor.end_round(), "too few to be worth a dictionary");
    assert_eq!(gain(&mut compressor, &mut record, 300), 1.0);
    assert!(compressor.end_round());
    assert!(gain(&mut compressor, &mut record, 100) > 3.0);
}

#[test]
fn a_class_whose_data_drifts_learns_again_and_frees_its_old_dictionary() {
    let tally = Tally::default();
    let mut compressor = Compressor::new(tally.clone()).without_training();
    assert!(gain(&mut compressor, records(1), 2000) > 2.5);
    assert!(gain(&mut compressor, records(2), 100) < 1.5);
    gain(&mut compressor, records(2), 11_000);
    assert!(gain(&mut compressor, records(2), 100) > 2.5);
    assert_eq!(tally.totals().dictionaries, 1);
}

#[test]
fn random_bytes_are_left_alone() {
    let (tally, mut rng) = (Tally::default(), SmallRng::seed_from_u64(3));
    let mut compressor = Compressor::new(tally.clone()).without_training();
    let noise = || (0..rng.random_range(300..2000)).map(|_| rng.random()).collect();
    assert_eq!(gain(&mut compressor, noise, 500), 1.0);
    assert_eq!(tally.totals(), Totals::default());
}

#[test]
fn a_value_that_starts_like_a_dictionary_is_only_data() {
    let mut compressor = Compressor::new(Tally::default()).forced();
    let value = [&0xEC30_A437_u32.to_le_bytes()[..], &[9; 200]].concat();
    assert_eq!(compressor.compress(b"", 0, &value).unwrap().bytes(), value);
}

#[test]
fn the_tally_follows_opening_closing_and_dropping() {
    let (tally, plain) = (Tally::default(), records(4)());
    let mut compressor = Compressor::new(tally.clone()).forced();
    let mut value = compressor.compress(b"k", 0, &plain).unwrap();
    drop(compressor);
    assert_eq!((value.take_reads(), tally.totals().plain_bytes), (None, plain.len()));

    assert_eq!([value.bytes(), value.bytes()], [&plain; 2]);
    assert_eq!([value.take_reads(), value.take_reads()], [Some(2), Some(0)]);
    let frozen = value.clone();
    value.close();
    assert!(value.take_reads().is_none() && tally.opened_bytes() >= plain.len());
    drop(frozen);
    assert_eq!((tally.opened_bytes(), tally.totals().values), (0, 1));
    drop(value);
    assert_eq!(tally.totals(), Totals::default());
}
