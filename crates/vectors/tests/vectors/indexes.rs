//! Both kinds of index, under random writes.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_vectors::{Element, Error, Index, Metric, Neighbor, Space};

const DIMENSIONS: usize = 8;

fn draw(rng: &mut SmallRng, element: Element) -> Vec<u8> {
    element.encode((0..DIMENSIONS).map(|_| rng.random_range(-100.0..100.0)))
}

fn labels(found: Vec<Neighbor>) -> Vec<u32> {
    found.into_iter().map(|neighbor| neighbor.label).collect()
}

/// A graph and a flat index of the same `len` vectors.
fn pair(rng: &mut SmallRng, len: u32) -> [Index; 2] {
    let space = Space::new(Element::F32, DIMENSIONS, Metric::L2);
    let mut pair = [Index::hnsw(space, 8, 40), Index::flat(space)];
    (0..len).for_each(|label| insert(&mut pair, label, &draw(rng, Element::F32)));
    pair
}

fn insert(pair: &mut [Index; 2], label: u32, blob: &[u8]) {
    pair.iter_mut().for_each(|index| index.insert(label, blob).unwrap());
}

fn recall(
    rng: &mut SmallRng,
    [graph, flat]: &[Index; 2],
    filter: Option<&dyn Fn(u32) -> bool>,
) -> f64 {
    let hits = (0..50).map(|_| {
        let query = flat.query(&draw(rng, Element::F32)).unwrap();
        let exact = labels(flat.nearest(&query, 10, 0, filter));
        let found = labels(graph.nearest(&query, 10, 30, filter));
        assert!(found.len() == 10 && found.iter().all(|&label| flat.contains(label)));
        found.iter().filter(|label| exact.contains(label)).count()
    });
    hits.sum::<usize>() as f64 / 500.0
}

#[test]
fn a_flat_index_matches_plain_arithmetic_in_every_space() {
    let rng = &mut SmallRng::seed_from_u64(1);
    use Element::*;
    for element in [F32, F64, F16, BF16, I8, U8] {
        for metric in [Metric::L2, Metric::InnerProduct, Metric::Cosine] {
            let mut index = Index::flat(Space::new(element, DIMENSIONS, metric));
            let mut model = BTreeMap::<u32, Vec<Vec<u8>>>::new();
            for _ in 0..200 {
                let (label, blob) = (rng.random_range(0..40), draw(rng, element));
                if rng.random_bool(0.3) {
                    assert_eq!(index.remove(label), model.remove(&label).is_some());
                } else {
                    index.insert(label, &blob).unwrap();
                    model.entry(label).or_default().push(blob);
                }
            }
            let target = draw(rng, element);
            let dot = |a: &[u8], b: &[u8]| -> f64 {
                element.decode(a).zip(element.decode(b)).map(|(a, b)| a * b).sum()
            };
            let distance = |blob: &Vec<u8>| {
                let (both, own, its) = (dot(blob, &target), dot(blob, blob), dot(&target, &target));
                match metric {
                    Metric::L2 => own + its - 2.0 * both,
                    Metric::InnerProduct => 1.0 - both,
                    _ => 1.0 - both / (own * its).sqrt().max(1e-9),
                }
            };
            let nearest =
                |blobs: &Vec<Vec<u8>>| blobs.iter().map(distance).fold(f64::MAX, f64::min);
            let mut expected: Vec<_> = model.values().map(nearest).collect();
            expected.sort_by(f64::total_cmp);
            let found = index.nearest(&index.query(&target).unwrap(), 12, 0, None);
            assert_eq!(found.len(), 12);
            for (found, expected) in found.iter().zip(expected) {
                let blobs = &model[&found.label];
                assert!(
                    index.holds(found.label, &blobs.iter().map(Vec::as_slice).collect::<Vec<_>>())
                );
                for distance in [found.distance, nearest(blobs)] {
                    assert!((distance - expected).abs() < 1e-5 * expected.abs().max(1.0));
                }
            }
        }
    }
}

#[test]
fn a_graph_keeps_its_recall_under_filters_and_churn_and_never_changes_a_clone() {
    let rng = &mut SmallRng::seed_from_u64(2);
    let mut pair = pair(rng, 3000);
    let (frozen, bytes) = (pair.clone(), pair[0].heap_bytes());
    for share in [1, 2, 100] {
        assert!(recall(rng, &pair, Some(&|label| label % share == 0)) >= 0.95, "1 in {share}");
    }
    for _ in 0..6000 {
        let label = rng.random_range(0..3000);
        pair.iter_mut().for_each(|index| assert!(index.remove(label)));
        insert(&mut pair, label, &draw(rng, Element::F32));
    }
    assert!(recall(rng, &pair, None) >= 0.95);
    assert!(pair[0].heap_bytes() < bytes + bytes / 20);
    for label in 400..3000 {
        pair.iter_mut().for_each(|index| assert!(index.remove(label)));
    }
    assert!(recall(rng, &pair, None) >= 0.95);
    assert!(pair[0].heap_bytes() < bytes / 3);
    assert!(recall(rng, &frozen, None) >= 0.95);
    (0..400).for_each(|label| assert!(pair[0].remove(label)));
    assert_eq!(pair[0].heap_bytes(), 0);
}

/// Far from the origin, the high halves of the numbers say nothing about who is near whom.
#[test]
fn long_vectors_are_found_with_exact_distances_wherever_they_lie() {
    let rng = &mut SmallRng::seed_from_u64(6);
    for (metric, centre) in [(Metric::L2, 0.0), (Metric::Cosine, 0.0), (Metric::L2, 5000.0)] {
        let mut draw = || {
            let few: [f64; 6] = std::array::from_fn(|_| rng.random_range(-1.0..1.0));
            Element::F32.encode((0..130).map(|at| centre + few[at % 6]))
        };
        let mut index = Index::hnsw(Space::new(Element::F32, 130, metric), 8, 40);
        let blobs: Vec<_> = (0..1000).map(|_| draw()).collect();
        (0..).zip(&blobs).for_each(|(label, blob)| index.insert(label, blob).unwrap());
        assert!(index.holds(7, &[&blobs[7]]));
        let wide = Space::new(Element::F64, 130, metric);
        let widen = |blob: &[u8]| Element::F64.encode(Element::F32.decode(blob));
        let mut hits = 0;
        for target in (0..30).map(|_| draw()) {
            let query = index.query(&target).unwrap();
            let exact = index.nearest_among(&query, 10, 0..1000);
            let truth = wide.distance(&widen(&target), &widen(&blobs[exact[0].label as usize]));
            assert!((exact[0].distance - truth).abs() < 1e-5 * truth.max(1.0));
            hits +=
                index.nearest(&query, 10, 30, None).iter().filter(|it| exact.contains(it)).count();
        }
        assert!(hits >= 290, "{metric:?} around {centre}: {hits} of 300");
    }
}

#[test]
fn many_copies_of_one_vector_hide_nothing() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let (mut pair, copy) = (pair(rng, 0), draw(rng, Element::F32));
    (0..500).for_each(|label| insert(&mut pair, label, &copy));
    (500..1500).for_each(|label| insert(&mut pair, label, &draw(rng, Element::F32)));
    let query = pair[0].query(&copy).unwrap();
    assert!(pair[0].nearest(&query, 10, 10, None).iter().all(|near| near.distance == 0.0));
    assert!(recall(rng, &pair, Some(&|label| label >= 500)) >= 0.95);
    (0..500).step_by(2).for_each(|label| assert!(pair[0].remove(label)));
    assert_eq!(pair[0].within(&query, 0.0, 0.0).len(), 250);
}

#[test]
fn a_range_search_finds_what_a_scan_does() {
    let rng = &mut SmallRng::seed_from_u64(4);
    let [graph, flat] = pair(rng, 2000);
    let query = flat.query(&draw(rng, Element::F32)).unwrap();
    for count in [1, 100, 2000] {
        let exact = flat.nearest(&query, count, 0, None);
        assert_eq!(graph.within(&query, exact[count - 1].distance, 0.1), exact);
    }
    assert_eq!(graph.nearest_among(&query, 5, 0..2000), flat.nearest(&query, 5, 0, None));
}

#[test]
fn a_loaded_graph_answers_as_the_saved_one_and_damage_is_refused() {
    let rng = &mut SmallRng::seed_from_u64(5);
    let space = Space::new(Element::F32, DIMENSIONS, Metric::Cosine);
    let blobs: Vec<_> = (0..1200).map(|_| draw(rng, Element::F32)).collect();
    let mut index = Index::hnsw(space, 6, 30);
    (0..).zip(&blobs).for_each(|(at, blob)| index.insert(at % 600, blob).unwrap());
    (0..600).step_by(7).for_each(|label| assert!(index.remove(label)));
    let mut bytes = Vec::new();
    index.save_graph(&mut bytes, |label| label + 5);
    let blob = |label: u32, nth: usize| blobs.get((label as usize).checked_sub(5)? + 600 * nth);
    let loaded = Index::load_graph(space, 6, 30, &bytes, blob).unwrap();
    for blob in &blobs[..50] {
        let query = index.query(blob).unwrap();
        let shifted = labels(index.nearest(&query, 5, 60, None)).into_iter().map(|label| label + 5);
        assert!(shifted.eq(labels(loaded.nearest(&query, 5, 60, None))));
    }
    let refusal = |m, bytes: &[u8]| Index::load_graph(space, m, 30, bytes, blob).err();
    assert_eq!(refusal(7, &bytes), Some(Error::Malformed));
    assert_eq!(refusal(6, &bytes[..bytes.len() - 4]), Some(Error::Malformed));
    *bytes.last_mut().unwrap() = 0x7f;
    assert_eq!(refusal(6, &bytes), Some(Error::Malformed));
}
