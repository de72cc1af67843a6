use std::collections::VecDeque;

use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

use super::*;

#[test]
fn matches_a_deque_across_conversions_and_never_changes_a_clone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let limits = crate::limits_with(|it| it.list_node = 12);
    let (mut list, mut model) = (List::default(), VecDeque::<Vec<u8>>::new());
    let mut frozen = Vec::new();
    let elements = [&b""[..], b"a", b"7", b"-1000", b"1000", b"\xc1\xe8\x03", &[b'x'; 900]];
    for _ in 0..10_000 {
        let element = *elements.choose(&mut rng).unwrap();
        let end = *[End::Front, End::Back].choose(&mut rng).unwrap();
        let (index, count) = (rng.random_range(0..=model.len()), rng.random_range(0..5));
        let mut matches: Vec<_> = (0..model.len()).filter(|&at| model[at] == element).collect();
        if end == End::Back {
            matches.reverse();
        }
        assert_eq!(list.positions(element, end, usize::MAX).collect::<Vec<_>>(), matches);
        match rng.random_range(0..20) {
            0 => frozen.push((list.clone(), model.clone())),
            1..5 => list.pop(end, count, &limits, |popped| {
                let expected = if end == End::Front { model.pop_front() } else { model.pop_back() };
                assert_eq!(expected.unwrap(), popped);
            }),
            5..7 => {
                matches.truncate(count);
                matches.sort_unstable();
                matches.iter().rev().for_each(|&at| drop(model.remove(at)));
                assert_eq!(list.remove(element, end, count, &limits), matches.len());
            }
            7..10 => {
                let slot = model.get_mut(index).map(|slot| *slot = element.to_vec());
                assert_eq!(list.set(index, element, &limits), slot.is_some());
            }
            10..14 => {
                list.insert(index, element, &limits);
                model.insert(index, element.to_vec());
            }
            _ => {
                list.push(end, element, &limits);
                model.insert(if end == End::Front { 0 } else { model.len() }, element.to_vec());
            }
        }
        assert_eq!(list.get(index).as_deref(), model.get(index).map(Vec::as_slice));
        let mut seen = Vec::new();
        list.for_each_in(index..index + count, |element| seen.push(element.to_vec()));
        assert!(seen.iter().eq(model.iter().skip(index).take(count)));
        if let Some((form, bytes)) = list.packed() {
            list = List::from_packed(form, bytes);
        }
    }
    assert!(frozen.iter().any(|(list, _)| list.encoding() == "quicklist"));
    for (list, model) in frozen {
        let mut seen = VecDeque::new();
        list.drain(|element| seen.push_back(element.to_vec()));
        assert_eq!(seen, model);
    }
}

#[test]
fn converts_past_the_limit_and_back_at_half_of_it() {
    let limits = crate::limits_with(|it| it.list_node = 4);
    let mut list = List::default();
    for len in 1..=5 {
        list.push(End::Back, b"x", &limits);
        assert_eq!(list.encoding(), if len <= 4 { "listpack" } else { "quicklist" });
    }
    for len in (1..5).rev() {
        list.discard(End::Front, 1, &limits);
        assert_eq!(list.encoding(), if len <= 2 { "listpack" } else { "quicklist" });
    }
}
