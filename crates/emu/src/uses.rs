//! The registers that a step reads and writes, for those who watch a run.

use wavesmith_isa::{Encoding, Gpu, Role, Special, Trait};

use crate::operands::{Allocation, FIRST_TTMP, Placed};
use crate::step::{Action, Step};
use crate::wave::{Place, Wave, code};

/// Part of one register.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub place: Place,
    pub bits: u32,
    /// For a scalar register, all.
    pub lanes: u64,
    pub writes: bool,
}

impl Use {
    pub fn overlaps(&self, other: &Use) -> bool {
        self.place == other.place && self.bits & other.bits != 0 && self.lanes & other.lanes != 0
    }
}

/// Replaces `uses` with those of `step`, if `wave` were to take it now.
pub fn list(step: &Step, wave: &Wave, uses: &mut Vec<Use>) {
    uses.clear();
    let crosses_lanes = matches!(step.action, Action::Lanes(_))
        || matches!(
            step.instruction.encoding(),
            Encoding::Dpp | Encoding::E64Dpp
        );
    let ignores_exec =
        matches!(step.action, Action::Matrix(_)) || step.instruction.is(Trait::OneLane);
    let mut add = |place: Place, dwords: usize, bits: u32, writes: bool| {
        let lanes = match place {
            Place::Vector(_) if ignores_exec || (crosses_lanes && !writes) => wave.all_lanes,
            Place::Vector(_) => wave.exec(),
            Place::Scalar(code) if code != code::DISCARD => !0,
            _ => return,
        };
        uses.extend((0..dwords).map(|dword| Use {
            place: place.dword(dword),
            bits,
            lanes,
            writes,
        }));
    };
    if let Action::Vector(arithmetic) = &step.action {
        let mask_dwords = wave.lane_count() / 32;
        for part in arithmetic.parts() {
            for source in part.sources.iter().flatten() {
                add(
                    source.place,
                    1 + usize::from(source.wide),
                    source.field.mask(),
                    false,
                );
            }
            part.condition
                .into_iter()
                .for_each(|mask| add(mask, mask_dwords, !0, false));
            part.target.iter().for_each(|target| {
                add(
                    target.place,
                    1 + usize::from(target.wide),
                    target.written(),
                    true,
                )
            });
            for mask in part
                .flag
                .into_iter()
                .chain(part.flag_to_exec.then_some(Place::Scalar(code::EXEC)))
            {
                add(
                    mask,
                    if mask == Place::Scalar(code::SCC) {
                        1
                    } else {
                        mask_dwords
                    },
                    !0,
                    true,
                );
            }
        }
        return;
    }
    for &Placed { operand, place } in &step.operands {
        let (mut bits, mut reads) = (!0, operand.access.reads());
        match (&step.action, operand.role) {
            (Action::Memory(transfer), Role::Vdst) => {
                (bits, reads) = (
                    if transfer.clears_rest {
                        !0
                    } else {
                        transfer.field.mask()
                    },
                    false,
                );
            }
            (Action::Memory(transfer), Role::Vdata) => bits = transfer.field.mask(),
            (Action::Lanes(_) | Action::Wide(_), _)
                if operand.element.is_16_bit() && operand.dwords == 1 =>
            {
                bits = 0xffff << (16 * u32::from(operand.high_half));
            }
            _ => {}
        }
        for writes in [
            reads.then_some(false),
            operand.access.writes().then_some(true),
        ]
        .into_iter()
        .flatten()
        {
            add(place, operand.dwords.into(), bits, writes);
        }
    }
}

/// Gives registers their names.
#[derive(Clone, Copy)]
pub struct Names {
    pub allocation: Allocation,
    pub gpu: Gpu,
}

impl Names {
    pub fn of(self, place: Place) -> String {
        use Special::*;
        let named = [
            VccLo,
            VccHi,
            ExecLo,
            ExecHi,
            M0,
            FlatScratchLo,
            FlatScratchHi,
            XnackMaskLo,
            XnackMaskHi,
        ];
        match place {
            Place::Vector(row) if row < self.allocation.vgprs => format!("v{row}"),
            Place::Vector(row) => format!("a{}", row - self.allocation.vgprs),
            Place::Scalar(code::SCC) => "scc".to_owned(),
            Place::Scalar(code) => match named
                .iter()
                .find(|special| special.code(self.gpu) == Some(code))
            {
                Some(special) => special.name().to_owned(),
                None if code >= FIRST_TTMP => format!("ttmp{}", code - FIRST_TTMP),
                None => format!("s{code}"),
            },
            Place::Constant(_) | Place::IsEmpty(_) => "a constant".to_owned(),
        }
    }
}
