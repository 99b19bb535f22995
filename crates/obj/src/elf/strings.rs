//! String tables in which a string that ends another shares its bytes.

use std::cmp::{Ordering, Reverse};

/// The positions of `strings` in the order in which LLVM stores them: descending, read backwards.
/// That puts each string right after one that ends with it, if there is one.
pub(crate) fn tail_order(strings: &[&[u8]]) -> impl Iterator<Item = usize> + use<> {
    let keyed = |(index, string): (usize, &&[u8])| (Reverse(tail_key(string)), index as u32);
    let mut order: Vec<_> = strings.iter().enumerate().map(keyed).collect();
    order.sort_unstable_by_key(|&(key, _)| key);
    for tie in order.chunk_by_mut(|a, b| a.0 == b.0) {
        tie.sort_unstable_by(|a, b| {
            compare_backwards(strings[b.1 as usize], strings[a.1 as usize])
        });
    }
    order.into_iter().map(|(_, index)| index as usize)
}

/// The last eight bytes, as a number that sorts as they do when read backwards.
#[inline]
fn tail_key(string: &[u8]) -> u64 {
    match string.last_chunk() {
        Some(&tail) => u64::from_le_bytes(tail),
        None => string
            .iter()
            .fold(0, |key, &byte| key >> 8 | u64::from(byte) << 56),
    }
}

fn compare_backwards(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while let (Some((a_rest, &a_tail)), Some((b_rest, &b_tail))) =
        (a.split_last_chunk(), b.split_last_chunk())
    {
        if a_tail != b_tail {
            return u64::from_le_bytes(a_tail).cmp(&u64::from_le_bytes(b_tail));
        }
        (a, b) = (a_rest, b_rest);
    }
    a.iter().rev().cmp(b.iter().rev())
}

/// An ELF string table of `names`, and the offset of each name in it.
pub(super) fn string_table(names: &[&[u8]]) -> (Vec<u8>, Vec<u32>) {
    let mut table = Vec::with_capacity(1 + names.iter().map(|name| name.len() + 1).sum::<usize>());
    table.push(0);
    let mut offsets = vec![0; names.len()];
    let mut previous: &[u8] = b"";
    for index in tail_order(names) {
        let name = names[index];
        if name.is_empty() {
            continue;
        }
        if !previous.ends_with(name) {
            table.extend_from_slice(name);
            table.push(0);
            previous = name;
        }
        offsets[index] = (table.len() - 1 - name.len()) as u32;
    }
    (table, offsets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_is_that_of_the_reversed_strings() {
        let words = [
            "",
            "a",
            "ba",
            "label_0001",
            "my_label_0001",
            "xy_label_0001",
            "l_0001",
            "a",
            "label_00010",
        ];
        let mut expected = words.map(str::as_bytes);
        let strings = expected;
        expected.sort_by(|a, b| b.iter().rev().cmp(a.iter().rev()));
        let sorted: Vec<_> = tail_order(&strings).map(|index| strings[index]).collect();
        assert_eq!(sorted, expected);
    }
}
