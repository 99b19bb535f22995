//! What is known of the scalar registers on a path.
//!
//! It serves to compute the targets of long jumps, and to rule out paths whose branches contradict
//! each other. A fact speaks of the registers' present values, and goes when one is overwritten.

use smallvec::SmallVec;

use crate::footprint::Footprint;
use crate::scalars::{Computation, Operator, Relation, Source};

/// More facts than this push out the oldest.
const CAPACITY: usize = 48;

/// Some bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Bits {
    register: u8,
    mask: u32,
}

impl Bits {
    fn all(register: u8) -> Bits {
        Bits {
            register,
            mask: u32::MAX,
        }
    }
}

/// `bits + offset`, compared with `right`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Test {
    bits: Bits,
    offset: u32,
    relation: Relation,
    right: Source,
}

impl Test {
    fn new(bits: Bits, relation: Relation, right: Source) -> Test {
        Test {
            bits,
            offset: 0,
            relation,
            right,
        }
    }

    fn with_outcome(mut self, outcome: bool) -> Test {
        if !outcome {
            self.relation = self.relation.negated();
        }
        self
    }

    fn registers(&self) -> u128 {
        match self.right {
            Source::Register(right) => bit(self.bits.register) | bit(right),
            _ => bit(self.bits.register),
        }
    }

    fn constant(&self) -> Option<u32> {
        match self.right {
            Source::Constant(value) => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fact {
    Holds(Test),
    /// The register has the value of these bits of another.
    Copy(u8, Bits),
}

impl Fact {
    fn registers(&self) -> u128 {
        match self {
            Fact::Holds(test) => test.registers(),
            Fact::Copy(register, of) => bit(*register) | bit(of.register),
        }
    }

    fn value(register: u8, value: u32) -> Fact {
        Fact::Holds(Test::new(
            Bits::all(register),
            Relation::EQUAL,
            Source::Constant(value),
        ))
    }
}

/// What is known of `scc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scc {
    Is(bool),
    /// It is the outcome of this test.
    From(Test),
}

/// What an instruction leaves known of its results.
#[derive(Default)]
struct Results {
    facts: SmallVec<[Fact; 4]>,
    scc: Option<Scc>,
}

impl Results {
    fn of(facts: impl IntoIterator<Item = Fact>, scc: Option<Scc>) -> Results {
        let facts = facts.into_iter().collect();
        Results { facts, scc }
    }
}

fn bit(register: u8) -> u128 {
    1u128.checked_shl(register.into()).unwrap_or(0)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    /// The oldest first.
    list: Vec<Fact>,
    /// A bit for each register that the list may speak of.
    registers: u128,
    scc: Option<Scc>,
}

impl Facts {
    /// Whether the list has `fact`. Lists are mostly in the same order, so the search starts at
    /// `place`, where it also leaves off.
    fn has_from(&self, place: &mut usize, fact: &Fact) -> bool {
        if fact.registers() & !self.registers != 0 {
            return false;
        }
        let mut places = (*place..self.list.len()).chain(0..*place);
        let found = places.find(|&it| self.list[it] == *fact);
        *place = found.map_or(*place, |it| it + 1);
        found.is_some()
    }

    /// Whether all of these are among `other`'s, so that they allow every path that it allows.
    pub fn are_within(&self, other: &Facts) -> bool {
        let mut place = 0;
        (self.scc.is_none() || self.scc == other.scc)
            && self.list.iter().all(|it| other.has_from(&mut place, it))
    }

    /// Keeps those that `other` has too, and tells whether any went.
    pub fn keep_common(&mut self, other: &Facts) -> bool {
        let (before, mut place) = ((self.list.len(), self.scc), 0);
        self.list.retain(|fact| other.has_from(&mut place, fact));
        self.registers &= other.registers;
        self.scc = self.scc.filter(|&scc| Some(scc) == other.scc);
        (self.list.len(), self.scc) != before
    }

    pub fn value(&self, source: Source) -> Option<u32> {
        match source {
            Source::Constant(value) => Some(value),
            Source::Register(register) => {
                let mut tests = self.tests_of(Bits::all(register));
                let equal = tests.find(|test| test.relation == Relation::EQUAL)?;
                Some(equal.constant()?.wrapping_sub(equal.offset))
            }
            Source::Unknown => None,
        }
    }

    pub fn wide_value(&self, [low, high]: [Source; 2]) -> Option<u64> {
        Some(u64::from(self.value(high)?) << 32 | u64::from(self.value(low)?))
    }

    /// What is known once `branch` has been taken or not, or `None` if that cannot happen.
    pub fn after_branch(&self, branch: &Footprint, is_taken: bool) -> Option<Facts> {
        let &Computation::BranchIf(wanted) = branch.computation() else {
            return Some(self.clone());
        };
        let scc = wanted == is_taken;
        let test = match self.scc {
            Some(Scc::Is(known)) if known != scc => return None,
            Some(Scc::From(test)) if !self.allows(test.with_outcome(scc)) => return None,
            Some(Scc::From(test)) => Some(Fact::Holds(test.with_outcome(scc))),
            _ => None,
        };
        let mut after = Facts {
            list: Vec::with_capacity(self.list.len() + 1),
            registers: self.registers,
            scc: self.scc.or(Some(Scc::Is(scc))),
        };
        after.list.extend_from_slice(&self.list);
        test.into_iter().for_each(|fact| after.add(fact));
        Some(after)
    }

    /// Runs an instruction that ends at `end_address`.
    #[inline]
    pub fn run(&mut self, footprint: &Footprint, end_address: u64) {
        if footprint.scalar_results != 0 || footprint.writes_scc {
            self.write(footprint, end_address);
        }
    }

    fn write(&mut self, footprint: &Footprint, end_address: u64) {
        let results = self.results(footprint.computation(), end_address);
        let written = footprint.scalar_results;
        if self.registers & written != 0 {
            self.list.retain(|fact| fact.registers() & written == 0);
            self.registers &= !written;
        }
        let is_stale = matches!(self.scc, Some(Scc::From(it)) if it.registers() & written != 0);
        if footprint.writes_scc || is_stale {
            self.scc = results.scc;
        }
        results.facts.into_iter().for_each(|fact| self.add(fact));
    }

    fn add(&mut self, fact: Fact) {
        if self.has_from(&mut 0, &fact) {
            return;
        }
        if self.list.len() == CAPACITY {
            self.list.remove(0);
        }
        self.list.push(fact);
        self.registers |= fact.registers();
    }

    /// The facts, unless none speaks of `register`.
    fn about(&self, register: u8) -> &[Fact] {
        match self.registers & bit(register) {
            0 => &[],
            _ => &self.list,
        }
    }

    /// The comparisons of `bits` with constants that are known to hold.
    fn tests_of(&self, bits: Bits) -> impl Iterator<Item = &Test> {
        let facts = self.about(bits.register).iter();
        facts.filter_map(move |fact| match fact {
            Fact::Holds(test) if test.bits == bits && test.constant().is_some() => Some(test),
            _ => None,
        })
    }

    /// Whether some value passes `new` and all known tests. If one does, so does one that lies
    /// next to a constant or to a point where numbers wrap round.
    fn allows(&self, new: Test) -> bool {
        if new.constant().is_none() {
            return !self.has_from(&mut 0, &Fact::Holds(new.with_outcome(false)));
        }
        let tests = [&new].into_iter().chain(self.tests_of(new.bits));
        let tests: SmallVec<[(&Test, u32); 16]> = tests
            .filter_map(|test| Some((test, test.constant()?)))
            .collect();
        let passes = |value: u32| {
            let mut all = tests.iter();
            all.all(|(test, constant)| {
                let left = value.wrapping_add(test.offset);
                test.relation.holds(left, *constant)
            })
        };
        if let Some((test, constant)) = tests.iter().find(|it| it.0.relation == Relation::EQUAL) {
            return passes(constant.wrapping_sub(test.offset));
        }
        tests.iter().any(|&(test, constant)| {
            [constant, 0, 1 << 31].into_iter().any(|edge| {
                let edge = edge.wrapping_sub(test.offset);
                passes(edge) || passes(edge.wrapping_add(1)) || passes(edge.wrapping_sub(1))
            })
        })
    }

    /// The bits `mask` of `register`, in terms of the register that it is a copy of.
    fn origin(&self, register: u8, mask: u32) -> Bits {
        let copied = self.about(register).iter().find_map(|fact| match *fact {
            Fact::Copy(copy, of) if copy == register => Some(of),
            _ => None,
        });
        let mut bits = copied.unwrap_or(Bits::all(register));
        bits.mask &= mask;
        bits
    }

    fn results(&self, computation: &Computation, end_address: u64) -> Results {
        let pair = |result: u8, value: u64| {
            let halves = [(result, value), (result + 1, value >> 32)];
            Results::of(
                halves.map(|(register, half)| Fact::value(register, half as u32)),
                None,
            )
        };
        match *computation {
            Computation::ProgramCounter { result } => pair(result, end_address),
            Computation::WideSum { result, sources } => match sources.map(|it| self.wide_value(it))
            {
                [Some(left), Some(right)] => pair(result, left.wrapping_add(right)),
                _ => Results::default(),
            },
            Computation::Narrow {
                operator,
                result,
                sources,
            } => self.narrow_results(operator, result, sources),
            Computation::Compare {
                relation,
                sources: [left, right],
            } => Results::of([], self.comparison(left, u32::MAX, relation, right)),
            Computation::TestBits {
                relation,
                source,
                mask,
            } => Results::of(
                [],
                self.comparison(source, mask, relation, Source::Constant(0)),
            ),
            _ => Results::default(),
        }
    }

    fn comparison(
        &self,
        left: Source,
        mask: u32,
        relation: Relation,
        right: Source,
    ) -> Option<Scc> {
        let right = self.value(right).map_or(right, Source::Constant);
        let test = match (self.value(left), left, right) {
            (Some(left), _, Source::Constant(right)) => {
                return Some(Scc::Is(relation.holds(left & mask, right)));
            }
            (Some(left), _, Source::Register(right)) => Test::new(
                self.origin(right, mask),
                relation.mirrored(),
                Source::Constant(left),
            ),
            (None, Source::Register(left), _) if right != Source::Unknown => {
                Test::new(self.origin(left, mask), relation, right)
            }
            _ => return None,
        };
        Some(Scc::From(test))
    }

    fn narrow_results(&self, operator: Operator, result: u8, sources: [Source; 2]) -> Results {
        use Operator::*;
        let [left, right] = sources.map(|source| self.value(source));
        let scc = match self.scc {
            Some(Scc::Is(scc)) => Some(scc),
            _ => None,
        };
        if let Some((value, scc)) = operator.apply(left, right, scc) {
            return Results::of([Fact::value(result, value)], scc.map(Scc::Is));
        }
        match (operator, sources, left, right) {
            (Move, [Source::Register(from), _], ..) => {
                Results::of(self.copied(result, from, u32::MAX), None)
            }
            (And, [Source::Register(from), _], _, Some(mask))
            | (And, [_, Source::Register(from)], Some(mask), _) => {
                let copy = self.copied(result, from, mask);
                let bits = match copy {
                    Some(Fact::Copy(_, of)) => of,
                    _ => Bits::all(result),
                };
                let is_nonzero = Test::new(bits, Relation::UNEQUAL, Source::Constant(0));
                Results::of(copy, Some(Scc::From(is_nonzero)))
            }
            (Add | AddSigned, [Source::Register(from), _], _, Some(amount)) => {
                self.shifted(result, from, amount)
            }
            (Subtract | SubtractSigned, [Source::Register(from), _], _, Some(amount)) => {
                self.shifted(result, from, amount.wrapping_neg())
            }
            _ => Results::default(),
        }
    }

    fn copied(&self, result: u8, from: u8, mask: u32) -> Option<Fact> {
        let of = self.origin(from, mask);
        (of.register != result).then_some(Fact::Copy(result, of))
    }

    /// What is known of `from`, said of `result`, which is `amount` more.
    fn shifted(&self, result: u8, from: u8, amount: u32) -> Results {
        let tests = self.tests_of(self.origin(from, u32::MAX));
        let shift = |test: &Test| Test {
            bits: Bits::all(result),
            offset: test.offset.wrapping_sub(amount),
            ..*test
        };
        Results::of(tests.map(shift).map(Fact::Holds), None)
    }
}
