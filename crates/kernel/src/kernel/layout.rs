//! Completes the code: the checker's waits and nops go in, and branches get their distances.

use wavesmith_isa::{Capability, Instruction, Operation, Target};

use crate::code::{Code, Line};
use crate::error::{Result, bail, error};

/// Where a branch goes wrong on the GPUs with [`Capability::BranchOffsetBug`].
const FAULTY_DISTANCE: i64 = 0x3f;

impl Code {
    /// For each label, the sum of `measure` over the instructions before it.
    fn label_positions(&self, measure: impl Fn(&Instruction) -> usize) -> Vec<Option<usize>> {
        let (mut positions, mut position) = (vec![None; self.label_names.len()], 0);
        for line in &self.lines {
            if let Line::Label(label) = line {
                positions[*label as usize] = Some(position);
            }
            position += line.instruction().map_or(0, &measure);
        }
        positions
    }

    pub(super) fn add_waits_and_nops(&mut self, target: &Target) -> Result {
        let indexes = self.label_positions(|_| 1);
        let (mut instructions, mut branches) = (Vec::with_capacity(self.lines.len()), Vec::new());
        for line in &self.lines {
            if let Line::Branch(_, label) = *line {
                let name = &self.label_names[label as usize];
                let unplaced =
                    || error!(Usage, "a branch goes to `{name}`, which was never placed");
                branches.push((
                    instructions.len(),
                    indexes[label as usize].ok_or_else(unplaced)?,
                ));
            }
            instructions.extend(line.instruction());
        }
        let padding = wavesmith_check::pad(target, &instructions, &branches);
        let mut lines = Vec::with_capacity(self.lines.len() + padding.len());
        let (mut padding, mut index) = (padding.into_iter().peekable(), 0);
        for line in self.lines.drain(..) {
            if line.instruction().is_some() {
                while let Some((_, added)) = padding.next_if(|(before, _)| *before == index) {
                    lines.push(Line::Instruction(added));
                }
                index += 1;
            }
            lines.push(line);
        }
        self.lines = lines;
        Ok(())
    }

    pub(super) fn aim_branches(&mut self, target: &Target) -> Result {
        while let Some(faulty) = self.try_aiming(target)? {
            let nop = Instruction::new(target, Operation::SNop, &[0.into()], &[])?;
            self.lines.insert(faulty + 1, Line::Instruction(nop));
        }
        Ok(())
    }

    /// Stops at a branch that needs a nop after it, and gives its line.
    fn try_aiming(&mut self, target: &Target) -> Result<Option<usize>> {
        let offsets = self.label_positions(Instruction::size);
        let mut end = 0;
        for (index, line) in self.lines.iter_mut().enumerate() {
            end += line.instruction().map_or(0, Instruction::size);
            let Line::Branch(branch, label) = line else {
                continue;
            };
            let distance = (offsets[*label as usize].unwrap_or(end) as i64 - end as i64) / 4;
            if distance == FAULTY_DISTANCE && target.gpu.has(Capability::BranchOffsetBug) {
                return Ok(Some(index));
            }
            let Ok(field) = i16::try_from(distance) else {
                let name = &self.label_names[*label as usize];
                bail!(
                    Exhausted,
                    "`{name}` is {} bytes from a branch to it, which reaches 128 KiB",
                    4 * distance.abs()
                );
            };
            let word = branch.words()[0] & !0xffff | u32::from(field as u16);
            *branch = Instruction::decode(target, &word.to_le_bytes()).unwrap_or(*branch);
        }
        Ok(None)
    }
}
