//! A kernel as assembly text.

use std::fmt::{self, Write};

use super::{CODE_ALIGNMENT, Kernel};
use crate::code::{Code, Line};

const INDENT: &str = "    ";

impl Code {
    pub(crate) fn print(&self, kernel: &str, out: &mut String) -> fmt::Result {
        let label = |number: &u32| format!(".L{kernel}.{}", self.label_names[*number as usize]);
        for instruction in &self.header {
            writeln!(out, "{INDENT}{instruction}")?;
        }
        if !self.header.is_empty() {
            writeln!(out, "{kernel}{}:", super::BODY_SUFFIX)?;
        }
        for line in &self.lines {
            if let Some(instruction) = line.instruction() {
                let target = if let Line::Branch(_, number) = line {
                    Some(label(number))
                } else {
                    None
                };
                out.push_str(INDENT);
                instruction.print(target.as_deref(), out);
                out.push('\n');
            } else if let Line::Label(number) = line {
                writeln!(out, "{}:", label(number))?;
            } else if let Line::Comment(text) = line {
                for part in text.split(char::is_control).filter(|part| !part.is_empty()) {
                    writeln!(out, "{INDENT}// {part}")?;
                }
            }
        }
        Ok(())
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
}
