//! A fast path for the replicas in a JSON dump, each of which differs from the one before in a few names and numbers.
//!
//! Comparing text is many times faster than parsing it, so only the values that differ are parsed. It gives up on any
//! other difference. A property test holds it to the full parser's results.

use jiter::Jiter;

use super::{Data, Tree, json};

/// A scalar value that is written differently.
struct ChangedScalar {
    index: u32,
    data: Data,
    /// How far all text behind it has moved.
    shift: i32,
}

/// The tree of `text`, made out of `model`, if the two differ only in scalar values.
pub(super) fn parse<'t>(model: Tree<'t>, text: &'t str) -> Option<Tree<'t>> {
    let is_one_value = model.slots.first()?.next as usize == model.slots.len();
    let old = (model.is_json && is_one_value).then_some(model.text.as_bytes())?;
    let (new, mut tree) = (text.as_bytes(), Tree { text, ..model });
    let mut changes: Vec<ChangedScalar> = Vec::new();
    let (mut old_done, mut new_done, mut unchanged) = (0, 0, 0);
    loop {
        let same = common_length(&old[old_done..], &new[new_done..]);
        let difference = old_done + same;
        if difference == old.len() && new_done + same == new.len() {
            break;
        }
        let before = tree.slots[unchanged..].partition_point(|slot| slot.start as usize <= difference);
        let index = unchanged + before.checked_sub(1)?;
        let slot = tree.slots[index];
        let is_key = old[slot.end as usize..].trim_ascii_start().starts_with(b":");
        // A number may differ by going on.
        if is_key || matches!(slot.data, Data::Map | Data::List) || difference > slot.end as usize {
            return None;
        }
        let start = new_done + (slot.start as usize - old_done);
        let mut tokens = Jiter::new(&new[start..]);
        let peek = tokens.peek().ok().filter(|_| tokens.current_index() == 0)?;
        let data = json::scalar(&mut tokens, peek, &mut tree).ok()?;
        (old_done, new_done, unchanged) = (slot.end as usize, start + tokens.current_index(), index + 1);
        changes.push(ChangedScalar { index: index as u32, data, shift: new_done as i32 - old_done as i32 });
    }
    apply(&changes, &mut tree);
    Some(tree)
}

fn common_length(one: &[u8], other: &[u8]) -> usize {
    let blocks = one.as_chunks::<32>().0.iter().zip(other.as_chunks::<32>().0).take_while(|(a, b)| a == b).count();
    let whole = blocks * 32;
    whole + one[whole..].iter().zip(&other[whole..]).take_while(|(a, b)| a == b).count()
}

fn apply(changes: &[ChangedScalar], tree: &mut Tree<'_>) {
    if changes.iter().any(|change| change.shift != 0) {
        let shift_after = |count: usize| count.checked_sub(1).map_or(0, |last| changes[last].shift);
        let mut passed = 0;
        for (index, slot) in (0..).zip(&mut tree.slots) {
            let shift = shift_after(passed);
            let holds_change = changes.get(passed).is_some_and(|next| next.index < slot.next);
            let inside = if holds_change { changes.partition_point(|one| one.index < slot.next) } else { passed };
            slot.start = slot.start.wrapping_add_signed(shift);
            slot.end = slot.end.wrapping_add_signed(shift_after(inside));
            if let Data::Verbatim(from, to) = &mut slot.data {
                (*from, *to) = (from.wrapping_add_signed(shift), to.wrapping_add_signed(shift));
            }
            passed += usize::from(holds_change && changes[passed].index == index);
        }
    }
    changes.iter().for_each(|change| tree.slots[change.index as usize].data = change.data);
    tree.changed = Some(changes.iter().map(|change| change.index).collect());
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed, TestRunner},
    };

    use super::*;

    /// One document with other values, of which a few are no JSON or change its shape.
    fn document() -> impl Strategy<Value = String> {
        let sound = &["1", "12", "-0.5", "1e3", "true", "null", "\"\"", "\"a\"", "\"ab\"", "\"é\\n\"", "\"a\\\":\""];
        let other = &["", " 1", "1 ", "01", "1x", "tru", "\"a", "\"\n\"", "[]", "{}", "1,2", "\"k\":1", "1}{\"a\":1"];
        let value = prop_oneof![30 => prop::sample::select(&sound[..]), 1 => prop::sample::select(&other[..])];
        let key = prop_oneof![20 => Just("b"), 1 => Just("a"), 1 => Just("c")];
        (prop::array::uniform5(value), key).prop_map(|([a, b, c, d, e], key)| {
            format!("\n {{\"a\": {a}, \"{key}\" :[{b},{{\"long enough to fill a block\":{c}}}, [], {d} ],\"z\":{e}}}")
        })
    }

    #[test]
    fn whatever_it_reads_the_full_parser_reads_the_same() {
        let accepted = std::cell::Cell::new(0);
        let config =
            Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&prop::array::uniform3(document()), |texts| {
            accepted.set(accepted.get() + Tree::assert_replicas_agree(texts.iter().map(String::as_str)));
            Ok(())
        });
        outcome.unwrap();
        assert!(accepted.get() > 3000, "only {} documents took the fast path", accepted.get());
    }
}
