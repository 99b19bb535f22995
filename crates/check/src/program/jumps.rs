//! Finds where branches, long jumps, calls and jump tables go in code that has addresses.

use foldhash::HashSet;
use wavesmith_isa::Operation;

use super::{Calls, Flood, Listing, Step};
use crate::facts::Facts;
use crate::footprint::Flow;
use crate::registers::Range;
use crate::scalars::{Computation, Operator, Source};
use crate::tables::{class, usage};

/// How many instructions before and after an `s_getpc_b64` may take part in making an address.
const WINDOW: u32 = 32;
/// How often a pointer is followed through a copy or a sum outside that window.
const DERIVATIONS: u8 = 4;

/// An address that the code makes from an `s_getpc_b64`.
#[derive(Clone, Copy)]
pub(crate) struct TakenAddress {
    pub address: u64,
    pub is_jumped_to: bool,
}

/// A jump to a known place plus an amount that is not known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Table {
    pub base: Step,
    pub jump: Step,
    /// The last step of the last case that was found.
    pub end: Step,
}

/// From `step` on, a pair of registers holds an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pointer {
    step: Step,
    register: u8,
    address: u64,
    /// Whether an unknown amount has been added to it.
    is_indexed: bool,
    derivations: u8,
    /// The place of the [`TakenAddress`] that it comes from.
    taken: usize,
}

fn pair_bits(register: u8) -> u128 {
    Range::new(register.into(), 2).scalar_bits()
}

impl Listing {
    /// Links every transfer whose target can be worked out, but for those at the addresses `except`.
    /// `starts`, which is sorted, has the kernels and functions.
    pub fn link_by_address(&mut self, starts: &[Step], except: &HashSet<u64>) {
        for step in self.all_steps() {
            if self.flow(step) != Flow::Next
                && let Some(address) = self.fixed_target(step)
                && let Some(target) = self.step_at(address)
                && !except.contains(&self.addresses[step as usize])
            {
                self.link(step, target);
            }
        }
        let is_getpc = |step: &Step| self.at(*step).is(class::GETS_PC);
        let mut pointers = Vec::new();
        for step in Vec::from_iter(self.all_steps().filter(is_getpc)) {
            self.find_pointers(step, &mut pointers);
        }
        let mut known = HashSet::from_iter(pointers.iter().copied());
        let mut flood = Flood::new(self);
        // A pointer may reach its use only through a jump that another one resolves.
        loop {
            let (mut has_changed, mut held_up) = (false, Vec::new());
            while let Some(pointer) = pointers.pop() {
                let reach = self.follow(&pointer, &mut flood);
                pointers.extend(reach.derived.into_iter().filter(|&it| known.insert(it)));
                held_up.extend(reach.passes_jump.then_some(pointer));
                for user in reach.users {
                    has_changed |= self.aim(user, &pointer, starts);
                }
            }
            if !has_changed {
                break;
            }
            pointers = held_up;
        }
    }

    /// Lets `jump` go where `pointer` points, and tells whether that is new.
    fn aim(&mut self, jump: Step, pointer: &Pointer, starts: &[Step]) -> bool {
        let base = self.step_at(pointer.address);
        let base = base.and_then(|base| match pointer.is_indexed {
            true => self.table_at(base, jump, starts),
            false => Some(base),
        });
        let Some(base) = base else {
            return false;
        };
        self.taken_addresses[pointer.taken].is_jumped_to = true;
        if !pointer.is_indexed {
            return self.link(jump, base);
        }
        let is_new = self.link(jump, base);
        let end = base;
        self.table_jumps.insert(jump);
        self.tables
            .extend(is_new.then_some(Table { base, jump, end }));
        is_new
    }

    /// Where the table starts that `jump` indexes from `base`. An address amid running code, or
    /// that of a kernel or function, is only a point to count from, and says nothing of the targets.
    fn table_at(&self, base: Step, jump: Step, starts: &[Step]) -> Option<Step> {
        let before = (0..base).rfind(|&step| !self.at(step).is(class::S_NOP))?;
        if self.at(before).is(class::GETS_PC) {
            // The index then has the way to the table in it, which most often follows the jump.
            let is_near = (base..base + WINDOW).contains(&jump) && !self.goes_on(jump);
            return is_near.then_some(jump + 1);
        }
        (!self.goes_on(before) && starts.binary_search(&base).is_err()).then_some(base)
    }

    /// Whether the targets of `step` are only the likely cases of a table.
    pub fn is_table_jump(&self, step: Step) -> bool {
        self.table_jumps.contains(&step)
    }

    /// Takes the code after each table's base that nothing else leads to for its further cases.
    /// `reached` has visited all that the roots lead to, and `starts`, which is sorted, has the
    /// kernels and functions.
    pub fn link_cases(&mut self, reached: &mut Flood, starts: &[Step]) {
        let mut tables = std::mem::take(&mut self.tables);
        tables.sort_unstable();
        let mut groups = tables.chunk_by_mut(|one, other| one.base == other.base);
        let mut group = groups.next();
        while let Some(sharing) = group {
            group = groups.next();
            let (base, limit) = (sharing[0].base, group.as_ref().map(|next| next[0].base));
            let mut last_case = base;
            for step in base + 1..limit.unwrap_or(Step::MAX) {
                if self.flow(step - 1) == Flow::Invalid || starts.binary_search(&step).is_ok() {
                    break;
                }
                let is_code = self.flow(step) != Flow::Invalid && !self.at(step).is(class::S_NOP);
                if is_code && reached.has_visited(base) && !reached.has_visited(step) {
                    sharing.iter().for_each(|it| _ = self.link(it.jump, step));
                    reached.go_on(self, &[step], Calls::Enter, |_| true);
                    last_case = step;
                }
            }
            let end = (last_case..).find(|&step| !self.goes_on(step));
            sharing
                .iter_mut()
                .for_each(|table| table.end = end.unwrap_or(last_case));
        }
        self.tables = tables;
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

    /// Runs the code round an `s_getpc_b64` for as long as its path is certain and it only does
    /// arithmetic on the address.
    fn find_pointers(&mut self, start: Step, pointers: &mut Vec<Pointer>) {
        let &Computation::ProgramCounter { result } = self.at(start).computation() else {
            return;
        };
        let earlier = (start.saturating_sub(WINDOW)..start).rev();
        let straight = earlier.take_while(|&step| self.flow(step) == Flow::Next);
        let mut facts = Facts::default();
        (straight.last().unwrap_or(start)..=start).for_each(|step| self.run(&mut facts, step));

        let (mut step, mut registers) = (start + 1, vec![result]);
        for _ in 0..WINDOW {
            let footprint = self.at(step);
            let mut possible = (self.successors(step, Calls::Enter))
                .filter(|&next| self.facts_across(&facts, step, next).is_some());
            let (Some(next), None) = (possible.next(), possible.next()) else {
                break;
            };
            if self.is_call(step) || footprint.operation() == Some(Operation::SGetpcB64) {
                break;
            }
            let held = registers.iter().fold(0, |all, &it| all | pair_bits(it));
            let reads = footprint.scalars_read(usage::SCALAR | usage::ROLES) & held != 0;
            if reads || footprint.scalar_results & held != 0 {
                let mut after = facts.clone();
                self.run(&mut after, step);
                let written = footprint.scalar_results.trailing_zeros() as u8;
                if !reads || after.value(Source::Register(written)).is_none() {
                    break;
                }
                if written.is_multiple_of(2) && !registers.contains(&written) {
                    registers.push(written);
                }
            }
            self.run(&mut facts, step);
            step = next;
        }
        for register in registers {
            let halves = [register, register + 1].map(Source::Register);
            let Some(address) = facts.wide_value(halves) else {
                continue;
            };
            pointers.push(Pointer {
                step,
                register,
                address,
                is_indexed: false,
                derivations: 0,
                taken: self.taken_addresses.len(),
            });
            self.taken_addresses.push(TakenAddress {
                address,
                is_jumped_to: false,
            });
        }
    }

    /// Where `pointer` gets to before it is overwritten.
    fn follow(&self, pointer: &Pointer, flood: &mut Flood) -> Reach {
        let mut reach = Reach::default();
        // What lies outside the code, or has been indexed there, is no target.
        let code = self.addresses[0]..=self.addresses[self.addresses.len() - 1];
        if !code.contains(&pointer.address) {
            return reach;
        }
        // A sum changes the high half one step after the low one.
        let own = match pointer.derivations {
            0 => pair_bits(pointer.register),
            _ => 1 << pointer.register,
        };
        let summary = Range::new(pointer.register.into(), 2).summary();
        flood.run(self, &[pointer.step], Calls::Skip, |step| {
            let footprint = self.at(step);
            let is_read = footprint.summary & summary != 0
                && footprint.scalars_read(usage::SCALAR | usage::ROLES) & own != 0;
            match is_read.then(|| footprint.computation()) {
                Some(&Computation::Jump([low, _]))
                    if low == Source::Register(pointer.register)
                        && footprint.flow != Flow::RelativeJump =>
                {
                    reach.users.push(step)
                }
                _ if footprint.flow == Flow::IndirectJump => reach.passes_jump = true,
                Some(computation) if pointer.derivations < DERIVATIONS => {
                    reach.derived.extend(derived(pointer, computation, step))
                }
                _ => {}
            }
            footprint.scalar_results & own == 0
        });
        reach
    }
}

#[derive(Default)]
struct Reach {
    /// The jumps and calls that go by the pointer.
    users: Vec<Step>,
    derived: Vec<Pointer>,
    /// Whether it is live at a jump that goes by another pointer.
    passes_jump: bool,
}

/// The pointer that a copy or a sum at `step` makes of `pointer`.
fn derived(pointer: &Pointer, computation: &Computation, step: Step) -> Option<Pointer> {
    let own = Source::Register(pointer.register);
    let (result, sources) = match *computation {
        Computation::WideSum { result, sources } => (result, sources.map(|[low, _]| low)),
        Computation::Narrow {
            operator,
            result,
            sources: [left, right],
        } => match operator {
            Operator::Add | Operator::AddSigned => (result, [left, right]),
            Operator::Move => (result, [left, Source::Constant(0)]),
            _ => return None,
        },
        _ => return None,
    };
    let amount = match sources {
        [left, amount] if left == own => amount,
        [amount, right] if right == own => amount,
        _ => return None,
    };
    let (address, is_indexed) = match amount {
        Source::Constant(amount) => {
            let address = pointer.address.wrapping_add_signed((amount as i32).into());
            (address, pointer.is_indexed)
        }
        _ => (pointer.address, true),
    };
    Some(Pointer {
        step: step + 1,
        register: result,
        address,
        is_indexed,
        derivations: pointer.derivations + 1,
        ..*pointer
    })
}
