//! The indexes that lead from a mnemonic, an operation or some bits to a few forms.

use std::cmp::Reverse;

use wavesmith_isa_layout::{Encoding, Field, Shape, Trait, mnemonic_hash};

use crate::forms::{Form, Forms};
use crate::table::Error;

/// Marks an empty place in an index.
pub(crate) const NONE: usize = u16::MAX as usize;

/// Lists laid end to end, with where each starts and, at the end, where the last one stops.
#[derive(Default)]
pub(crate) struct Lists {
    pub starts: Vec<usize>,
    pub items: Vec<usize>,
}

impl Lists {
    fn new(lists: Vec<Vec<usize>>) -> Self {
        let mut all = Lists::default();
        for list in lists {
            all.starts.push(all.items.len());
            all.items.extend(list);
        }
        all.starts.push(all.items.len());
        all
    }
}

/// The forms of a generation whose top bits are alike and whose opcode lies in the same place.
#[derive(Debug)]
pub(crate) struct Family {
    pub generation: usize,
    pub prefix: (u32, u32),
    pub opcode: Field,
    /// The list of its opcode 0.
    pub first_list: usize,
    /// The size of its shortest form.
    pub dwords: u8,
}

/// An open-addressed hash table of the mnemonics.
pub(crate) fn by_spelling(forms: &Forms) -> Vec<usize> {
    let size = (forms.mnemonics.values.len() * 3).next_power_of_two();
    let mut table = vec![NONE; size];
    for (number, name) in forms.mnemonics.values.iter().enumerate() {
        let mut place = mnemonic_hash(name.as_bytes()) as usize % size;
        while table[place] != NONE {
            place = (place + 1) % size;
        }
        table[place] = number;
    }
    table
}

/// For each generation and mnemonic, the forms in the order in which they are tried.
pub(crate) fn by_mnemonic(forms: &Forms, generations: usize) -> Lists {
    let count = forms.mnemonics.values.len();
    let mut lists = vec![Vec::new(); generations * count];
    for (number, form) in forms.forms.iter().enumerate() {
        for name in form.aliases.iter().chain([&form.name]) {
            lists[form.generation * count + name].push(number);
        }
    }
    for list in &mut lists {
        list.sort_by_key(|&number| {
            forms.shapes.values[forms.forms[number].shape]
                .shape
                .encoding
        });
    }
    Lists::new(lists)
}

/// For each generation and operation, the mnemonic that issues it alone.
pub(crate) fn by_operation(forms: &Forms, generations: usize) -> Vec<usize> {
    let count = forms.operations.values.len();
    let mut names = vec![NONE; generations * count];
    for form in &forms.forms {
        let shape = &forms.shapes.values[form.shape].shape;
        let name = &mut names[form.generation * count + form.operation];
        if shape.encoding != Encoding::Dual && (*name == NONE || !is_spelling(shape)) {
            *name = form.name;
        }
    }
    names
}

fn is_spelling(shape: &Shape) -> bool {
    shape.traits >> Trait::Spelling as u8 & 1 != 0
}

/// The families in the order in which they are tried, and the forms of each opcode in each.
pub(crate) fn by_bits(forms: &Forms) -> Result<(Vec<Family>, Lists), Error> {
    let mut families: Vec<Family> = Vec::new();
    let mut lists: Vec<Vec<usize>> = Vec::new();
    for (number, form) in forms.forms.iter().enumerate() {
        let blueprint = &forms.shapes.values[form.shape];
        if is_spelling(&blueprint.shape) {
            continue;
        }
        let key = (form.generation, blueprint.prefix, blueprint.shape.opcode);
        let known = families
            .iter()
            .rposition(|family| (family.generation, family.prefix, family.opcode) == key);
        let index = known.unwrap_or_else(|| {
            let (generation, prefix, opcode) = key;
            let first_list = lists.len();
            families.push(Family {
                generation,
                prefix,
                opcode,
                first_list,
                dwords: u8::MAX,
            });
            lists.resize(first_list + (1 << opcode.width()), Vec::new());
            families.len() - 1
        });
        let family = &mut families[index];
        family.dwords = family.dwords.min(blueprint.shape.dwords);
        let list = &mut lists[family.first_list + form.opcode as usize];
        if let Some(&other) = list
            .iter()
            .find(|&&other| clash(forms, form, &forms.forms[other]))
        {
            let other = forms.forms[other].source;
            let message = format!(
                "opcode {:#x} is also that of {} at {}",
                form.opcode, other.name, other.row.place
            );
            return Err(form.source.row.error(message));
        }
        list.push(number);
    }
    // A scaled multiplication starts with a whole other instruction, so it must be tried first.
    families.sort_by_key(|family| (family.generation, Reverse(family.opcode.pieces[0].0 / 32)));
    Ok((families, Lists::new(lists)))
}

/// Whether the bits of two forms with one opcode could be taken for either operation.
fn clash(forms: &Forms, one: &Form, other: &Form) -> bool {
    let shape = |form: &Form| &forms.shapes.values[form.shape].shape;
    let (first, second) = (shape(one), shape(other));
    let told_apart = (0..first.fixed.0.len()).any(|word| {
        (first.initial.0[word] ^ second.initial.0[word])
            & first.fixed.0[word]
            & second.fixed.0[word]
            != 0
    });
    one.operation != other.operation && one.gpus & other.gpus != 0 && !told_apart
}
