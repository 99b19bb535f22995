//! A quick reader for the plain instructions that make up most of a kernel.
//!
//! It takes registers, integers, flags and offsets, and nothing that needs a message. Whatever
//! else it meets, it gives up, and [`parse`](super::parse) reads the statement. So it has no rules
//! of its own: where it gives an instruction, that is the one that `parse` would give.

use arrayvec::ArrayVec;
use wavesmith_base::Cursor;
use wavesmith_isa_layout::{Accepts, Notation, Syntax};

use super::modifier::flag_named;
use super::{Mnemonic, RegistersNamed, register};
use crate::RegisterFile::{Agpr, Sgpr, Vgpr};
use crate::encode::plain::{Operand, PlainForm, Statement};
use crate::tables::ShapeParts;
use crate::{Capability, Gpu, Instruction, Modifier, RegisterFile, Registers, Special, Target};

/// The forms of one mnemonic on one target, prepared for reading many statements.
pub struct PlainReader {
    gpu: Gpu,
    /// How many SGPRs, VGPRs and AGPRs there are.
    file_sizes: [u16; 3],
    /// Before this many operands, the name of a modifier would be a symbol.
    first_modifier: usize,
    /// The forms in the order in which they are tried, up to the first that is not plain.
    forms: ArrayVec<PlainForm, 2>,
    /// For a branch with no other operand, the instruction.
    branch: Option<Instruction>,
}

/// A plain instruction.
#[non_exhaustive]
pub struct Plain {
    /// Its code, and then zeros.
    pub bytes: [u8; 16],
    /// How many bytes of code there are.
    pub size: u8,
    /// For `.amdgcn.next_free_vgpr` and its like.
    pub registers: RegistersNamed,
}

impl PlainReader {
    /// The reader for `mnemonic`, unless none of its statements is plain.
    pub fn new(target: &Target, mnemonic: Mnemonic) -> Option<PlainReader> {
        let first = mnemonic.forms(target).next()?;
        let syntaxes = first.shape().slots().map(|slot| slot.syntax);
        let mut reader = PlainReader {
            gpu: target.gpu,
            file_sizes: [Sgpr, Vgpr, Agpr].map(|file| file.size(target.gpu)),
            first_modifier: syntaxes.len().saturating_sub(1),
            forms: ArrayVec::new(),
            branch: (syntaxes.eq([Syntax::Branch])).then(|| Instruction::blank(target, first)),
        };
        for form in mnemonic.forms(target).take(reader.forms.capacity()) {
            match PlainForm::new(target, form) {
                Some(plain) => reader.forms.push(plain),
                None => break,
            }
        }
        (!reader.forms.is_empty() || reader.branch.is_some()).then_some(reader)
    }

    /// If this is a branch and a name that can only be a symbol's is all that is left of the
    /// statement, takes that. Gives the instruction, whose distance is to be fixed up, and the name.
    #[inline]
    pub fn read_branch<'t>(&self, cursor: &mut Cursor<'t>) -> Option<(Instruction, &'t [u8])> {
        let branch = self.branch?;
        let mut ahead = *cursor;
        let name = ahead.name();
        ahead.skip_blanks();
        let is_symbol = match name {
            [] | [b'.'] | [b'.', b'0'..=b'9', ..] => false,
            [b'a'..=b'z', ..] => {
                !register::is_next(*cursor) && flag_named(name, self.gpu).is_none()
            }
            _ => true,
        };
        (is_symbol && ahead.at_statement_end()).then(|| {
            *cursor = ahead;
            (branch, name)
        })
    }

    /// Reads the operands, and leaves the cursor at the end of the statement. If they are not
    /// plain, it leaves the cursor alone.
    ///
    /// `integer` reads an expression whose value is known, and the blanks after it. It may give up,
    /// and may stop at an operator that it does not know.
    #[inline(never)]
    pub fn read(
        &self,
        cursor: &mut Cursor<'_>,
        mut integer: impl FnMut(&mut Cursor<'_>) -> Option<i64>,
    ) -> Option<Plain> {
        if self.forms.is_empty() {
            return None;
        }
        let mut ahead = *cursor;
        let mut statement = Statement::default();
        let mut ends = [0; 3];
        loop {
            if let Some(file) = register_prefix(&mut ahead) {
                let (first, count) = self.registers(file, &mut ahead, &mut integer)?;
                ends[file as usize] = ends[file as usize].max(first + u16::from(count));
                statement.add(Operand::registers(Registers { file, first, count }))?;
            } else if ahead.peek().is_ascii_lowercase() {
                ahead = self.word(ahead, &mut statement, &mut integer)?;
            } else if ahead.at_statement_end() {
                break;
            } else {
                let value = by_copy(&mut ahead, &mut integer)?;
                statement.add(Operand::integer(value))?;
            }
            if !ahead.eat(b',') {
                ahead.skip_blanks();
                if ahead.at_statement_end() {
                    break;
                }
            }
        }
        for form in &self.forms {
            if let Some((bits, size)) = form.encode(&statement).ok()? {
                *cursor = ahead;
                return Some(Plain {
                    bytes: bits.to_le_bytes(),
                    size,
                    registers: RegistersNamed {
                        sgprs: ends[Sgpr as usize],
                        vgprs: ends[Vgpr as usize],
                    },
                });
            }
        }
        None
    }

    /// What follows a register's prefix, `5`, `[a]` or `[a:b]`, as the first and how many.
    #[inline(always)]
    fn registers(
        &self,
        file: RegisterFile,
        cursor: &mut Cursor<'_>,
        integer: &mut impl FnMut(&mut Cursor<'_>) -> Option<i64>,
    ) -> Option<(u16, u8)> {
        let first = if cursor.peek() == b'[' {
            cursor.advance(1);
            let first = by_copy(cursor, integer)?;
            if cursor.eat(b':') {
                let last = by_copy(cursor, integer)?;
                (cursor.peek() == b']').then(|| cursor.advance(1))?;
                return self
                    .range(file, first, last)
                    .map(|range| (range.first, range.count));
            }
            (cursor.peek() == b']').then(|| cursor.advance(1))?;
            first.cast_unsigned()
        } else {
            cursor.short_decimal()?
        };
        (first < self.file_sizes[file as usize].into()).then_some((first as u16, 1))
    }

    #[inline(never)]
    fn range(&self, file: RegisterFile, first: i64, last: i64) -> Option<Registers> {
        let may_be_misaligned = first % 2 == 1 && first != last;
        Registers::spanning(file, first, last, self.gpu)
            .filter(|_| !(may_be_misaligned && self.gpu.has(Capability::AlignedVgprs)))
    }

    /// A named register, `off` or a modifier.
    #[inline(never)]
    fn word<'t>(
        &self,
        mut cursor: Cursor<'t>,
        statement: &mut Statement,
        integer: &mut impl FnMut(&mut Cursor<'_>) -> Option<i64>,
    ) -> Option<Cursor<'t>> {
        const PLAIN: Accepts = Accepts::VCC
            .with(Accepts::M0)
            .with(Accepts::ALL_EXEC)
            .with(Accepts::NULL);
        let word = cursor.name();
        cursor.skip_blanks();
        if word == b"off" {
            statement.add(Operand::OFF)?;
        } else if let Some(modifier) = Modifier::from_name(word) {
            let value = match modifier {
                Modifier::Offset | Modifier::Offset0 | Modifier::Offset1 => {
                    cursor.eat(b':').then(|| integer(&mut cursor))??
                }
                // It is also a register.
                Modifier::Scc => return None,
                _ => (modifier.notation() == Notation::Flag).then_some(1)?,
            };
            statement.modify(modifier, value, self.first_modifier)?;
        } else {
            let special = Special::from_name(word)?;
            statement.add(Operand::special(special, PLAIN, self.gpu)?)?;
        }
        Some(cursor)
    }
}

/// Calls `read` with a copy of `cursor`, so that the original can stay in registers.
#[inline(always)]
fn by_copy(
    cursor: &mut Cursor<'_>,
    read: &mut impl FnMut(&mut Cursor<'_>) -> Option<i64>,
) -> Option<i64> {
    let mut copy = *cursor;
    let value = read(&mut copy);
    *cursor = Cursor::new(cursor.text(), copy.position());
    value
}

/// Takes `v`, `s`, `a` or `acc`, if a digit or a bracket follows it.
#[inline(always)]
fn register_prefix(cursor: &mut Cursor<'_>) -> Option<RegisterFile> {
    let (file, length) = match cursor.peek() {
        b'v' => (Vgpr, 1),
        b's' => (Sgpr, 1),
        b'a' if cursor.peek_at(1) == b'c' && cursor.peek_at(2) == b'c' => (Agpr, 3),
        b'a' => (Agpr, 1),
        _ => return None,
    };
    matches!(cursor.peek_at(length), b'0'..=b'9' | b'[').then(|| {
        cursor.advance(length);
        file
    })
}
