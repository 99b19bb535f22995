//! How each GPU adds up products. docs/matrix-arithmetic.md has the rules and their sources.
//!
//! A sum is formed in steps: each takes the next few products and the sum so far. A [`Rule`] is one
//! step in one lane, written without branches, so that [`step`] compiles to vector instructions.

mod aligned;
mod rounded;

use bytemuck::Pod;
use wavesmith_isa::matrix::{Element, Part, Product};
use wavesmith_isa::{Capability, Generation, Gpu};

use self::aligned::{Cdna3, Narrowing, Rdna3, Rdna4};
pub use self::rounded::flush;
use self::rounded::{Exact, Fused, Integer, Pairwise};
use super::codec::{Codec, Denormal};
use super::{RUN, Run};
use crate::wave::Mode;

/// A [`Rule`], with the products of its step where those vary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summation {
    /// One fused multiply-add after another, in f32, with all the products of the sum.
    Singles(u32),
    /// The same in f64.
    Doubles,
    /// Integers that wrap round.
    Wrapping,
    /// The same, unless the mode has them saturate at the end.
    WrappingByMode,
    Saturating(u32),
    Cdna1(u32),
    Cdna2(u32),
    Cdna3(u32),
    /// With the element of the result.
    Rdna3(Element),
    Rdna4(Element),
    Rdna4Bytes,
}

impl Summation {
    /// `None` for a generation that nobody has looked at yet.
    pub fn of_product(product: Product, gpu: Gpu, clamps: bool) -> Option<Summation> {
        use {Element::*, Generation::*};
        let [factor, result] = [Part::A, Part::D].map(|part| product.element(part));
        let products = product.shape()[2] / if product.is_sparse() { 2 } else { 1 };
        let items = product.layout(Part::A).items();
        let is_measured_cdna3 = !gpu.has(Capability::Cdna4Operations) && !product.is_sparse();
        Some(match (gpu.generation(), factor) {
            (Gfx9 | Cdna2, I8) => Summation::Wrapping,
            (Gfx9 | Cdna2 | Cdna3 | Gfx125, F32) => Summation::Singles(products),
            (Cdna2 | Cdna3, F64) => Summation::Doubles,
            // A step takes what one lane holds.
            (Gfx9, _) => Summation::Cdna1(items),
            (Cdna2, _) => Summation::Cdna2(items),
            // Doubles hold these sums exactly, and saturate as they are packed.
            (Gfx125, I8 | I4) if clamps => Summation::Doubles,
            (Cdna3 | Gfx125, I8 | I4) => Summation::WrappingByMode,
            // A step takes what two lanes hold.
            (Cdna3, _) if is_measured_cdna3 => Summation::Cdna3(products.min(2 * items)),
            // Scales reach beyond the range of an f32.
            (Cdna3 | Gfx125, _) if product.is_scaled() => Summation::Doubles,
            (Cdna3 | Gfx125, _) => Summation::Singles(products),
            (Gfx11 | Gfx12, I8 | I4) if !clamps => Summation::Wrapping,
            (Gfx11, I8 | I4) => Summation::Saturating(16 / factor.bits()),
            (Gfx11, _) => Summation::Rdna3(result),
            (Gfx12, I8 | I4) => Summation::Saturating(products / 2),
            (Gfx12, Fp8 | Bf8) => Summation::Rdna4Bytes,
            (Gfx12, _) => Summation::Rdna4(result),
            _ => return None,
        })
    }

    pub fn of_dot(factor: Element, result: Element, gpu: Gpu) -> Option<Summation> {
        use Generation::*;
        Some(match gpu.generation() {
            Gfx9 | Cdna2 | Cdna3 | Gfx10 => Summation::Singles(2),
            Gfx11 => Summation::Rdna3(result),
            Gfx12 if factor.bits() == 8 => Summation::Rdna4Bytes,
            Gfx12 => Summation::Rdna4(result),
            _ => return None,
        })
    }

    /// How it reads a matrix.
    pub fn codec(self, part: Part, element: Element, gpu: Gpu) -> Codec {
        let mut codec = Codec::new(element, gpu);
        let is_factor = matches!(part, Part::A | Part::B);
        codec.denormal = match self {
            Summation::Cdna2(_) if is_factor => Denormal::PositiveZero,
            Summation::Rdna3(_) if is_factor && element == Element::Bf16 => Denormal::SignedZero,
            _ => Denormal::Kept,
        };
        codec.signs_zeros = matches!(self, Summation::Rdna3(_));
        codec
    }

    /// Hands its rule to `job`.
    pub fn run(self, mode: Mode, job: impl Job) {
        let saturates = mode.has(Mode::HALF_OVERFLOW);
        let to = |result| Narrowing::new(result, saturates);
        match self {
            Summation::Singles(4..) => job.run::<4, _>(Fused::<f32>::default()),
            Summation::Singles(_) => job.run::<1, _>(Fused::<f32>::default()),
            Summation::Doubles => job.run::<4, _>(Fused::<f64>::default()),
            Summation::WrappingByMode if saturates => job.run::<4, _>(Fused::<f64>::default()),
            Summation::Wrapping | Summation::WrappingByMode => job.run::<4, _>(Integer::<false>),
            Summation::Saturating(2) => job.run::<2, _>(Integer::<true>),
            Summation::Saturating(4) => job.run::<4, _>(Integer::<true>),
            Summation::Saturating(8) => job.run::<8, _>(Integer::<true>),
            Summation::Saturating(_) => job.run::<16, _>(Integer::<true>),
            Summation::Cdna1(2) => job.run::<2, _>(Exact),
            Summation::Cdna1(_) => job.run::<4, _>(Exact),
            Summation::Cdna2(2) => job.run::<2, _>(Pairwise),
            Summation::Cdna2(_) => job.run::<4, _>(Pairwise),
            Summation::Cdna3(4) => job.run::<4, _>(Cdna3),
            Summation::Cdna3(8) => job.run::<8, _>(Cdna3),
            Summation::Cdna3(_) => job.run::<16, _>(Cdna3),
            Summation::Rdna3(result @ Element::F16) => job.run(Rdna3::<true>(to(result))),
            Summation::Rdna3(result) => job.run(Rdna3::<false>(to(result))),
            Summation::Rdna4(result @ Element::F16) => {
                job.run::<4, _>(Rdna4::<2, true>(to(result)))
            }
            Summation::Rdna4(result) => job.run::<4, _>(Rdna4::<2, false>(to(result))),
            Summation::Rdna4Bytes => job.run::<8, _>(Rdna4::<4, false>(to(Element::F32))),
        }
    }

    /// The same for what [`Summation::of_dot`] gives, whose one step takes a dword of each factor.
    pub fn run_dot(self, mode: Mode, job: impl Job) {
        let to = |result| Narrowing::new(result, mode.has(Mode::HALF_OVERFLOW));
        match self {
            Summation::Rdna3(result @ Element::F16) => job.run(Rdna3::<true>(to(result))),
            Summation::Rdna3(result) => job.run(Rdna3::<false>(to(result))),
            Summation::Rdna4(result @ Element::F16) => {
                job.run::<2, _>(Rdna4::<2, true>(to(result)))
            }
            Summation::Rdna4(result) => job.run::<2, _>(Rdna4::<2, false>(to(result))),
            Summation::Rdna4Bytes => job.run::<4, _>(Rdna4::<4, false>(to(Element::F32))),
            _ => job.run::<2, _>(Fused::<f32>::default()),
        }
    }
}

/// Work that is compiled once for each rule.
pub trait Job {
    fn run<const N: usize, R: Rule<N>>(self, rule: R);
}

/// A step of `N` products in one lane.
pub trait Rule<const N: usize>: Copy {
    type Factor: Factor;
    type Sum: Sum;

    /// The next sum, and whether only [`Rule::rare_step`] can be trusted to give it.
    fn step(self, products: &[[Self::Factor; 2]; N], sum: Self::Sum) -> (Self::Sum, bool);

    /// The next sum, where [`Rule::step`] gives another.
    fn rare_step(self, _: &[[Self::Factor; 2]; N], _: Self::Sum) -> Option<Self::Sum> {
        None
    }
}

/// The factors of a step's products, in each lane of a run.
pub trait Terms<F> {
    fn factors(&self, k: usize, lane: usize) -> [F; 2];
}

#[inline(always)]
fn products_in<const N: usize, F: Factor>(terms: &impl Terms<F>, lane: usize) -> [[F; 2]; N] {
    let mut products = [[F::default(); 2]; N];
    for (k, product) in products.iter_mut().enumerate() {
        *product = terms.factors(k, lane);
    }
    products
}

/// Takes a step in each lane of a run.
#[inline(always)]
pub fn step<const N: usize, R: Rule<N>>(
    rule: R,
    terms: &impl Terms<R::Factor>,
    sums: &Run<R::Sum>,
) -> Run<R::Sum> {
    let (mut next, mut rare_lanes) = (*sums, 0_u32);
    for lane in 0..RUN {
        let is_rare;
        (next[lane], is_rare) = rule.step(&products_in(terms, lane), sums[lane]);
        rare_lanes |= u32::from(is_rare);
    }
    if rare_lanes != 0 {
        std::hint::cold_path();
        for lane in 0..RUN {
            let rare = rule.rare_step(&products_in(terms, lane), sums[lane]);
            next[lane] = rare.unwrap_or(next[lane]);
        }
    }
    next
}

/// An element as a rule wants it.
pub trait Factor: Copy + Default {
    type Run: Pod;

    fn get(run: &Self::Run, lane: usize) -> Self;
    fn set(run: &mut Self::Run, lane: usize, value: Self);

    /// From the bits of an f32 or an i32, or from the upper and the `low` bits of an f64.
    fn new(word: u32, low: u32, codec: &Codec) -> Self;

    /// Only f64 is ever scaled.
    fn scaled(self, _: f32) -> Self {
        self
    }

    #[inline(always)]
    fn fill(run: &mut Self::Run, words: &Run<u32>, low: &Run<u32>, codec: &Codec) {
        for lane in 0..RUN {
            Self::set(run, lane, Self::new(words[lane], low[lane], codec));
        }
    }
}

/// What sums are formed in.
pub trait Sum: Factor<Run = Run<Self>> + Pod {
    fn to_single(self) -> f32;
    fn to_double(self) -> f64;
    /// The nearest, if it is out of range.
    fn to_integer(self) -> i32;
}

macro_rules! host_number {
    ($number:ty, { $($rest:item)* }) => {
        impl Factor for $number {
            type Run = Run<$number>;

            #[inline(always)]
            fn get(run: &Self::Run, lane: usize) -> Self {
                run[lane]
            }

            #[inline(always)]
            fn set(run: &mut Self::Run, lane: usize, value: Self) {
                run[lane] = value;
            }

            $(#[inline(always)] $rest)*
        }

        impl Sum for $number {
            #[inline(always)]
            fn to_single(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn to_double(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn to_integer(self) -> i32 {
                self as i32
            }
        }
    };
}

host_number!(i32, {
    fn new(word: u32, _: u32, _: &Codec) -> i32 {
        word as i32
    }
});

host_number!(f32, {
    fn new(word: u32, _: u32, _: &Codec) -> f32 {
        f32::from_bits(word)
    }
});

host_number!(f64, {
    fn new(word: u32, low: u32, codec: &Codec) -> f64 {
        match codec.element {
            Element::F64 => f64::from_bits(u64::from(word) << 32 | u64::from(low)),
            Element::I32 | Element::I8 | Element::I4 => (word as i32).into(),
            _ => f32::from_bits(word).into(),
        }
    }

    fn scaled(self, scale: f32) -> f64 {
        self * f64::from(scale)
    }
});
