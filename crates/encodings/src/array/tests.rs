use std::collections::BTreeMap;

use rand::{Rng, SeedableRng, rngs::SmallRng};

use super::*;

fn listed(array: &Array, indexes: RangeInclusive<u64>, is_reversed: bool) -> Vec<(u64, Vec<u8>)> {
    let mut all = Vec::new();
    array.scan(indexes, is_reversed, |index, element| {
        all.push((index, element.to_vec()));
        ControlFlow::Continue(())
    });
    all
}

#[test]
fn matches_a_map_and_never_changes_a_clone() {
    let mut rng = SmallRng::seed_from_u64(1);
    for stride in [1, 40, 1 << 50] {
        let (mut array, mut model, mut frozen) = (Array::default(), BTreeMap::new(), Vec::new());
        for step in 0..5000 {
            let index = rng.random_range(0..1500) * stride;
            let indexes = index..=index + rng.random_range(0..300) * stride;
            match rng.random_range(0..200) {
                0 => assert_eq!(
                    array.remove(indexes.clone()),
                    model.extract_if(indexes, |_, _| true).count()
                ),
                1 => frozen.push((array.clone(), model.clone())),
                2..6 => {
                    let expected =
                        model.range(indexes.clone()).rev().map(|(&at, it)| (at, Vec::clone(it)));
                    assert!(listed(&array, indexes, true).into_iter().eq(expected));
                }
                6..30 => {
                    assert_eq!(array.remove(index..=index), model.remove(&index).iter().count())
                }
                _ => {
                    let element = match step % 4 {
                        0 => format!("{:e}", rng.random::<f32>() - 0.5),
                        1 => step.to_string(),
                        2 => "7".repeat(rng.random_range(0..140)),
                        _ => "x ".repeat(rng.random_range(0..70)),
                    };
                    assert_eq!(
                        array.set(index, element.as_bytes()),
                        model.insert(index, element.into()).is_none()
                    );
                }
            }
            array.with(index, |element| assert_eq!(element, model.get(&index).map(|it| &it[..])));
        }
        for (array, model) in frozen {
            assert_eq!(array.end(), model.keys().next_back().map_or(0, |last| last + 1));
            assert!(listed(&array, 0..=u64::MAX, false).into_iter().eq(model));
        }
    }
}

#[test]
fn numbers_in_a_row_take_under_eight_bytes_each() {
    let mut array = Array::default();
    (0..20_000).for_each(|index| _ = array.set(index, (index * 397).to_string().as_bytes()));
    assert!(array.heap_bytes() < 8 * 20_000, "{}", array.heap_bytes());
}
