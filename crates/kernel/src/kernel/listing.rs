//! A kernel as assembly text.

use std::fmt::{self, Write};
use std::io;

use wavesmith_isa::Instruction;

use super::{CODE_ALIGNMENT, Kernel};
use crate::code::{Code, Line};
use crate::error::{Result, error};

const INDENT: &str = "    ";

impl Code {
    fn print(&self, kernel: &str, out: &mut String) -> fmt::Result {
        for instruction in &self.header {
            writeln!(out, "{INDENT}{instruction}")?;
        }
        if !self.header.is_empty() {
            writeln!(out, "{kernel}{}:", super::BODY_SUFFIX)?;
        }
        (self.lines.iter()).try_for_each(|line| self.print_line(line, kernel, out))
    }

    fn print_line(&self, line: &Line, kernel: &str, out: &mut String) -> fmt::Result {
        let label = |number: &u32| format!(".L{kernel}.{}", self.label_names[*number as usize]);
        let mut print = |instruction: &Instruction, target: Option<&str>| {
            out.push_str(INDENT);
            instruction.print(target, out);
            out.write_char('\n')
        };
        match line {
            Line::Instruction(instruction) => print(instruction, None),
            Line::Branch(instruction, number) => print(instruction, Some(&label(number))),
            Line::Label(number) => writeln!(out, "{}:", label(number)),
            Line::Comment(text) => (text.split(char::is_control))
                .filter(|part| !part.is_empty())
                .try_for_each(|part| writeln!(out, "{INDENT}// {part}")),
            Line::Pressure(_) => Ok(()),
        }
    }
}

impl Kernel {
    /// Assembly from which clang, given the target's flags, makes the same code object.
    pub fn listing(&self) -> String {
        let mut out = String::with_capacity(40 * self.code.lines.len());
        // Writing to a string cannot fail.
        _ = self.print(&mut out);
        out
    }

    fn print(&self, out: &mut String) -> fmt::Result {
        let name = &self.description.name;
        writeln!(out, ".amdgcn_target \"{}\"", self.target.isa_name())?;
        writeln!(
            out,
            ".amdhsa_code_object_version {}",
            self.target.code_object_version
        )?;
        writeln!(out, "\n.text\n.globl {name}\n.type {name}, @function")?;
        writeln!(out, ".p2align {}\n{name}:", CODE_ALIGNMENT.ilog2())?;
        self.code.print(name, out)?;
        writeln!(out, ".L{name}_end:\n.size {name}, .L{name}_end - {name}")?;
        if let Some((power, count, word)) = self.machine.padding {
            writeln!(
                out,
                ".p2alignl {power}, {word:#x}\n.fill {count}, 4, {word:#x}"
            )?;
        }
        writeln!(out, "\n.rodata\n.p2align 6\n.amdhsa_kernel {name}")?;
        for (field, value) in &self.fields {
            writeln!(out, "{INDENT}{} {value}", field.directive())?;
        }
        writeln!(
            out,
            ".end_amdhsa_kernel\n\n.amdgpu_metadata\n{}.end_amdgpu_metadata",
            self.metadata()
        )
    }

    /// Each instruction after the numbers of SGPRs, VGPRs and AGPRs that are in use there. It is
    /// `None` unless [`Options::chart_registers`](crate::Options::chart_registers) was set.
    pub fn register_chart(&self) -> Option<String> {
        let (mut chart, mut used) = (String::from("   s    v    a\n"), None);
        for line in &self.code.lines {
            if let Line::Pressure(counts) = line {
                used = Some(*counts);
            } else if let Some((instruction, [s, v, a])) = line.instruction().zip(used) {
                _ = writeln!(chart, "{s:4} {v:4} {a:4}  {instruction}");
            }
        }
        used.map(|_| chart)
    }
}

impl crate::Builder {
    /// The code so far, without waits and nops: a help when a generator has failed.
    pub fn listing(&self) -> String {
        let mut out = String::new();
        _ = self.code.print(&self.description.name, &mut out);
        out
    }

    /// Writes that listing to `out`, and from now on each line as it is emitted, so that it is
    /// there even if the generator crashes.
    pub fn write_listing_to(&mut self, out: impl io::Write + Send + Sync + 'static) -> Result {
        self.live_listing = Some(Box::new(out));
        self.write_live(&self.listing())
    }

    #[cold]
    pub(crate) fn write_line_live(&mut self, line: &Line) -> Result {
        let mut text = String::new();
        _ = self
            .code
            .print_line(line, &self.description.name, &mut text);
        self.write_live(&text)
    }

    fn write_live(&mut self, text: &str) -> Result {
        let Some(out) = &mut self.live_listing else {
            return Ok(());
        };
        (out.write_all(text.as_bytes()).and_then(|()| out.flush()))
            .map_err(|cause| error!(Output, "cannot write the listing: {cause}"))
    }
}
