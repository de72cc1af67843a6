use std::collections::HashMap;

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_pages::Structure;
use redkite_sketches::*;

use crate::item;

/// Item `n` comes about `1 / n` as often as the first.
fn skewed(count: usize) -> impl Iterator<Item = u64> {
    let mut rng = SmallRng::seed_from_u64(1);
    (0..count).map(move |_| 10_000_f64.powf(rng.random()) as u64)
}

#[test]
fn a_portable_bloom_filter_keeps_its_rate_and_reloads_from_runs() {
    let mut settings = BloomSettings::default();
    settings.capacity = 10_000;
    let mut filter = BloomFilter::portable(settings).unwrap();
    (0..50_000).for_each(|number| _ = filter.insert(&item(number)).unwrap());
    let (mut loaded, mut offset) = (BloomFilter::from_header(&filter.header()).unwrap(), 0);
    while let Some((end, run)) = filter.run_from(offset, 10_000) {
        loaded.load_chunk(end - run.len() as u64, &run).unwrap();
        offset = end;
    }
    assert!(loaded.is_portable() && (0..50_000).all(|number| loaded.contains(&item(number))));
    assert!((50_000..90_000).filter(|&number| loaded.contains(&item(number))).count() < 400);
}

#[test]
fn a_cuckoo_filter_never_denies_an_item_as_it_grows_and_shrinks() {
    for (bucket_size, expansion) in [(1, 1), (2, 2), (7, 1)] {
        let mut settings = CuckooSettings::default();
        (settings.capacity, settings.bucket_size, settings.expansion) =
            (9000, bucket_size, expansion);
        let mut filter = CuckooFilter::new(settings).unwrap();
        (0..40_000).for_each(|number| filter.insert(&item(number)).unwrap());
        let frozen = filter.clone();
        assert!((2000..40_000).all(|number| filter.remove(&item(number))));
        assert!((0..2000).all(|number| filter.contains(&item(number))));
        assert!(filter.layers() < frozen.layers() && filter.len() == 2000);
        assert!((0..40_000).all(|number| frozen.contains(&item(number))));
    }
}

#[test]
fn a_full_cuckoo_filter_loses_nothing_to_a_refused_item() {
    let mut settings = CuckooSettings::default();
    settings.expansion = 0;
    let mut filter = CuckooFilter::new(settings).unwrap();
    let kept: Vec<_> = (0..3000).map(item).filter(|item| filter.insert(item).is_ok()).collect();
    assert!((900..=1024).contains(&kept.len()) && kept.iter().all(|item| filter.contains(item)));
}

#[test]
fn count_min_errs_only_upwards_and_merges_exactly() {
    let mut halves = [(); 2].map(|()| CountMin::with_error(0.0005, 0.01).unwrap());
    let (mut whole, mut counts) = (halves[0].clone(), HashMap::<u64, u32>::new());
    for (turn, number) in skewed(50_000).enumerate() {
        halves[turn % 2].add(&item(number), 1);
        whole.add(&item(number), 1);
        *counts.entry(number).or_default() += 1;
    }
    let merged = CountMin::weighted_sum(&[(&halves[0], 1), (&halves[1], 1)]).unwrap();
    for (number, count) in counts {
        assert!((count..=count + 25).contains(&whole.count(&item(number))));
        assert_eq!(merged.count(&item(number)), whole.count(&item(number)));
    }
}

#[test]
fn top_k_finds_the_leaders_one_at_a_time_or_in_bulk() {
    for times in [1, 1000] {
        let mut settings = TopKSettings::new(10);
        (settings.width, settings.depth) = (200, 4);
        let mut top = TopK::new(settings).unwrap();
        skewed(50_000).for_each(|number| drop(top.add(&item(number), times)));
        let list = top.list();
        assert!(list.len() == 10 && list[0].0 == item(1), "{list:?}");
        assert!((1..=6).all(|number| top.contains(&item(number))), "{list:?}");
    }
}

#[test]
fn a_t_digest_is_most_exact_at_its_ends() {
    let mut rng = SmallRng::seed_from_u64(1);
    let mut values: Vec<f64> = (0..100_000).map(|_| -rng.random::<f64>().ln()).collect();
    let mut digest = TDigest::new(100).unwrap();
    values.iter().for_each(|&value| digest.add(value).unwrap());
    values.sort_by(f64::total_cmp);
    for (fraction, slack) in [(0.001, 0.0003), (0.5, 0.01), (0.99, 0.001), (0.9999, 0.00003)] {
        let estimate = digest.estimate(|all| all.quantile(fraction)).unwrap();
        let found = values.partition_point(|&value| value < estimate) as f64 / 100_000.0;
        assert!((found - fraction).abs() <= slack, "{found} for {fraction}");
    }
}

#[test]
fn a_t_digest_takes_one_observation_and_extreme_ones() {
    let mut digest = TDigest::new(1).unwrap();
    digest.add(5.0).unwrap();
    assert_eq!(
        digest.estimate(|all| [all.cdf(4.0), all.cdf(5.0), all.quantile(0.5)]),
        Some([0.0, 0.5, 5.0])
    );
    (0..200).for_each(|turn| digest.add([f64::MAX, f64::MIN][turn % 2]).unwrap());
    assert!(digest.estimate(|all| all.quantile(0.5)).unwrap().is_finite());
}

#[test]
fn a_huge_sketch_costs_nothing_until_written_and_a_larger_is_refused() {
    assert!(CountMin::new(1 << 28, 4).unwrap().heap_bytes() < 1000);
    assert_eq!(CountMin::new(1 << 28, 5).unwrap_err(), SketchError::TooLarge);
    assert_eq!(TopK::new(TopKSettings::new(u32::MAX)).unwrap_err(), SketchError::TooLarge);
    assert_eq!(TDigest::new(u64::MAX).unwrap_err(), SketchError::TooLarge);
}
