//! The forms and their indexes as files for the `isa` crate to include.
//!
//! Long lists of numbers are written as little-endian 16-bit words, which compile in no time.

use std::fmt::Debug;
use std::hash::Hash;
use std::path::Path;

use wavesmith_isa_layout::Shape;

use crate::forms::{Forms, Numbered};
use crate::gpus::Gpus;
use crate::index;
use crate::table::{Error, camel_case};

type File = (&'static str, Vec<u8>);

pub(crate) fn files(forms: &Forms, gpus: &Gpus) -> Result<Vec<File>, Error> {
    let generations = gpus.generations.len();
    let by_mnemonic = index::by_mnemonic(forms, generations);
    let (families, by_bits) = index::by_bits(forms)?;
    let mut gpu_sets = Numbered::default();
    let mut records = Vec::new();
    for form in &forms.forms {
        let set = gpu_sets.number(form.gpus);
        records.extend([
            form.operation,
            form.shape,
            form.opcode as usize,
            form.name,
            set,
        ]);
    }

    let (mut slots, mut modifiers) = (SharedLists::default(), SharedLists::default());
    let shapes: Vec<Shape> = (forms.shapes.values.iter())
        .map(|blueprint| Shape {
            slots: slots.add(&blueprint.slots),
            modifiers: modifiers.add(&blueprint.modifiers),
            ..blueprint.shape
        })
        .collect();

    let mut source = array("SHAPES", "Shape", &shapes);
    let ignored: Vec<_> = forms.shapes.values.iter().map(|it| it.ignored).collect();
    source += &array("IGNORED_BITS", "Words", &ignored);
    source += &array("SLOTS", "Slot", &slots.distinct.values);
    source += &array("MODIFIER_SLOTS", "ModifierSlot", &modifiers.distinct.values);
    source += &array("GPU_SETS", "u64", &gpu_sets.values);
    source += &families_source(&families, generations);
    let (mnemonic_source, mnemonic_starts) = text("MNEMONIC", &forms.mnemonics.values);
    let (operation_source, operation_starts) = text("OPERATION", &forms.operations.values);
    source += &(mnemonic_source + &operation_source);

    let word_lists = [
        ("forms.bin", records),
        ("slots.bin", slots.items),
        ("modifiers.bin", modifiers.items),
        ("mnemonic_starts.bin", mnemonic_starts),
        ("operation_starts.bin", operation_starts),
        ("by_spelling.bin", index::by_spelling(forms)),
        ("by_operation.bin", index::by_operation(forms, generations)),
        ("by_mnemonic_starts.bin", by_mnemonic.starts),
        ("by_mnemonic.bin", by_mnemonic.items),
        ("by_bits_starts.bin", by_bits.starts),
        ("by_bits.bin", by_bits.items),
    ];
    let mut files = vec![
        ("forms.rs", source.into_bytes()),
        (
            "operations.rs",
            operations_source(&forms.operations.values).into_bytes(),
        ),
    ];
    for (name, numbers) in word_lists {
        files.push((name, words(name, &numbers)?));
    }
    Ok(files)
}

/// Lists of values as lists of their numbers. Equal lists are stored once.
struct SharedLists<T> {
    distinct: Numbered<T>,
    lists: Numbered<Vec<usize>>,
    starts: Vec<usize>,
    items: Vec<usize>,
}

impl<T> Default for SharedLists<T> {
    fn default() -> Self {
        SharedLists {
            distinct: Numbered::default(),
            lists: Numbered::default(),
            starts: Vec::new(),
            items: Vec::new(),
        }
    }
}

impl<T: Copy + Eq + Hash> SharedLists<T> {
    /// Where the list starts and ends among the items.
    fn add(&mut self, values: &[T]) -> [u16; 2] {
        let numbers: Vec<usize> = values
            .iter()
            .map(|&value| self.distinct.number(value))
            .collect();
        let list = self.lists.number(numbers.clone());
        if list == self.starts.len() {
            self.starts.push(self.items.len());
            self.items.extend(numbers);
        }
        let start = self.starts[list];
        [start, start + values.len()].map(|place| u16::try_from(place).expect("under 65,536 slots"))
    }
}

fn words(name: &str, numbers: &[usize]) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    for &number in numbers {
        let too_large =
            |_| Error::in_file(Path::new(name), "the tables have outgrown 16-bit indexes");
        bytes.extend(u16::try_from(number).map_err(too_large)?.to_le_bytes());
    }
    Ok(bytes)
}

pub(crate) fn array(name: &str, element: &str, values: &[impl Debug]) -> String {
    let rows: String = values.iter().map(|value| format!("{value:?},\n")).collect();
    format!(
        "static {name}: [{element}; {}] = [\n{rows}];\n",
        values.len()
    )
}

/// All the names in one string, and where each starts.
fn text(prefix: &str, names: &[&str]) -> (String, Vec<usize>) {
    let ends = names.iter().scan(0, |end, name| {
        *end += name.len();
        Some(*end)
    });
    let source = format!(
        "const {prefix}_COUNT: usize = {};\nconst {prefix}_TEXT: &str = {:?};\n",
        names.len(),
        names.concat(),
    );
    (source, [0].into_iter().chain(ends).collect())
}

fn families_source(families: &[index::Family], generations: usize) -> String {
    let rows: Vec<_> = (families.iter())
        .map(|family| {
            (
                family.prefix,
                family.opcode,
                family.first_list as u32,
                family.dwords,
            )
        })
        .collect();
    let start = |generation| families.partition_point(|family| family.generation < generation);
    let starts: Vec<usize> = (0..=generations).map(start).collect();
    array("FAMILIES", "Family", &rows) + &array("FAMILY_STARTS", "usize", &starts)
}

fn operations_source(names: &[&str]) -> String {
    let variant = |name: &&str| format!("/// `{name}`\n{},\n", camel_case(name));
    let path = |name: &&str| format!("Operation::{},\n", camel_case(name));
    format!(
        "/// What an instruction does, whatever its encoding. It is named after its first mnemonic.\n\
         #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]\n\
         #[non_exhaustive]\npub enum Operation {{\n{}}}\n\
         pub(crate) static OPERATIONS: [Operation; {}] = [\n{}];\n",
        names.iter().map(variant).collect::<String>(),
        names.len(),
        names.iter().map(path).collect::<String>(),
    )
}
