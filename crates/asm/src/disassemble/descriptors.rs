//! Kernel descriptors as `.amdhsa_kernel` blocks.
//!
//! A block does more than give 64 bytes: it defines `NAME.kd` with the linkage that `NAME` has so
//! far, refers to `NAME`, and makes it protected. So it is used only where all that is so.

use hashbrown::{HashMap, HashSet};
use wavesmith_obj::descriptor::{Descriptor, Field, FileKernel};
use wavesmith_obj::elf::{Binding, RelocationKind, Symbol, SymbolKind};

use super::listing::Listing;
use super::names;
use super::program::{Part, Program, Spot};
use super::references::Reference;

const SIZE: u64 = Descriptor::SIZE as u64;

struct Block {
    /// The index of `NAME.kd`.
    symbol: usize,
    directives: Vec<(Field, u32)>,
    /// Whether they give every bit. Older compilers set some that are reserved.
    is_exact: bool,
    /// Whether `NAME.kd` differs from `NAME` in binding or visibility.
    has_own_linkage: bool,
}

/// The blocks of a program's kernels.
#[derive(Default)]
pub(super) struct Blocks {
    by_kernel: HashMap<usize, Block>,
    descriptor_symbols: HashSet<usize>,
    /// Each `NAME` and, if its own linkage must wait until after its block, its binding until then.
    code_symbols: HashMap<usize, Option<Binding>>,
}

impl Blocks {
    pub fn plan(program: &Program<'_>) -> Blocks {
        let mut blocks = Blocks::default();
        for (index, kernel) in program.kernels.iter().enumerate() {
            let Some((symbol, code)) = symbols_of(program, kernel) else {
                continue;
            };
            let named_bits = kernel.descriptor.without_reserved_bits();
            let Some(directives) = named_bits.directives(program.target, kernel.metadata.as_ref())
            else {
                continue;
            };
            let linkage = |symbol: &Symbol<'_>| (symbol.binding, symbol.visibility);
            let has_own_linkage = linkage(&kernel.symbol) != linkage(&program.symbols[code]);
            // A binding that has been given can change only from global to weak.
            let binding = |symbol| program.binding_in_source(symbol);
            let provisional = match (binding(&kernel.symbol), binding(&program.symbols[code])) {
                (Binding::Local, _) => Binding::Local,
                (_, Binding::Local) => continue,
                (own, other) if own == other => own,
                _ => Binding::Global,
            };
            let is_exact = named_bits == kernel.descriptor;
            blocks.by_kernel.insert(
                index,
                Block {
                    symbol,
                    directives,
                    is_exact,
                    has_own_linkage,
                },
            );
            blocks.descriptor_symbols.insert(symbol);
            blocks
                .code_symbols
                .insert(code, has_own_linkage.then_some(provisional));
        }
        blocks
    }

    pub fn defines(&self, symbol: usize) -> bool {
        self.descriptor_symbols.contains(&symbol)
    }

    pub fn provisional_binding(&self, symbol: usize) -> Option<Binding> {
        *self.code_symbols.get(&symbol)?
    }

    /// What a message calls the symbol with this index.
    pub fn noun(&self, index: usize, symbol: &Symbol<'_>) -> &'static str {
        match symbol.kind {
            _ if self.code_symbols.contains_key(&index) => "kernel",
            SymbolKind::FUNC => "function",
            _ => "data",
        }
    }
}

/// The indexes of `NAME.kd` and `NAME`, if a block can stand for the descriptor.
fn symbols_of(program: &Program<'_>, kernel: &FileKernel<'_>) -> Option<(usize, usize)> {
    let spot = program
        .spot_of(&kernel.symbol)
        .filter(|&spot| is_one_piece(program, spot))?;
    let descriptor = program.symbol_at(spot, |symbol| *symbol == kernel.symbol)?;
    let is_code = |symbol: &Symbol<'_>| symbol.name == kernel.name;
    let code = match kernel.entry {
        Some((section, offset)) => program.symbol_at(program.spot(section, offset)?, is_code)?,
        None => program
            .symbols
            .iter()
            .position(|symbol| is_code(symbol) && symbol.section().is_none())?,
    };
    let keeps_name =
        |index: usize| program.names[index] == names::spell(program.symbols[index].name);
    (keeps_name(descriptor) && keeps_name(code) && kernel.symbol.size == SIZE)
        .then_some((descriptor, code))
}

/// Whether the descriptor at `spot` has no label inside, and refers to nothing but its code.
fn is_one_piece(program: &Program<'_>, spot: Spot) -> bool {
    let part = &program.parts[spot.part];
    let next_mark = part
        .marks
        .partition_point(|&(offset, _)| offset <= spot.offset);
    let entry_field = spot.offset + Descriptor::ENTRY_OFFSET_POSITION as u64;
    part.marks
        .get(next_mark)
        .is_none_or(|&(offset, _)| offset >= spot.offset + SIZE)
        && match part.references_in(spot.offset, spot.offset + SIZE) {
            [
                (
                    field,
                    Reference::Relocated {
                        kind: RelocationKind::REL64,
                        ..
                    },
                ),
            ] => *field == entry_field,
            _ => false,
        }
}

impl Listing<'_, '_> {
    /// Prints the descriptor at `offset` if it has a block, and gives the bytes that took.
    pub(super) fn print_descriptor(&mut self, part: &Part<'_>, offset: u64, kernel: usize) -> u64 {
        let Some(block) = self.blocks.by_kernel.remove(&kernel) else {
            return 0;
        };
        let name = names::spell(self.program.kernels[kernel].name);
        if !block.is_exact {
            self.comment("This descriptor has reserved bits set, which no directive can do.");
            self.comment("Change the 1 to 0 to use the block below, which lacks only those bits.");
            self.line(".if 1");
            self.define_symbol(block.symbol, offset);
            self.print_data(part, offset, offset + SIZE);
            self.line(".else");
        }
        self.begin(format_args!("the descriptor of kernel {name}"));
        self.line(format_args!(".amdhsa_kernel {name}"));
        for (field, value) in block.directives {
            self.indented(format_args!("{} {value}", field.directive()));
        }
        self.line(".end_amdhsa_kernel");
        if block.has_own_linkage {
            self.print_linkage(block.symbol);
        }
        if !block.is_exact {
            self.line(".endif");
        }
        self.begin(format_args!("section {}", names::spell(part.section.name)));
        SIZE
    }
}
