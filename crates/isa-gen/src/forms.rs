//! Forms: one operation in one shape, with its opcode and name on a set of GPUs.

use std::collections::HashMap;
use std::hash::Hash;

use wavesmith_isa_layout::{Accepts, Implicit, Trait};

use crate::draft::Blueprint;
use crate::formats::Formats;
use crate::gpus::{GpuSet, Gpus};
use crate::operations::{Group, Operation};
use crate::rules;
use crate::scope::Scope;
use crate::table::Error;

/// Distinct values, numbered in the order in which they came.
pub(crate) struct Numbered<T> {
    pub values: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered {
            values: Vec::new(),
            numbers: HashMap::new(),
        }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    pub fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}

pub(crate) struct Form<'a> {
    pub source: &'a Operation,
    pub generation: usize,
    pub gpus: GpuSet,
    pub operation: usize,
    pub shape: usize,
    pub opcode: u32,
    /// The mnemonic that is printed.
    pub name: usize,
    /// The other mnemonics that are read.
    pub aliases: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Forms<'a> {
    pub forms: Vec<Form<'a>>,
    pub shapes: Numbered<Blueprint>,
    pub operations: Numbered<&'a str>,
    pub mnemonics: Numbered<&'a str>,
}

/// The shapes of a group on a class of GPUs, by the traits that an operation's own row adds.
struct GroupShapes {
    blueprints: Vec<Blueprint>,
    numbers: HashMap<u64, Vec<usize>>,
}

impl<'a> Forms<'a> {
    pub fn expand(groups: &'a [Group], formats: &Formats, gpus: &Gpus) -> Result<Self, Error> {
        let mut all = Forms::default();
        for generation in 0..gpus.generations.len() {
            for group in groups {
                let operations = group.operations.iter();
                let mut left = operations.fold(0, |set, operation| {
                    set | operation.gpus_in(generation, gpus)
                });
                while left != 0 {
                    let scope = Scope::first_of(left, gpus);
                    all.expand_class(group, generation, formats, &scope)?;
                    left &= !scope.class();
                }
            }
        }
        Ok(all)
    }

    fn expand_class(
        &mut self,
        group: &'a Group,
        generation: usize,
        formats: &Formats,
        scope: &Scope,
    ) -> Result<(), Error> {
        let blueprints = rules::shapes(group, formats, scope).map_err(|fault| {
            group
                .header
                .error(format!("on {}, {fault}", scope.gpu_name()))
        })?;
        let mut shapes = GroupShapes {
            blueprints,
            numbers: HashMap::new(),
        };
        // The class must be settled before the first form takes it as its set of GPUs.
        for attribute in group
            .operations
            .iter()
            .flat_map(|operation| &operation.attributes)
        {
            scope.is_in(attribute.gpus);
        }
        for operation in &group.operations {
            let Some((opcode, set)) = operation.opcodes[generation] else {
                continue;
            };
            if set & scope.class() == 0 {
                continue;
            }
            let (name, aliases) = self.mnemonics_of(operation, group, scope);
            let number = self.operations.number(&operation.name);
            for shape in self.shapes_of(operation, &mut shapes, scope) {
                let blueprint = &self.shapes.values[shape];
                let opcode = opcode + blueprint.opcode_offset;
                if opcode >> blueprint.shape.opcode.width() != 0 {
                    return Err(operation
                        .row
                        .error(format!("opcode {opcode:#x} does not fit its field")));
                }
                self.forms.push(Form {
                    source: operation,
                    generation,
                    gpus: set & scope.class(),
                    operation: number,
                    shape,
                    opcode,
                    name,
                    aliases: aliases.clone(),
                });
            }
        }
        Ok(())
    }

    /// The printed mnemonic and the others. A row's own name stays readable after a `name=`.
    fn mnemonics_of(
        &mut self,
        operation: &'a Operation,
        group: &Group,
        scope: &Scope,
    ) -> (usize, Vec<usize>) {
        let values = |key| {
            let holding = operation
                .attributes_named(key)
                .filter(|attribute| scope.is_in(attribute.gpus));
            holding.map(|attribute| attribute.value.as_str())
        };
        let own = operation.name.as_str();
        let printed = values("name").next().unwrap_or(own);
        let keeps_own = printed != own && group.format != "dual" && values("not").next().is_none();
        let aliases = values("alias").chain(keeps_own.then_some(own));
        let aliases = aliases.map(|alias| self.mnemonics.number(alias)).collect();
        (self.mnemonics.number(printed), aliases)
    }

    fn shapes_of(
        &mut self,
        operation: &Operation,
        shapes: &mut GroupShapes,
        scope: &Scope,
    ) -> Vec<usize> {
        let holding = operation
            .attributes
            .iter()
            .filter(|attribute| scope.is_in(attribute.gpus));
        let traits = holding.filter_map(|attribute| Trait::from_name(&attribute.name));
        let traits = traits.fold(0, |set, known| set | 1 << known as u8);
        let number_all = || {
            let marked = shapes
                .blueprints
                .iter()
                .map(|blueprint| with_traits(blueprint, traits));
            marked
                .map(|blueprint| self.shapes.number(blueprint))
                .collect()
        };
        shapes
            .numbers
            .entry(traits)
            .or_insert_with(number_all)
            .clone()
    }
}

fn with_traits(blueprint: &Blueprint, traits: u64) -> Blueprint {
    let mut marked = blueprint.clone();
    marked.shape.traits |= traits;
    if traits >> Trait::Reversed as u8 & 1 != 0 {
        for slot in &mut marked.slots {
            slot.accepts = slot.accepts.without(Accepts::LDS_DIRECT);
        }
    }
    if traits >> Trait::OneLane as u8 & 1 != 0 {
        marked.shape.reads = marked.shape.reads.without(Implicit::EXEC);
    }
    marked
}
