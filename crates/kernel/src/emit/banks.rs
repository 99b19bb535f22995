//! VGPRs past v255. An instruction holds the low eight bits of each number, and
//! `s_set_vgpr_msb` the two above them. They are all zero at every label and branch.

use wavesmith_isa::{Instruction, Operation, RegisterFile, Value};

use super::Operand;
use crate::error::{Result, bail};
use crate::machine::BANK_SIZE;
use crate::{Builder, Class};

impl Builder {
    /// Sets the banks that `instruction` needs, and leaves the others as they are.
    pub(super) fn select_banks(
        &mut self,
        instruction: &Instruction,
        operands: &[Operand],
    ) -> Result {
        let views = operands.iter().filter_map(Operand::view);
        let numbers = (views.filter(|view| view.class() == Class::Vector))
            .filter_map(|view| Some(view.allocation.first()? + view.first_dword()));
        if self.banks == 0 && numbers.clone().all(|number| number < BANK_SIZE) {
            return Ok(());
        }
        let mut numbers = numbers.peekable();
        let (mut wanted, mut decided) = (0, 0);
        for part in instruction.parts() {
            for operand in part.operands() {
                let Value::Registers(registers) = operand.value else {
                    continue;
                };
                if registers.file != RegisterFile::Vgpr {
                    continue;
                }
                let is_this = |number: &u32| number % BANK_SIZE == registers.first.into();
                let bank = numbers
                    .next_if(is_this)
                    .map_or(0, |number| number / BANK_SIZE) as u8;
                let shift = part.bank_shift(operand.role);
                let (bits, mask) = shift.map_or((0, 0), |shift| (bank << shift, 3 << shift));
                if (wanted ^ bits) & decided & mask != 0 || shift.is_none() && bank != 0 {
                    bail!(
                        Instruction,
                        "`{instruction}` cannot reach the banks of its VGPRs; ask for them `below(256)`"
                    );
                }
                (wanted, decided) = (wanted | bits, decided | mask);
            }
        }
        match instruction.branch_distance() {
            Some(_) => self.switch_banks(0),
            None => self.switch_banks(wanted | self.banks & !decided),
        }
    }

    pub(super) fn switch_banks(&mut self, banks: u8) -> Result {
        if banks == self.banks {
            return Ok(());
        }
        // As in LLVM's code, the upper byte says what the banks were, for a trap handler.
        let operand = i64::from(self.banks) << 8 | i64::from(banks);
        self.banks = banks;
        let switch =
            Instruction::new(&self.target, Operation::SSetVgprMsb, &[operand.into()], &[])?;
        self.append(switch, None)
    }
}
