//! The bits of sums of products, as `data/sums.txt` has them.

use wavesmith_isa::matrix::{Part, Product, Slot};
use wavesmith_isa::{Capability, Operation, Target};

use crate::build;
use crate::registers::{self, State};

/// Fills the registers from `first` on with `items` in each lane, and gives the operand's text.
fn fill(
    state: &mut State,
    target: Target,
    (file, first): (char, u32),
    (items, stride): (u32, u32),
    code: impl Fn(Slot) -> u32,
) -> String {
    for item in 0..items {
        let (register, shift) = (first + item * stride / 32, item * stride % 32);
        let lanes = target.wave_size.lanes();
        let row = state.entry(format!("{file}{register}"));
        let row = row.or_insert_with(|| vec![0; lanes as usize]);
        for (word, lane) in row.iter_mut().zip(0..) {
            *word |= code(Slot { lane, item }) << shift;
        }
    }
    format!("{file}[{first}:{}]", first + (items * stride - 1) / 32)
}

/// Every row of A is `a`, every column of B is `b` and all of C is `c`, so all of D is `d`.
fn check(target: Target, row: &str) {
    let (instruction, numbers) = row.split_once(" | ").unwrap();
    let (mnemonic, modifiers) = instruction.split_once(' ').unwrap_or((instruction, ""));
    let columns: Vec<Vec<&str>> = numbers
        .split(" | ")
        .map(|it| it.split(' ').collect())
        .collect();
    let operation = Operation::from_mnemonic(mnemonic, target.gpu).unwrap();
    let product = Product::all(target).find(|it| it.operation() == operation);
    let sums = if product.is_some() && target.gpu.has(Capability::Agprs) {
        'a'
    } else {
        'v'
    };
    let place = |state: &mut State, part: Part, registers| {
        let codes = &columns[part as usize];
        let code = |index: u32| u32::from_str_radix(codes[index as usize], 16).unwrap();
        let bits = 4 * codes[0].len() as u32;
        let Some(product) = product else {
            return fill(state, target, registers, (codes.len() as u32, bits), |it| {
                code(it.item)
            });
        };
        let is_spaced = product.spaces_results() && matches!(part, Part::C | Part::D);
        let layout = product.layout(part);
        let shape = (layout.items(), if is_spaced { 32 } else { bits });
        let element = |slot| layout.coordinates(slot).map_or(0, |at| code(at.depth));
        fill(state, target, registers, shape, element)
    };
    let (mut state, mut expected) = (State::new(), State::new());
    let a = place(&mut state, Part::A, ('v', 0));
    let b = place(&mut state, Part::B, ('v', 32));
    let c = place(&mut state, Part::C, (sums, 64));
    place(&mut expected, Part::D, (sums, 64));
    let program = format!("{mnemonic} {c}, {a}, {b}, {c} {modifiers}");
    let found = registers::run(target, &program, &state, false).unwrap();
    for (name, words) in &expected {
        assert!(
            found[name] == *words,
            "{target}: {row} gave {:x}",
            found[name][0]
        );
    }
}

#[test]
fn products_are_added_as_each_gpu_does() {
    let mut target = None;
    let rows = include_str!("data/sums.txt").lines();
    for row in rows.filter(|row| !row.is_empty() && !row.starts_with('#')) {
        match row.strip_prefix('[') {
            Some(name) => target = Some(build::target(name.trim_end_matches(']'))),
            None => check(target.unwrap(), row),
        }
    }
}
