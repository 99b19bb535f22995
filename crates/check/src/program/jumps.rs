//! Finds where branches, long jumps and calls go in code that has addresses.

use foldhash::HashSet;
use wavesmith_isa::Operation;

use super::{Calls, Flood, Program, Step};
use crate::facts::Facts;
use crate::footprint::Flow;
use crate::registers::Range;
use crate::scalars::{Computation, Source};

/// How many instructions before and after an `s_getpc_b64` may take part in making an address.
const WINDOW: u32 = 32;

/// From `step` on, a pair of registers holds the address of `target`.
#[derive(Clone, Copy)]
struct Pointer {
    step: Step,
    register: u8,
    target: Step,
}

impl Program {
    /// Links every transfer whose target can be worked out, but for those at the addresses `except`.
    pub fn link_by_address(&mut self, except: &HashSet<u64>) {
        let mut pointers = Vec::new();
        for step in self.all_steps() {
            if let Some(target) = self
                .fixed_target(step)
                .and_then(|address| self.step_at(address))
                && !except.contains(&self.addresses[step as usize])
            {
                self.link(step, target);
            }
        }
        for step in self.all_steps() {
            if self.at(step).operation() == Some(Operation::SGetpcB64) {
                self.find_pointers(step, &mut pointers);
            }
        }
        // A pointer may reach its use only through a jump that another one resolves.
        let mut flood = Flood::new(self);
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for pointer in &pointers {
                for user in self.users(pointer, &mut flood) {
                    has_changed |= self.link(user, pointer.target);
                }
            }
        }
    }

    /// The address that a transfer goes to, if its own bits say so.
    fn fixed_target(&self, step: Step) -> Option<u64> {
        let footprint = self.at(step);
        let distance = match (footprint.flow, footprint.instruction) {
            (Flow::Branch | Flow::Jump | Flow::Call, Some(branch)) => branch.branch_distance()?,
            (Flow::RelativeJump, Some(jump)) => {
                let &Computation::Jump(halves) = footprint.computation() else {
                    return None;
                };
                let distance = match jump.literal() {
                    Some((start, bits)) if jump.size() - start == 4 => i64::from(bits as i32),
                    _ => Facts::default().wide_value(halves)? as i64,
                };
                distance.wrapping_add(jump.size() as i64)
            }
            _ => return None,
        };
        Some(self.addresses[step as usize].wrapping_add_signed(distance))
    }

    /// Runs the code round an `s_getpc_b64` for as long as its path is certain.
    fn find_pointers(&self, start: Step, pointers: &mut Vec<Pointer>) {
        let &Computation::ProgramCounter { result } = self.at(start).computation() else {
            return;
        };
        let earlier = (start.saturating_sub(WINDOW)..start).rev();
        let straight = earlier.take_while(|&step| self.at(step).flow == Flow::Next);
        let mut facts = Facts::default();
        (straight.last().unwrap_or(start)..=start).for_each(|step| self.run(&mut facts, step));

        let pointer_in = |facts: &Facts, register: u8, step| {
            let address = facts.wide_value([register, register + 1].map(Source::Register))?;
            Some(Pointer {
                step,
                register,
                target: self.step_at(address)?,
            })
        };
        let mut step = start + 1;
        let mut latest = None;
        for _ in 0..WINDOW {
            latest = pointer_in(&facts, result, step);
            if let Some(register) = self.jump_register(step).filter(|&it| it != result) {
                pointers.extend(pointer_in(&facts, register, step));
            }
            let mut possible = self.successors(step, Calls::Enter);
            let mut possible = std::iter::from_fn(|| {
                possible.find(|&next| self.facts_across(&facts, step, next).is_some())
            });
            let (Some(next), None) = (possible.next(), possible.next()) else {
                break;
            };
            if self.is_call(step) || self.at(step).operation() == Some(Operation::SGetpcB64) {
                break;
            }
            self.run(&mut facts, step);
            step = next;
        }
        pointers.extend(latest);
    }

    /// The first register of the pair that an indirect jump or call goes by.
    fn jump_register(&self, step: Step) -> Option<u8> {
        let footprint = self.at(step);
        match (footprint.flow, footprint.computation()) {
            (
                Flow::IndirectJump | Flow::IndirectCall,
                &Computation::Jump([Source::Register(low), _]),
            ) => Some(low),
            _ => None,
        }
    }

    fn users(&self, pointer: &Pointer, flood: &mut Flood) -> Vec<Step> {
        let pair = Range::new(pointer.register.into(), 2).scalar_bits();
        let mut users = Vec::new();
        flood.run(self, &[pointer.step], Calls::Skip, |step| {
            let footprint = self.at(step);
            if footprint.flow != Flow::Next && self.jump_register(step) == Some(pointer.register) {
                users.push(step);
            }
            footprint.scalar_results & pair == 0
        });
        users
    }
}
