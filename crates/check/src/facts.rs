//! What is known of the scalar registers on a path.
//!
//! It serves to compute the targets of long jumps, and to rule out paths whose branches contradict
//! each other. A fact speaks of the registers' present values, and goes when one is overwritten.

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
    Scc(bool),
    /// `scc` is the outcome of this test.
    SccFrom(Test),
}

impl Fact {
    fn registers(&self) -> u128 {
        match self {
            Fact::Holds(test) | Fact::SccFrom(test) => test.registers(),
            Fact::Copy(register, of) => bit(*register) | bit(of.register),
            Fact::Scc(_) => 0,
        }
    }

    fn is_about_scc(&self) -> bool {
        matches!(self, Fact::Scc(_) | Fact::SccFrom(_))
    }

    fn value(register: u8, value: u32) -> Fact {
        Fact::Holds(Test::new(
            Bits::all(register),
            Relation::EQUAL,
            Source::Constant(value),
        ))
    }
}

fn bit(register: u8) -> u128 {
    1u128.checked_shl(register.into()).unwrap_or(0)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts(Vec<Fact>);

impl Facts {
    /// Whether all of these are among `other`'s, so that they allow every path that it allows.
    pub fn are_within(&self, other: &Facts) -> bool {
        self.0.iter().all(|fact| other.0.contains(fact))
    }

    /// Keeps those that `other` has too, and tells whether any went.
    pub fn keep_common(&mut self, other: &Facts) -> bool {
        let before = self.0.len();
        self.0.retain(|fact| other.0.contains(fact));
        self.0.len() != before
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
        let mut after = self.clone();
        let &Computation::BranchIf(wanted) = branch.computation() else {
            return Some(after);
        };
        let scc = wanted == is_taken;
        match self.0.iter().find(|fact| fact.is_about_scc()) {
            Some(&Fact::Scc(known)) => return (known == scc).then_some(after),
            Some(&Fact::SccFrom(test)) if !self.allows(test.with_outcome(scc)) => return None,
            Some(&Fact::SccFrom(test)) => after.add(Fact::Holds(test.with_outcome(scc))),
            _ => after.add(Fact::Scc(scc)),
        }
        Some(after)
    }

    /// Runs an instruction that ends at `end_address`.
    pub fn run(&mut self, footprint: &Footprint, end_address: u64) {
        if footprint.scalar_results == 0 && !footprint.writes_scc {
            return;
        }
        let results = self.results(footprint.computation(), end_address);
        self.0.retain(|fact| {
            fact.registers() & footprint.scalar_results == 0
                && !(footprint.writes_scc && fact.is_about_scc())
        });
        results.into_iter().for_each(|fact| self.add(fact));
    }

    fn add(&mut self, fact: Fact) {
        if self.0.contains(&fact) {
            return;
        }
        if self.0.len() == CAPACITY {
            self.0.remove(0);
        }
        self.0.push(fact);
    }

    /// The comparisons of `bits` with constants that are known to hold.
    fn tests_of(&self, bits: Bits) -> impl Iterator<Item = &Test> + Clone {
        self.0.iter().filter_map(move |fact| match fact {
            Fact::Holds(test) if test.bits == bits && test.constant().is_some() => Some(test),
            _ => None,
        })
    }

    /// Whether some value passes `new` and all known tests. If one does, so does one that lies
    /// next to a constant or to a point where numbers wrap round.
    fn allows(&self, new: Test) -> bool {
        if new.constant().is_none() {
            return !self.0.contains(&Fact::Holds(new.with_outcome(false)));
        }
        let tests = self.tests_of(new.bits).chain([&new]);
        let tests = tests.filter_map(|test| Some((test, test.constant()?)));
        let edges = tests.clone().flat_map(|(test, constant)| {
            [constant, 0, 1 << 31].map(|edge| edge.wrapping_sub(test.offset))
        });
        let mut candidates =
            edges.flat_map(|edge| [-1, 0, 1].map(|by| edge.wrapping_add_signed(by)));
        candidates.any(|value| {
            tests.clone().all(|(test, constant)| {
                test.relation
                    .holds(value.wrapping_add(test.offset), constant)
            })
        })
    }

    /// The bits `mask` of `register`, in terms of the register that it is a copy of.
    fn origin(&self, register: u8, mask: u32) -> Bits {
        let copied = self.0.iter().find_map(|fact| match *fact {
            Fact::Copy(copy, of) if copy == register => Some(of),
            _ => None,
        });
        let mut bits = copied.unwrap_or(Bits::all(register));
        bits.mask &= mask;
        bits
    }

    fn results(&self, computation: &Computation, end_address: u64) -> Vec<Fact> {
        let pair = |result: u8, value: u64| {
            vec![
                Fact::value(result, value as u32),
                Fact::value(result + 1, (value >> 32) as u32),
            ]
        };
        match *computation {
            Computation::ProgramCounter { result } => pair(result, end_address),
            Computation::WideSum { result, sources } => match sources.map(|it| self.wide_value(it))
            {
                [Some(left), Some(right)] => pair(result, left.wrapping_add(right)),
                _ => Vec::new(),
            },
            Computation::Narrow {
                operator,
                result,
                sources,
            } => self.narrow_results(operator, result, sources),
            Computation::Compare {
                relation,
                sources: [left, right],
            } => Vec::from_iter(self.comparison(left, u32::MAX, relation, right)),
            Computation::TestBits {
                relation,
                source,
                mask,
            } => Vec::from_iter(self.comparison(source, mask, relation, Source::Constant(0))),
            _ => Vec::new(),
        }
    }

    fn comparison(
        &self,
        left: Source,
        mask: u32,
        relation: Relation,
        right: Source,
    ) -> Option<Fact> {
        let right = self.value(right).map_or(right, Source::Constant);
        let test = match (self.value(left), left, right) {
            (Some(left), _, Source::Constant(right)) => {
                return Some(Fact::Scc(relation.holds(left & mask, right)));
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
        Some(Fact::SccFrom(test))
    }

    fn narrow_results(&self, operator: Operator, result: u8, sources: [Source; 2]) -> Vec<Fact> {
        use Operator::*;
        let [left, right] = sources.map(|source| self.value(source));
        let scc = [true, false]
            .into_iter()
            .find(|&scc| self.0.contains(&Fact::Scc(scc)));
        if let Some((value, scc)) = operator.apply(left, right, scc) {
            return scc
                .map(Fact::Scc)
                .into_iter()
                .chain([Fact::value(result, value)])
                .collect();
        }
        match (operator, sources, left, right) {
            (Move, [Source::Register(from), _], ..) => self.copied(result, from, u32::MAX),
            (And, [Source::Register(from), _], _, Some(mask))
            | (And, [_, Source::Register(from)], Some(mask), _) => {
                let mut facts = self.copied(result, from, mask);
                let bits = match facts[..] {
                    [Fact::Copy(_, of)] => of,
                    _ => Bits::all(result),
                };
                facts.push(Fact::SccFrom(Test::new(
                    bits,
                    Relation::UNEQUAL,
                    Source::Constant(0),
                )));
                facts
            }
            (Add | AddSigned, [Source::Register(from), _], _, Some(amount)) => {
                self.shifted(result, from, amount)
            }
            (Subtract | SubtractSigned, [Source::Register(from), _], _, Some(amount)) => {
                self.shifted(result, from, amount.wrapping_neg())
            }
            _ => Vec::new(),
        }
    }

    fn copied(&self, result: u8, from: u8, mask: u32) -> Vec<Fact> {
        let of = self.origin(from, mask);
        Vec::from_iter((of.register != result).then_some(Fact::Copy(result, of)))
    }

    /// What is known of `from`, said of `result`, which is `amount` more.
    fn shifted(&self, result: u8, from: u8, amount: u32) -> Vec<Fact> {
        let tests = self.tests_of(self.origin(from, u32::MAX));
        let shift = |test: &Test| Test {
            bits: Bits::all(result),
            offset: test.offset.wrapping_sub(amount),
            ..*test
        };
        tests.map(shift).map(Fact::Holds).collect()
    }
}
