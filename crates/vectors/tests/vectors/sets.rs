//! Named sets, and their way to a file and back.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_vectors::set::{Filter, Loader, Quantization, Similar, VectorSet};

/// A set after random writes, and the attributes that each of its members should have.
fn churned(quantization: Quantization) -> (VectorSet, BTreeMap<Vec<u8>, Vec<u8>>) {
    let rng = &mut SmallRng::seed_from_u64(1);
    let (mut set, mut model) = (VectorSet::new(70, quantization, 6), BTreeMap::new());
    for step in 0..2500 {
        let name = rng.random_range(0..900).to_string().into_bytes();
        let attributes = format!(r#"{{"step":{step}}}"#).into_bytes();
        match rng.random_range(0..5) {
            0 => assert_eq!(set.remove(&name), model.remove(&name).is_some()),
            1 => {
                assert_eq!(set.set_attributes(&name, &attributes), model.contains_key(&name));
                model.entry(name).and_modify(|held| *held = attributes);
            }
            _ => {
                let vector: Vec<_> = (0..70).map(|_| rng.random_range(-1.0..1.0)).collect();
                assert_eq!(set.add(&name, &vector, 30), Ok(!model.contains_key(&name)));
                model.entry(name).or_default();
            }
        }
    }
    (set, model)
}

fn check(set: &VectorSet, model: &BTreeMap<Vec<u8>, Vec<u8>>) {
    assert_eq!(set.len(), model.len());
    assert_eq!(set.with_attributes(), model.values().filter(|text| !text.is_empty()).count());
    let mut found_itself = 0;
    for (rank, (name, attributes)) in model.iter().enumerate() {
        let member = set.at(rank).unwrap();
        assert_eq!(
            (member.name(), member.attributes().unwrap_or_default()),
            (&name[..], &attributes[..])
        );
        found_itself += usize::from(
            set.similar(&member.vector(), &Similar::default()).unwrap()[0].0.name() == name,
        );
    }
    assert!(found_itself * 100 >= model.len() * 99, "{found_itself} of {}", model.len());
}

#[test]
fn a_set_matches_a_map_and_is_saved_with_every_link_both_ways() {
    for quantization in [Quantization::None, Quantization::Q8, Quantization::Binary] {
        let (set, model) = churned(quantization);
        check(&set, &model);
        let (mut loader, mut edges) =
            (Loader::new(VectorSet::new(70, quantization, 6)), BTreeSet::new());
        for (member, id, layers) in set.unpack() {
            let layers: Vec<_> = layers.into_iter().map(|layer| layer.links).collect();
            for (layer, links) in layers.iter().enumerate() {
                assert!(links.iter().all(|&to| to != id && edges.insert((layer, id, to))));
            }
            let texts = (member.name(), member.attributes().unwrap_or_default());
            loader.push(texts, member.quantized(), id, &layers).unwrap();
        }
        assert!(edges.iter().all(|&(layer, from, to)| edges.contains(&(layer, to, from))));
        check(&loader.finish().unwrap(), &model);
    }
}

#[test]
fn a_filter_may_nest_deeply_but_not_without_end() {
    let nested = |depth| format!("{}.a{}", "(!".repeat(depth), ")".repeat(depth));
    assert!(Filter::parse(nested(5000).as_bytes()).unwrap().passes(br#"{"a":1}"#));
    assert!(Filter::parse(nested(1_000_000).as_bytes()).is_err());
}
