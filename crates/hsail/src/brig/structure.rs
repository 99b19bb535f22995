//! The check of a module that was loaded: entries are whole, their fields have known values, and
//! each offset leads to the start of an entry of a fitting kind.
//!
//! Lists may hold only operands that are not lists, so there can be no cycles.

use wavesmith_base::Limit;

use super::wire::Kinded;
use super::{
    Brig, CONSTANT, CodeOffset, Constant, DEFINITION, DataOffset, Entry, Executable, Field,
    Instruction, Operand, OperandOffset, first_entry, is_name, split, word,
};
use crate::fault::{Checked, Place, Rule, quoted, require};
use crate::table::Table;
use crate::types::Type;
use crate::vocabulary::Vocabulary;

/// Checks `brig`. Entries can share what they refer to, so a small module can stand for an enormous
/// text: `budget` bounds the bytes of `hsa_data` that are reached, counted at each use.
pub fn check(brig: Brig<'_>, budget: u64) -> Checked {
    let mut checker = Checker {
        brig,
        data: data_starts(brig.data)?,
        code: entry_starts::<Entry>(brig.code, |at| Place::Code(CodeOffset(at)))?,
        operands: entry_starts::<Operand>(brig.operands, |at| Place::Operand(OperandOffset(at)))?,
        budget,
        place: Place::File,
    };
    let range = brig.code_range();
    let (mut offset, mut executable_end) = (range.start, range.start);
    while offset < range.end {
        let entry = brig.entry(offset);
        checker.place = offset.into();
        checker.entry(&entry)?;
        if let Some(executable) = entry.executable() {
            let message = "a kernel, a function or a signature lies inside another";
            checker.require(offset >= executable_end, message)?;
            checker.executable(offset, executable)?;
            executable_end = executable.end;
        }
        offset = brig.after(offset);
    }
    Ok(())
}

/// For each word of a section, whether an entry starts there.
struct Starts(Vec<bool>);

impl Starts {
    /// Steps through `section`; `size_at` checks an entry and gives its size.
    fn find(section: &[u8], mut size_at: impl FnMut(u32) -> Checked<usize>) -> Checked<Starts> {
        let mut starts = vec![false; section.len() / 4];
        let mut offset = first_entry(section) as usize;
        while offset < section.len() {
            starts[offset / 4] = true;
            offset += size_at(offset as u32)?;
        }
        Ok(Starts(starts))
    }

    fn contains(&self, offset: u32) -> bool {
        offset.is_multiple_of(4) && self.0.get(offset as usize / 4) == Some(&true)
    }
}

fn data_starts(section: &[u8]) -> Checked<Starts> {
    Starts::find(section, |offset| {
        let length = word(section, offset as usize).unwrap_or_default() as usize;
        require!(
            length <= section.len() - offset as usize - 4,
            Brig,
            Place::Data(DataOffset(offset)),
            "an entry of {length} bytes runs past the end of its section"
        );
        Ok(4 + length.next_multiple_of(4))
    })
}

fn entry_starts<T: Kinded>(section: &[u8], place: fn(u32) -> Place) -> Checked<Starts> {
    let mut again = Vec::new();
    Starts::find(section, |offset| {
        let whole = split(section, offset).filter(|(_, body)| body.len().is_multiple_of(4));
        let Some((kind, body)) = whole else {
            let message =
                "an entry's size is no multiple of 4, or runs past the end of its section";
            return Err(Rule::Brig.broken(place(offset), message));
        };
        let Some(entry) = T::decode(kind, body) else {
            let message = format!("an entry of kind {kind:#x} is unknown here, or too short");
            return Err(Rule::Brig.broken(place(offset), message));
        };
        // Whatever reading leaves out is reserved. Later versions may add fields at the end.
        again.clear();
        entry.append_to(&mut again);
        require!(
            body.starts_with(&again[4..]),
            Brig,
            place(offset),
            "an entry has reserved bits set, or fields that contradict each other"
        );
        Ok(4 + body.len())
    })
}

struct Checker<'a> {
    brig: Brig<'a>,
    data: Starts,
    code: Starts,
    operands: Starts,
    budget: u64,
    /// The entry that is being checked.
    place: Place,
}

impl<'a> Checker<'a> {
    fn require(&self, condition: bool, message: &str) -> Checked {
        require!(condition, Brig, self.place.clone(), "{message}");
        Ok(())
    }

    fn known(&self, value: impl Vocabulary, noun: &str) -> Checked {
        require!(
            value.name().is_some(),
            Brig,
            self.place.clone(),
            "{} is no {noun}",
            value.into()
        );
        Ok(())
    }

    fn starts_entry(&self, starts: &Starts, offset: u32, section: &str) -> Checked {
        require!(
            starts.contains(offset),
            Brig,
            self.place.clone(),
            "the offset {offset:#x} is not the start of an entry of {section}"
        );
        Ok(())
    }

    fn bytes(&mut self, offset: DataOffset) -> Checked<&'a [u8]> {
        self.starts_entry(&self.data, offset.0, "hsa_data")?;
        let bytes = self.brig.bytes(offset);
        self.spend(bytes.len())?;
        Ok(bytes)
    }

    fn spend(&mut self, bytes: usize) -> Checked {
        let left = self.budget.checked_sub(bytes as u64);
        let message = "the module's entries refer to too much data";
        self.budget =
            left.ok_or_else(|| Rule::Limit(Limit::Expansion).broken(self.place.clone(), message))?;
        Ok(())
    }

    fn list(&mut self, list: DataOffset) -> Checked {
        // Some producers leave out a list that is empty.
        let is_whole = list.0 == 0 || self.bytes(list)?.len().is_multiple_of(4);
        self.require(is_whole, "the size of a list is no multiple of 4")
    }

    fn entry(&mut self, entry: &Entry) -> Checked {
        if let Some(name) = entry.name() {
            self.name(name, matches!(entry, Entry::Variable(_)))?;
        }
        if let Some(linkage) = entry.linkage() {
            self.known(linkage, "linkage")?;
        }
        match *entry {
            Entry::Comment(text) => {
                let is_comment = self.bytes(text)?.starts_with(b"//");
                self.require(is_comment, "a comment does not start with `//`")
            }
            Entry::Control(control) => {
                self.known(control.kind, "control directive")?;
                self.operand_list(control.operands, |_| true)
            }
            Entry::Extension(name) => self.bytes(name).map(drop),
            Entry::Fbarrier(fbarrier) => self.flags(fbarrier.flags, DEFINITION),
            Entry::Header(header) => {
                self.known(header.profile, "profile")?;
                self.known(header.model, "machine model")?;
                let message = "the default rounding is not `default`, `near` or `zero`";
                self.require(header.round.can_be_default(), message)
            }
            Entry::Loc(loc) if loc.file.0 != 0 => self.bytes(loc.file).map(drop),
            Entry::Pragma(operands) => self.operand_list(operands, |_| true),
            Entry::Variable(variable) => {
                self.known(variable.data_type.element(), "type")?;
                self.known(variable.segment, "segment")?;
                self.known(variable.alignment, "alignment")?;
                self.known(variable.allocation, "allocation")?;
                self.flags(variable.flags, DEFINITION | CONSTANT)?;
                let fits = variable.data_type.is_array() || variable.length == 0;
                self.require(fits, "a variable that is no array has a length")?;
                match variable.initializer {
                    OperandOffset(0) => Ok(()),
                    initializer => self.operand(initializer, |it| it.constant_type().is_some()),
                }
            }
            Entry::Instruction(instruction) => self.instruction(&instruction),
            _ => Ok(()),
        }
    }

    fn name(&mut self, name: DataOffset, is_optional: bool) -> Checked {
        if is_optional && name.0 == 0 {
            return Ok(());
        }
        let text = self.bytes(name)?;
        require!(
            is_name(text) || (is_optional && text.is_empty()),
            Brig,
            self.place.clone(),
            "{} is not a name",
            quoted(text)
        );
        Ok(())
    }

    fn flags(&self, flags: u8, known: u8) -> Checked {
        self.require(flags & !known == 0, "an unknown flag is set")
    }

    fn executable(&self, offset: CodeOffset, executable: &Executable) -> Checked {
        self.flags(executable.flags, DEFINITION)?;
        let mut next = self.brig.after(offset);
        for (count, end) in [
            (executable.output_count, executable.first_input),
            (executable.input_count, executable.body),
        ] {
            for _ in 0..count {
                let is_variable = self.brig.variable(next).is_some();
                self.require(is_variable, "there are fewer formal arguments than stated")?;
                next = self.brig.after(next);
            }
            self.require(next == end, "the formal arguments do not end where stated")?;
        }
        let end = executable.end;
        let is_boundary = end == self.brig.code_range().end || self.code.contains(end.0);
        let message = "the body does not end at an entry after its start";
        self.require(is_boundary && end >= next, message)
    }

    fn instruction(&mut self, instruction: &Instruction) -> Checked {
        let number = instruction.opcode;
        let Some(opcode) = Table::get().numbered(number) else {
            return Err(Rule::Brig.broken(self.place.clone(), format!("{number} is no opcode")));
        };
        require!(
            opcode.family.is_stored_as(instruction.format),
            Brig,
            self.place.clone(),
            "`{}` cannot be stored in the format `{}`",
            opcode.name,
            instruction.format
        );
        let stored = instruction.format.fields().unwrap_or_default();
        for &field in stored.iter().chain(&[Field::Type]) {
            let value = instruction[field];
            require!(
                value == 0 || field == Field::Equiv || field.name_of(value).is_some(),
                Brig,
                self.place.clone(),
                "{value} is no {}",
                field.noun()
            );
        }
        self.operand_list(instruction.operands, |_| true)
    }

    fn operand_list(&mut self, list: DataOffset, fits: fn(&Operand) -> bool) -> Checked {
        self.list(list)?;
        let mut elements = self.brig.operand_list(list);
        elements.try_for_each(|element| self.operand(element, fits))
    }

    /// Checks the operand at `offset`, whose kind must satisfy `fits`.
    fn operand(&mut self, offset: OperandOffset, fits: fn(&Operand) -> bool) -> Checked {
        self.starts_entry(&self.operands, offset.0, "hsa_operand")?;
        let operand = self.brig.operand(offset);
        require!(
            operand != Operand::Absent && fits(&operand),
            Brig,
            self.place.clone(),
            "the operand at {:#x} is of a kind that cannot stand here",
            offset.0
        );
        let outer = std::mem::replace(&mut self.place, offset.into());
        self.operand_fields(operand)?;
        self.place = outer;
        Ok(())
    }

    fn operand_fields(&mut self, operand: Operand) -> Checked {
        match operand {
            Operand::Address(address) => {
                if address.variable.0 != 0 {
                    self.reference(address.variable)?;
                    let is_variable = self.brig.variable(address.variable).is_some();
                    self.require(
                        is_variable,
                        "an address names something that is no variable",
                    )?;
                }
                match address.register {
                    OperandOffset(0) => Ok(()),
                    register => self.operand(register, |it| matches!(it, Operand::Register(_))),
                }
            }
            Operand::Align(alignment) => self.known(alignment, "alignment"),
            Operand::Names(list) => {
                self.list(list)?;
                let mut entries = self.brig.code_list(list);
                entries.try_for_each(|entry| self.reference(entry))
            }
            Operand::Name(entry) => self.reference(entry),
            Operand::Bytes(constant) => self.constant_bytes(constant),
            Operand::Image(image) => {
                self.require(image.data_type.is_image(), "an image has no image type")?;
                self.known(image.geometry, "geometry")?;
                self.known(image.channel_order, "channel order")?;
                self.known(image.channel_type, "channel type")
            }
            Operand::Constants(constant) => self.constant_list(constant),
            Operand::Sampler(sampler) => {
                let is_sampler = sampler.data_type == Type::SAMPLER;
                self.require(is_sampler, "a sampler's type is not `samp`")?;
                self.known(sampler.coordinates, "coordinate mode")?;
                self.known(sampler.filter, "filter")?;
                self.known(sampler.addressing, "addressing mode")
            }
            Operand::Vector(list) => self.operand_list(list, |element| {
                use Operand::{Bytes, Register, Wavesize};
                matches!(element, Register(_) | Bytes(_) | Wavesize)
            }),
            Operand::Register(register) => self.known(register.kind, "kind of register"),
            Operand::String(text) => self.bytes(text).map(drop),
            Operand::Absent | Operand::Wavesize => Ok(()),
        }
    }

    fn reference(&mut self, offset: CodeOffset) -> Checked {
        self.starts_entry(&self.code, offset.0, "hsa_code")?;
        let name = self.brig.entry(offset).name();
        self.require(name.is_some(), "an operand names an entry that has no name")?;
        self.spend(self.brig.bytes(name.unwrap_or_default()).len())
    }

    fn constant_bytes(&mut self, constant: Constant) -> Checked {
        let element = constant.data_type.element();
        self.known(element, "type")?;
        let is_plain = !element.is_bit() && !element.is_image_or_sampler();
        self.require(is_plain, "a constant has a bit, image or sampler type")?;
        let size = self.bytes(constant.contents)?.len();
        let fits = match constant.data_type.is_array() {
            true => size != 0 && size.is_multiple_of(element.bytes()),
            false => size == element.bytes(),
        };
        self.require(fits, "the size of a constant does not fit its type")
    }

    fn constant_list(&mut self, constant: Constant) -> Checked {
        self.operand_list(constant.contents, |element| {
            use Operand::{Align, Bytes, Image, Sampler};
            matches!(element, Align(_) | Bytes(_) | Image(_) | Sampler(_))
        })?;
        let (brig, data_type) = (self.brig, constant.data_type);
        let mut elements = brig.operand_list(constant.contents);
        self.require(elements.len() != 0, "a list of constants is empty")?;
        let is_array = data_type.is_array()
            && data_type.element().is_image_or_sampler()
            && elements.all(|it| brig.operand(it).constant_type() == Some(data_type.element()));
        let message = "a list of constants is no aggregate, nor an array of images or samplers";
        self.require(is_array || data_type == Type::NONE, message)
    }
}
