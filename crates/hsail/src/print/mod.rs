//! From BRIG to HSAIL text, laid out as HSAILasm lays it out.

mod constant;
mod instruction;

use std::fmt::{self, Write};
use std::ops::Range;

use crate::brig::{
    Brig, CONSTANT, CodeOffset, Control, DataOffset, Entry, Executable, Header, Loc, Variable,
};
use crate::vocabulary::{Allocation, Linkage, Model, Segment};

/// How floating-point constants are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloatStyle {
    /// Their bits: `0F3fc00000`.
    #[default]
    Bits,
    /// As in C99: `0x1.8p0f`.
    Hex,
    /// `1.5f`.
    Decimal,
}

/// How a module is written as text.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TextOptions {
    /// The style of floating-point constants. A value that the style cannot give back exactly is
    /// written as its bits.
    pub floats: FloatStyle,
    /// Writes HSAILasm's very text, even where that does not assemble to the same module again.
    pub as_hsailasm: bool,
}

pub fn module(brig: Brig<'_>, options: TextOptions) -> String {
    let mut printer = Printer::new(brig, options);
    printer.out.reserve(2 * brig.code_range().end.0 as usize);
    printer.statements(brig.code_range());
    printer.out
}

pub struct Printer<'a> {
    brig: Brig<'a>,
    options: TextOptions,
    /// Found when it is first needed, since the module's header may be far in.
    model: Option<Model>,
    indent: usize,
    out: String,
}

impl<'a> Printer<'a> {
    fn new(brig: Brig<'a>, options: TextOptions) -> Printer<'a> {
        Printer {
            brig,
            options,
            model: None,
            indent: 0,
            out: String::new(),
        }
    }

    /// What `print` writes by itself.
    pub fn part(brig: Brig<'a>, print: impl FnOnce(&mut Printer<'a>)) -> String {
        let mut printer = Printer::new(brig, TextOptions::default());
        print(&mut printer);
        printer.out
    }

    fn model(&mut self) -> Model {
        let header = || self.brig.header().unwrap_or_default();
        *self.model.get_or_insert_with(|| header().model)
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// This is what `write!` calls. Writing to a string cannot fail.
    fn write_fmt(&mut self, text: fmt::Arguments<'_>) {
        let _ = self.out.write_fmt(text);
    }

    fn margin(&mut self) {
        self.out.extend(std::iter::repeat_n('\t', self.indent));
    }

    /// Prints each of `items`, with `separator` between them.
    #[inline]
    fn separated<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        separator: &str,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.put(separator);
            }
            print(self, item);
        }
    }

    fn statements(&mut self, range: Range<CodeOffset>) {
        let outer = self.indent;
        for (offset, entry) in self.brig.entries(range) {
            match entry {
                Entry::Nothing => continue,
                Entry::Label(_) | Entry::Kernel(_) | Entry::Function(_) => self.put("\n"),
                Entry::ArgBlockEnd => self.indent = outer,
                _ => {}
            }
            if !matches!(entry, Entry::Label(_)) {
                self.margin();
            }
            self.statement(offset, &entry);
            self.put("\n");
            if entry == Entry::ArgBlockStart {
                self.indent = outer + 1;
            }
        }
        self.indent = outer;
    }

    fn statement(&mut self, offset: CodeOffset, entry: &Entry) {
        let brig = self.brig;
        match entry {
            Entry::Instruction(instruction) => return self.instruction(instruction),
            Entry::Nothing => return,
            Entry::ArgBlockStart => return self.put("{"),
            Entry::ArgBlockEnd => return self.put("}"),
            Entry::Comment(text) => return self.comment(*text),
            Entry::Label(name) => return write!(self, "{}:", brig.text(*name)),
            Entry::Header(header) => self.header(header),
            Entry::Extension(name) => {
                self.put("extension ");
                self.string(*name);
            }
            Entry::Pragma(operands) => {
                self.put("pragma ");
                self.separated(brig.operand_list(*operands), ", ", Printer::pragma_operand);
            }
            Entry::Control(control) => self.control(control),
            Entry::Loc(loc) => self.loc(loc),
            Entry::Fbarrier(fbarrier) => {
                self.qualifiers(entry);
                write!(self, "fbarrier {}", brig.text(fbarrier.name));
            }
            Entry::Variable(variable) => {
                self.declarator(variable);
                if variable.initializer.0 != 0 {
                    self.put(" = ");
                    self.operand(variable.initializer);
                }
            }
            Entry::Kernel(kernel) => self.executable("kernel", offset, kernel),
            Entry::Function(function) => self.executable("function", offset, function),
            Entry::IndirectFunction(function) => {
                self.executable("indirect function", offset, function)
            }
            Entry::Signature(signature) => self.executable("signature", offset, signature),
        }
        self.put(";");
    }

    fn comment(&mut self, text: DataOffset) {
        let printable = |&byte: &u8| match byte {
            b' '..=b'~' => char::from(byte),
            _ => '.',
        };
        self.out.extend(self.brig.bytes(text).iter().map(printable));
    }

    fn header(&mut self, header: &Header) {
        let Header {
            major,
            minor,
            profile,
            model,
            round,
            ..
        } = header;
        let name = self.brig.text(header.name);
        write!(
            self,
            "module {name}:{major}:{minor}:${profile}:${model}:${round}"
        );
    }

    fn control(&mut self, control: &Control) {
        let operands = self.brig.operand_list(control.operands);
        let space = if operands.len() == 0 { "" } else { " " };
        write!(self, "{}{space}", control.kind);
        self.separated(operands, ", ", Printer::control_operand);
    }

    fn loc(&mut self, loc: &Loc) {
        write!(self, "loc {} ", loc.line);
        if loc.column != 1 {
            write!(self, "{} ", loc.column);
        }
        self.string(loc.file);
    }

    fn qualifiers(&mut self, entry: &Entry) {
        if entry.is_declaration() {
            self.put("decl ");
        }
        if entry.linkage() == Some(Linkage::PROGRAM) {
            self.put("prog ");
        }
    }

    /// A variable without its initializer.
    pub fn declarator(&mut self, variable: &Variable) {
        let element = variable.data_type.element();
        self.qualifiers(&Entry::Variable(*variable));
        if variable.allocation == Allocation::AGENT && variable.segment != Segment::READONLY {
            self.put("alloc(agent) ");
        }
        if variable.alignment != element.natural_alignment() {
            write!(self, "align({}) ", variable.alignment);
        }
        if variable.flags & CONSTANT != 0 {
            self.put("const ");
        }
        let name = self.brig.text(variable.name);
        let space = if name.is_empty() { "" } else { " " };
        write!(self, "{}_{element}{space}{name}", variable.segment);
        if variable.is_flexible() {
            self.put("[]");
        } else if variable.data_type.is_array() {
            write!(self, "[{}]", variable.length);
        }
    }

    fn executable(&mut self, keyword: &str, offset: CodeOffset, executable: &Executable) {
        let entry = self.brig.entry(offset);
        self.qualifiers(&entry);
        write!(self, "{keyword} {}", self.brig.text(executable.name));
        let [outputs, inputs] = self.brig.formal_arguments(offset);
        if !matches!(entry, Entry::Kernel(_)) {
            self.formal_arguments(outputs, executable.output_count);
        }
        self.formal_arguments(inputs, executable.input_count);
        if entry.has_body() {
            self.put("\n{\n");
            self.indent += 1;
            self.statements(executable.body..executable.end);
            self.indent -= 1;
            self.put("}");
        }
    }

    fn formal_arguments(&mut self, range: Range<CodeOffset>, count: u16) {
        self.put(if count > 1 { "(\n\t" } else { "(" });
        self.separated(
            self.brig.variables(range),
            ",\n\t",
            |printer, (_, variable)| {
                printer.declarator(&variable);
            },
        );
        self.put(")");
    }
}
