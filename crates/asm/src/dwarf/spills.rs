//! The `.cfi_llvm_*` rules that LLVM 23 and later write for registers that are saved in lanes.
//!
//! Each is a `DW_CFA_expression` with the operations of LLVM's "DWARF Extensions For Heterogeneous
//! Debugging". Sizes are given in bits.

use wavesmith_base::Cursor;

use super::frame_directives::encoded;
use crate::assembler::Assembler;
use crate::lexer;
use crate::report::Outcome;

const EXPRESSION: u8 = 0x10;

const SWAP: u8 = 0x16;
const FIRST_REGISTER: u8 = 0x50;
const ANY_REGISTER: u8 = 0x90;
const PIECE: u8 = 0x93;
const READ_BYTES: u8 = 0x94;
const BIT_PIECE: u8 = 0x9d;
/// The prefix of the three after it.
const EXTENSION: u8 = 0xe9;
const ADD_OFFSET: u8 = 0x05;
const REGISTER_AT_ENTRY: u8 = 0x07;
const SELECT_BIT_PIECE: u8 = 0x0c;

/// Where a register is saved.
#[derive(Clone, Copy)]
pub(crate) enum Spill {
    /// In two others: `REGISTER, LOW, SIZE, HIGH, SIZE`.
    RegisterPair,
    /// In lanes of VGPRs: `REGISTER, VGPR, LANE, SIZE, ...`.
    Lanes,
    /// Its active lanes, on the stack: `VGPR, LANE SIZE, MASK, MASK SIZE, OFFSET`.
    ActiveLanesOnStack,
    /// Its active lanes, in another VGPR: `VGPR, OTHER, LANE SIZE, MASK, MASK SIZE`.
    ActiveLanesInRegister,
}

impl Spill {
    /// The rule whose directive ends in `name`, after `.cfi_`.
    pub(super) fn find(name: &[u8]) -> Option<Spill> {
        Some(match name {
            b"llvm_register_pair" => Spill::RegisterPair,
            b"llvm_vector_registers" => Spill::Lanes,
            b"llvm_vector_offset" => Spill::ActiveLanesOnStack,
            b"llvm_vector_register_mask" => Spill::ActiveLanesInRegister,
            _ => return None,
        })
    }
}

impl Assembler<'_> {
    pub(super) fn spill_rule(&mut self, spill: Spill, cursor: &mut Cursor<'_>) -> Outcome<Vec<u8>> {
        let register = self.frame_register(cursor)?;
        let expression = match spill {
            Spill::RegisterPair => [self.piece(cursor)?, self.piece(cursor)?].concat(),
            Spill::Lanes => self.lanes(cursor)?,
            Spill::ActiveLanesOnStack => {
                let selection = self.active_lanes(cursor)?;
                let offset = extension(ADD_OFFSET, &[self.next_number(cursor)?]);
                [location(register), vec![SWAP], offset, selection].concat()
            }
            Spill::ActiveLanesInRegister => {
                let other = location(self.next_register(cursor)?);
                [location(register), other, self.active_lanes(cursor)?].concat()
            }
        };
        let head = encoded(EXPRESSION, &[register, expression.len() as i64]);
        Ok([head, expression].concat())
    }

    /// Reads `, REGISTER, SIZE`.
    fn piece(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Vec<u8>> {
        let register = location(self.next_register(cursor)?);
        let piece = match self.next_number(cursor)? {
            size if size % 8 == 0 => encoded(PIECE, &[size / 8]),
            size => encoded(BIT_PIECE, &[size, 0]),
        };
        Ok([register, piece].concat())
    }

    /// Reads `, VGPR, LANE, SIZE` once or more.
    fn lanes(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Vec<u8>> {
        let mut expression = Vec::new();
        while expression.is_empty() || cursor.peek() == b',' {
            let is_first = expression.is_empty();
            expression.extend(location(self.next_register(cursor)?));
            let (lane, size) = (self.next_number(cursor)?, self.next_number(cursor)?);
            let offset = lane.wrapping_mul(size);
            expression.extend(match is_first && cursor.peek() != b',' && size % 8 == 0 {
                true => extension(ADD_OFFSET, &[offset / 8]),
                false => encoded(BIT_PIECE, &[size, offset]),
            });
        }
        Ok(expression)
    }

    /// Reads `, LANE SIZE, MASK, MASK SIZE`, for a choice by the mask that the function began with.
    fn active_lanes(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Vec<u8>> {
        let lane_size = self.next_number(cursor)?;
        let mask = extension(REGISTER_AT_ENTRY, &[self.next_register(cursor)?]);
        let lanes = self.next_number(cursor)?;
        let selection = extension(SELECT_BIT_PIECE, &[lane_size, lanes]);
        Ok([mask, encoded(READ_BYTES, &[lanes / 8]), selection].concat())
    }

    fn next_register(&mut self, cursor: &mut Cursor<'_>) -> Outcome<i64> {
        lexer::comma(cursor)?;
        self.frame_register(cursor)
    }

    fn next_number(&mut self, cursor: &mut Cursor<'_>) -> Outcome<i64> {
        lexer::comma(cursor)?;
        self.absolute(cursor)
    }
}

fn location(register: i64) -> Vec<u8> {
    match register {
        0..32 => vec![FIRST_REGISTER + register as u8],
        _ => encoded(ANY_REGISTER, &[register]),
    }
}

fn extension(operation: u8, operands: &[i64]) -> Vec<u8> {
    [vec![EXTENSION], encoded(operation, operands)].concat()
}
