//! From registers to host numbers, and back.

use wavesmith_isa::matrix::Element;
use wavesmith_isa::{Capability, Gpu};

use super::summation::{Factor, Sum};
use super::{RUN, Run};
use crate::number::{Layout, Tiny, narrow_bfloat, narrow_half, widen_half};
use crate::simd::Simd;

const SIGN: u32 = 1 << 31;

/// What becomes of a denormal that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormal {
    Kept,
    SignedZero,
    /// So does -0.
    PositiveZero,
}

/// How the elements of a matrix lie in each lane's registers, and what happens as they are read.
#[derive(Clone, Debug)]
pub struct Codec {
    pub element: Element,
    /// The bit at which a lane's first item starts, and the distance to the next.
    first_bit: usize,
    stride: usize,
    /// The value of each code of a tiny float.
    values: Option<Box<[f32; 256]>>,
    /// That of the least normal number.
    pub least_exponent: i32,
    pub denormal: Denormal,
    /// Whether the sign of a zero can change a sum.
    pub signs_zeros: bool,
    pub is_signed: bool,
    pub abs: bool,
    /// Whether the even items are negated, and the odd ones.
    pub negates: [bool; 2],
}

#[inline(always)]
pub fn each<T: Copy, U: Copy + Default>(run: Run<T>, change: impl Fn(T) -> U) -> Run<U> {
    let mut changed = [U::default(); RUN];
    for lane in 0..RUN {
        changed[lane] = change(run[lane]);
    }
    changed
}

impl Codec {
    pub fn new(element: Element, gpu: Gpu) -> Codec {
        let tiny = |tiny: Tiny| tiny.layout(gpu.has(Capability::UnsignedZeroFp8));
        let layout = match element {
            Element::F16 => Layout::F16,
            Element::Fp8 => tiny(Tiny::Fp8),
            Element::Bf8 => tiny(Tiny::Bf8),
            Element::Fp6 => tiny(Tiny::Fp6),
            Element::Bf6 => tiny(Tiny::Bf6),
            Element::Fp4 => tiny(Tiny::Fp4),
            _ => Layout::F32,
        };
        let values = || {
            Box::new(std::array::from_fn(|code| {
                layout.decode(code as u64) as f32
            }))
        };
        Codec {
            element,
            first_bit: 0,
            stride: element.bits() as usize,
            values: (layout.bits() <= 8).then(values),
            least_exponent: 1 - layout.bias(),
            denormal: Denormal::Kept,
            signs_zeros: false,
            is_signed: true,
            abs: false,
            negates: [false; 2],
        }
    }

    /// Gives each 16-bit item a half of its own register.
    pub fn space_out(&mut self, is_high: bool) {
        (self.first_bit, self.stride) = (16 * usize::from(is_high), 32);
    }

    /// For a constant, which is every item.
    pub fn repeat_first_item(&mut self) {
        (self.first_bit, self.stride) = (0, 0);
    }

    #[inline(always)]
    fn is_verbatim(&self) -> bool {
        matches!(self.element, Element::F32 | Element::I32)
            && !self.abs
            && self.negates == [false; 2]
    }

    /// The register that an item starts in, and its bit there.
    #[inline(always)]
    fn locate(&self, item: usize) -> (usize, u32) {
        let bit = self.first_bit + item * self.stride;
        (bit / 32, bit as u32 % 32)
    }

    /// Fills `runs` with those whose numbers `order` has. `read` gives a register's run of lanes, by
    /// their numbers. With `flushes`, a denormal that would be kept is a zero.
    pub fn unpack<F: Factor>(
        &self,
        simd: Simd,
        (order, runs_in_wave): (&[u8], usize),
        flushes: bool,
        read: impl Fn(usize, usize) -> Run<u32>,
        runs: &mut [F::Run],
    ) {
        let denormal = self.denormal_when(flushes);
        simd.run(
            self,
            runs,
            #[inline(always)]
            |codec, runs| {
                let run_bits = runs_in_wave.ilog2();
                let sources = order.iter().map(|&number| {
                    let number = usize::from(number);
                    (number >> run_bits, number % (1 << run_bits))
                });
                // The sums are nearly always this simple, and are the largest of the matrices.
                if codec.is_verbatim() && denormal == Denormal::Kept {
                    for (run, (item, number)) in runs.iter_mut().zip(sources) {
                        let words = read(codec.locate(item).0, number);
                        F::fill(run, &words, &words, codec);
                    }
                    return;
                }
                for (run, (item, number)) in runs.iter_mut().zip(sources) {
                    codec.decode::<F>(
                        item,
                        denormal,
                        #[inline(always)]
                        |dword| read(dword, number),
                        run,
                    );
                }
            },
        );
    }

    pub fn denormal_when(&self, flushes: bool) -> Denormal {
        match self.denormal {
            Denormal::Kept if flushes => Denormal::SignedZero,
            denormal => denormal,
        }
    }

    /// Fills `run` with an item. `read` gives the run's lanes of a register, by its number.
    #[inline(always)]
    pub fn decode<F: Factor>(
        &self,
        item: usize,
        denormal: Denormal,
        read: impl Fn(usize) -> Run<u32>,
        run: &mut F::Run,
    ) {
        let (dword, shift) = self.locate(item);
        let low = read(dword);
        let words = self.widen(
            low,
            shift,
            #[inline(always)]
            || read(dword + 1),
        );
        F::fill(run, &self.modify(words, item, denormal), &low, self);
    }

    /// The elements at `shift` as the bits of an f32 or an i32, or the upper bits of an f64.
    #[inline(always)]
    fn widen(&self, low: Run<u32>, shift: u32, high: impl Fn() -> Run<u32>) -> Run<u32> {
        if let Some(values) = &self.values {
            let goes_on = shift + self.element.bits() > 32;
            let (high, mut words) = (if goes_on { high() } else { low }, [0; RUN]);
            for lane in 0..RUN {
                let code = low[lane] >> shift | high[lane] << 1 << (31 - shift);
                words[lane] = values[usize::from(code as u8)].to_bits();
            }
            return words;
        }
        match self.element {
            Element::F64 => high(),
            Element::Xf32 => each(low, |word| word & !0x1fff),
            Element::F16 => each(low, |word| widen_half(word >> shift).to_bits()),
            Element::Bf16 => each(low, |word| word >> shift << 16),
            Element::I8 | Element::I4 => {
                let unused = 32 - self.element.bits();
                let kept = if self.is_signed { !0 } else { !0 >> unused };
                each(low, |word| {
                    ((word << (unused - shift)) as i32 >> unused) as u32 & kept
                })
            }
            _ => low,
        }
    }

    #[inline(always)]
    fn modify(&self, mut words: Run<u32>, item: usize, denormal: Denormal) -> Run<u32> {
        if self.abs || self.negates[item % 2] {
            let kept = if self.abs { !SIGN } else { !0 };
            let flipped = if self.negates[item % 2] { SIGN } else { 0 };
            words = each(words, |word| word & kept ^ flipped);
        }
        if denormal != Denormal::Kept {
            let least = (self.least_exponent + 127) << 23;
            let kept = if denormal == Denormal::SignedZero {
                SIGN
            } else {
                0
            };
            let is_small = |word: u32| ((word & !SIGN) as i32) < least;
            words = each(
                words,
                |word| if is_small(word) { word & kept } else { word },
            );
        }
        words
    }

    /// Gives `write` the number of a register and of a run, its words, and which of their bits
    /// count. With `saturates`, a finite sum stays finite in 16 bits.
    pub fn pack<S: Sum>(
        &self,
        simd: Simd,
        runs_in_wave: usize,
        saturates: bool,
        runs: &[Run<S>],
        mut write: impl FnMut(usize, usize, Run<u32>, u32),
    ) {
        simd.run(
            runs,
            &mut write,
            #[inline(always)]
            |runs, write| {
                for (item, runs) in runs.chunks_exact(runs_in_wave).enumerate() {
                    let (dword, shift) = self.locate(item);
                    for (number, &run) in runs.iter().enumerate() {
                        match self.element {
                            Element::F64 => {
                                let bits = each(run, |sum| sum.to_double().to_bits());
                                write(dword, number, each(bits, |it| it as u32), !0);
                                write(dword + 1, number, each(bits, |it| (it >> 32) as u32), !0);
                            }
                            Element::I32 => {
                                write(dword, number, each(run, |it| it.to_integer() as u32), !0)
                            }
                            Element::F16 | Element::Bf16 => {
                                let codes = self.narrow(each(run, S::to_single), saturates);
                                write(
                                    dword,
                                    number,
                                    each(codes, |it| it << shift),
                                    0xffff << shift,
                                );
                            }
                            _ => write(dword, number, each(run, |it| it.to_single().to_bits()), !0),
                        }
                    }
                }
            },
        );
    }

    /// The codes of 16-bit floats.
    #[inline(always)]
    pub fn narrow(&self, mut values: Run<f32>, saturates: bool) -> Run<u32> {
        let is_half = self.element == Element::F16;
        if saturates {
            let layout = if is_half { Layout::F16 } else { Layout::BF16 };
            let highest = layout.decode(layout.highest()) as f32;
            let limited = |value: f32| value.clamp(-highest, highest);
            values = each(values, |it| if it.is_finite() { limited(it) } else { it });
        }
        match is_half {
            true => each(values, narrow_half),
            false => each(values, narrow_bfloat),
        }
    }
}
