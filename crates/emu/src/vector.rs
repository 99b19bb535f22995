//! Operations that give one value for each lane.
//!
//! An instruction is one [`Part`] or two: packed maths has one for each half, and dual issue one
//! for each operation. A part fetches its sources with their modifiers, computes, and stores. So
//! the computations know nothing of encodings, and each is written once.

pub mod compare;
mod convert;
mod division;
pub mod dpp;
pub mod float;
pub mod integer;
mod lower;
pub mod media;
pub mod rounding;
mod shortcuts;
pub mod transfer;

use wavesmith_isa::Operation;

use self::dpp::Dpp;
use self::shortcuts::Shortcut;
use self::transfer::{Source, Target};
use crate::row::{Row, is_set, join, lanes_of};
use crate::simd::Simd;
use crate::wave::{Mode, Place, Wave, code};

#[derive(Clone, Copy)]
pub enum Meaning {
    Integer(integer::Meaning),
    Float(float::Meaning),
    Convert(convert::Meaning),
    Compare(compare::Meaning),
    Media(media::Function),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    None.or_else(|| integer::meaning(operation).map(Meaning::Integer))
        .or_else(|| float::meaning(operation).map(Meaning::Float))
        .or_else(|| compare::meaning(operation).map(Meaning::Compare))
        .or_else(|| convert::meaning(operation).map(Meaning::Convert))
        .or_else(|| media::meaning(operation).map(Meaning::Media))
}

/// What one lane computes from. A source has other bits above those of its format.
#[derive(Clone, Copy)]
pub struct Lane {
    pub sources: [u64; 3],
    /// Its bit of the mask that is read: a choice, or a carry.
    pub condition: bool,
    pub index: usize,
}

/// A lane's result, and its bit of the mask that is written.
pub type Outcome = (u64, bool);

#[derive(Clone, Copy, Debug)]
enum Computation {
    Integer(integer::Integer),
    Float(float::Float),
    Convert(convert::Convert),
    Compare(compare::Compare),
    Media(media::Media),
}

impl Computation {
    fn evaluate(&self, lane: Lane, mode: Mode) -> Outcome {
        match self {
            Computation::Integer(integer) => integer.evaluate(lane),
            Computation::Float(float) => float.evaluate(lane, mode),
            Computation::Convert(convert) => (convert.evaluate(lane, mode), false),
            Computation::Compare(compare) => (0, compare.evaluate(lane, mode)),
            Computation::Media(media) => (media.evaluate(lane), false),
        }
    }
}

/// The low and the high dwords of a value in each lane.
pub type Pair = [Row; 2];

/// Room to work in, which is kept from one instruction to the next.
pub struct Temporaries {
    sources: [Pair; 3],
    results: [Pair; 2],
    pub matrices: crate::matrix::Unpacked,
}

impl Temporaries {
    pub fn new() -> Box<Temporaries> {
        Box::new(Temporaries {
            sources: [[Row::ZERO; 2]; 3],
            results: [[Row::ZERO; 2]; 2],
            matrices: Default::default(),
        })
    }
}

/// What all lanes compute from.
struct Inputs<'a> {
    rows: [[&'a Row; 2]; 3],
    condition: u64,
    mode: Mode,
}

impl Inputs<'_> {
    #[inline(always)]
    fn lane(&self, index: usize) -> Lane {
        let source = |[low, high]: [&Row; 2]| join(low[index], high[index]);
        Lane {
            sources: [
                source(self.rows[0]),
                source(self.rows[1]),
                source(self.rows[2]),
            ],
            condition: is_set(self.condition, index),
            index,
        }
    }
}

#[derive(Debug)]
pub struct Part {
    computation: Computation,
    shortcut: Option<Shortcut>,
    pub sources: [Option<Source>; 3],
    dpp: Option<Box<Dpp>>,
    /// The lane mask that is read.
    pub condition: Option<Place>,
    pub target: Option<Target>,
    /// The lane mask that is written, or `scc`.
    pub flag: Option<Place>,
    pub flag_to_exec: bool,
    /// Whether it works on scalars, whatever `exec` holds.
    is_scalar: bool,
}

/// The lanes that have a result, and the flags of those.
type Masks = (u64, u64);

impl Part {
    #[inline(always)]
    fn compute(&self, wave: &Wave, room: &mut [Pair; 3], result: &mut Pair, simd: Simd) -> Masks {
        let mut lanes = if self.is_scalar { 1 } else { wave.exec() };
        let [first, second, third] = room;
        let first = match (&self.dpp, &self.sources[0]) {
            (Some(dpp), Some(source)) => {
                lanes = dpp.fetch(source, wave, first);
                first.each_ref()
            }
            _ => self.fetch(0, wave, first),
        };
        // Built in place: filling an array in a loop and then copying it stalls the processor.
        let inputs = Inputs {
            rows: [
                first,
                self.fetch(1, wave, second),
                self.fetch(2, wave, third),
            ],
            condition: self.condition.map_or(0, |place| wave.uniform(place)),
            mode: wave.mode,
        };
        let (mut flags, left) = match &self.shortcut {
            Some(shortcut) => shortcut.run(&inputs, result, simd),
            None => (0, !0),
        };
        if left & lanes != 0 {
            flags |= self.compute_lanes(&inputs, result, left & lanes);
        }
        (lanes, flags & lanes)
    }

    /// A source that the operation lacks is 0.
    #[inline(always)]
    fn fetch<'a>(&self, index: usize, wave: &'a Wave, room: &'a mut Pair) -> [&'a Row; 2] {
        match &self.sources[index] {
            Some(source) => source.fetch(wave, room),
            None => [&Row::ZERO; 2],
        }
    }

    #[inline(never)]
    fn compute_lanes(&self, inputs: &Inputs<'_>, result: &mut Pair, lanes: u64) -> u64 {
        let mut flags = 0;
        for lane in lanes_of(lanes) {
            let (value, flag) = self.computation.evaluate(inputs.lane(lane), inputs.mode);
            (result[0][lane], result[1][lane]) = (value as u32, (value >> 32) as u32);
            flags |= u64::from(flag) << lane;
        }
        flags
    }

    #[inline(always)]
    fn store(&self, wave: &mut Wave, result: &mut Pair, (lanes, flags): Masks) {
        if let Some(target) = &self.target {
            target.store(wave, result, lanes);
        }
        match self.flag {
            Some(Place::Scalar(code::SCC)) => wave.set_scc(flags != 0),
            Some(place) => wave.set_mask(place, flags),
            None => {}
        }
        if self.flag_to_exec {
            wave.set_mask(Place::Scalar(code::EXEC), flags);
        }
    }
}

#[derive(Debug)]
pub struct Arithmetic {
    first: Part,
    second: Option<Box<Part>>,
}

impl Arithmetic {
    /// Two operations that are issued together.
    pub fn beside(self, other: Arithmetic) -> Arithmetic {
        Arithmetic {
            first: self.first,
            second: Some(other.first.into()),
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        [&self.first].into_iter().chain(self.second.as_deref())
    }

    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave, temporaries: &mut Temporaries, simd: Simd) {
        simd.run(
            self,
            wave,
            #[inline(always)]
            |this, wave| {
                let Temporaries {
                    sources,
                    results: [first, second],
                    ..
                } = temporaries;
                let masks = this.first.compute(wave, sources, first, simd);
                // Both parts read before either writes.
                if let Some(part) = &this.second {
                    let masks = part.compute(wave, sources, second, simd);
                    part.store(wave, second, masks);
                }
                this.first.store(wave, first, masks);
            },
        );
    }
}
