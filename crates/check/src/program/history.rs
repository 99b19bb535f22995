//! The reads of scalar registers by the VALU that some hazards need to have come first.

use super::Program;
use crate::footprint::Footprint;
use crate::tables::class;
use crate::tables::hazards::Twist;
use crate::tables::usage::{self, Usage};

/// The first of each aligned pair.
const EVEN_REGISTERS: u128 = u128::MAX / 3;

/// For each step, a bit for each register that counts as read. Empty if no rule asks.
pub(super) fn of(program: &Program) -> Vec<u128> {
    let mut twists = program.model.rules.iter().map(|rule| rule.twist);
    let Some(twist) = twists.find(|twist| twist.needs_history()) else {
        return Vec::new();
    };
    let run = |read: &mut u128, step| {
        let footprint = program.at(step);
        let reads_scalar = footprint.is(class::VALU_READS_SCALAR);
        if twist == Twist::AfterMaskRead {
            // A write sets off the hazard, and its cure settles the read.
            *read &= !footprint.scalar_results;
            if reads_scalar {
                *read = scalars_read(footprint, usage::MASK);
            }
        } else if reads_scalar {
            let new = scalars_read(footprint, usage::ROLES);
            let pairs = (new | new >> 1) & EVEN_REGISTERS;
            *read |= pairs | pairs << 1;
        }
    };
    let merge = |known: &mut u128, new: &u128| {
        let has_changed = new & !*known != 0;
        *known |= new;
        has_changed
    };
    let solution = program.solve(0, run, |&read, _, _| Some(read), merge);
    solution.for_every_step(program, run)
}

fn scalars_read(footprint: &Footprint, roles: Usage) -> u128 {
    let wanted = usage::READ | usage::SGPR | usage::VCC | roles;
    let reads = footprint
        .uses
        .iter()
        .filter(|used| usage::matches(used.usage, wanted));
    reads.fold(0, |all, used| all | used.range.scalar_bits())
}
