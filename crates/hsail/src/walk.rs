//! Looking at what a module holds.

use std::fmt::{self, Display, Formatter};

use crate::brig::{self, Brig, CONSTANT, CodeOffset, Entry, Header};
use crate::module::Module;
use crate::print::Printer;
use crate::table::Table;
use crate::vocabulary::{Linkage, Vocabulary};

impl Module {
    /// The name in its `module` directive, with the `&`.
    pub fn name(&self) -> &str {
        self.view().text(self.header().name)
    }

    /// `base` or `full`.
    pub fn profile(&self) -> &'static str {
        self.header().profile.word()
    }

    /// `small` or `large`.
    pub fn machine_model(&self) -> &'static str {
        self.header().model.word()
    }

    /// Its kernels. Each stands once: as its definition, or else as its first declaration.
    pub fn kernels(&self) -> impl Iterator<Item = Executable<'_>> {
        self.executables(|entry| matches!(entry, Entry::Kernel(_)))
    }

    /// Its functions, direct and indirect, each once.
    pub fn functions(&self) -> impl Iterator<Item = Executable<'_>> {
        self.executables(Entry::is_function)
    }

    /// Its variables at module scope, each once.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        let brig = self.view();
        self.symbols()
            .filter_map(move |(_, entry)| Variable::of(brig, entry))
    }

    fn header(&self) -> Header {
        self.view().header().unwrap_or_default()
    }

    fn executables(&self, is_wanted: fn(&Entry) -> bool) -> impl Iterator<Item = Executable<'_>> {
        let brig = self.view();
        let symbols = self.symbols().filter(move |(_, entry)| is_wanted(entry));
        symbols.map(move |(offset, _)| Executable { brig, offset })
    }

    fn symbols(&self) -> impl Iterator<Item = (CodeOffset, Entry)> {
        let brig = self.view();
        let symbols = brig.symbols();
        brig.statements()
            .filter(move |(offset, _)| symbols.get(brig.name(*offset)) == Some(offset))
    }
}

/// A kernel or a function.
#[derive(Clone, Copy)]
pub struct Executable<'a> {
    brig: Brig<'a>,
    offset: CodeOffset,
}

impl<'a> Executable<'a> {
    /// Its name, with the `&`.
    pub fn name(&self) -> &'a str {
        self.brig.name(self.offset)
    }

    /// Whether it has its body here, and is not just declared.
    pub fn is_definition(&self) -> bool {
        !self.brig.entry(self.offset).is_declaration()
    }

    /// Whether other modules can see it: it is written with `prog`.
    pub fn has_program_linkage(&self) -> bool {
        self.brig.entry(self.offset).linkage() == Some(Linkage::PROGRAM)
    }

    /// Its output arguments. A kernel has none.
    pub fn outputs(&self) -> impl Iterator<Item = Variable<'a>> + use<'a> {
        let [outputs, _] = self.brig.formal_arguments(self.offset);
        Variable::all(self.brig, self.brig.entries(outputs))
    }

    /// Its input arguments.
    pub fn inputs(&self) -> impl Iterator<Item = Variable<'a>> + use<'a> {
        let [_, inputs] = self.brig.formal_arguments(self.offset);
        Variable::all(self.brig, self.brig.entries(inputs))
    }

    /// The variables of its body, those of arg blocks included.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'a>> + use<'a> {
        Variable::all(self.brig, self.body())
    }

    /// Its instructions.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let brig = self.brig;
        self.body().filter_map(move |(_, entry)| match entry {
            Entry::Instruction(stored) => Some(Instruction { brig, stored }),
            _ => None,
        })
    }

    fn body(&self) -> impl Iterator<Item = (CodeOffset, Entry)> + use<'a> {
        let entry = self.brig.entry(self.offset);
        let executable = entry.executable().copied().unwrap_or_default();
        self.brig.entries(executable.body..executable.end)
    }
}

/// A variable or a formal argument. It prints as its declaration.
#[derive(Clone, Copy)]
pub struct Variable<'a> {
    brig: Brig<'a>,
    stored: brig::Variable,
}

impl<'a> Variable<'a> {
    fn of(brig: Brig<'a>, entry: Entry) -> Option<Variable<'a>> {
        match entry {
            Entry::Variable(stored) => Some(Variable { brig, stored }),
            _ => None,
        }
    }

    fn all(
        brig: Brig<'a>,
        entries: impl Iterator<Item = (CodeOffset, Entry)>,
    ) -> impl Iterator<Item = Variable<'a>> {
        entries.filter_map(move |(_, entry)| Variable::of(brig, entry))
    }

    /// Its name, with the `&` or the `%`.
    pub fn name(&self) -> &'a str {
        self.brig.text(self.stored.name)
    }

    /// Its segment, such as `global` or `kernarg`.
    pub fn segment(&self) -> &'static str {
        self.stored.segment.word()
    }

    /// Its type, or that of its elements, such as `u32`.
    pub fn element_type(&self) -> &'static str {
        self.stored.data_type.element().word()
    }

    /// The number of elements if it is an array: zero if that is not stated.
    pub fn array_length(&self) -> Option<u64> {
        let stored = &self.stored;
        stored.data_type.is_array().then_some(stored.length)
    }

    /// Its size in bytes, if that is known.
    pub fn size(&self) -> Option<u64> {
        self.stored.bytes().filter(|_| !self.stored.is_flexible())
    }

    /// Its alignment in bytes.
    pub fn alignment(&self) -> u64 {
        self.stored.alignment.bytes()
    }

    /// Whether it is defined here, and not just declared.
    pub fn is_definition(&self) -> bool {
        !Entry::Variable(self.stored).is_declaration()
    }

    /// Whether it is written with `const`.
    pub fn is_const(&self) -> bool {
        self.stored.flags & CONSTANT != 0
    }

    /// Whether other modules can see it: it is written with `prog`.
    pub fn has_program_linkage(&self) -> bool {
        self.stored.linkage == Linkage::PROGRAM
    }
}

/// An instruction. It prints as HSAIL text.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    brig: Brig<'a>,
    stored: brig::Instruction,
}

impl<'a> Instruction<'a> {
    /// Its name without suffixes, such as `ld`.
    pub fn opcode(&self) -> &'static str {
        Table::get().of(&self.stored).name
    }

    /// Its name with its suffixes, such as `ld_global_u32`.
    pub fn mnemonic(&self) -> String {
        Printer::part(self.brig, |printer| printer.mnemonic(&self.stored))
    }

    /// The text of each operand. Those of a call are in BRIG's order: outputs, target, inputs.
    pub fn operands(&self) -> impl Iterator<Item = String> + use<'a> {
        let brig = self.brig;
        let operands = brig.operand_list(self.stored.operands);
        operands.map(move |operand| Printer::part(brig, |printer| printer.operand(operand)))
    }
}

impl Display for Variable<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.pad(&Printer::part(self.brig, |it| it.declarator(&self.stored)))
    }
}

impl Display for Instruction<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.pad(&Printer::part(self.brig, |it| it.instruction(&self.stored)))
    }
}

impl fmt::Debug for Executable<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "Executable({})", self.name())
    }
}

impl fmt::Debug for Variable<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "Variable({self})")
    }
}

impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "Instruction({self})")
    }
}
