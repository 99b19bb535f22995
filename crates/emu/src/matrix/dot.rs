//! Dot products of floats: one step of a matrix unit's sum, in each lane on its own.

use bytemuck::Zeroable;
use wavesmith_isa::matrix::{Element, Part};
use wavesmith_isa::{Generation, Gpu, Operation};

use super::Run;
use super::codec::{Codec, Denormal, each};
use super::summation::{self, Factor, Job, Rule, Sum, Summation, Terms};
use crate::number::Format;
use crate::simd::Simd;
use crate::wave::Mode;

#[derive(Clone, Debug)]
pub struct Dot {
    /// Of A, B, and of C and the result.
    codecs: [Codec; 3],
    summation: Summation,
    /// Whether denormals are zeros whatever the mode, as the manuals of CDNA2 to CDNA4 say.
    always_flushes: bool,
}

/// The elements of A, B and the result.
fn elements(operation: Operation) -> Option<[Element; 3]> {
    use {Element::*, Operation::*};
    Some(match operation {
        VDot2F32F16 | VDot2cF32F16 => [F16, F16, F32],
        VDot2F32Bf16 | VDot2cF32Bf16 => [Bf16, Bf16, F32],
        VDot2F16F16 => [F16; 3],
        VDot2Bf16Bf16 => [Bf16; 3],
        VDot4F32Fp8Fp8 => [Fp8, Fp8, F32],
        VDot4F32Fp8Bf8 => [Fp8, Bf8, F32],
        VDot4F32Bf8Fp8 => [Bf8, Fp8, F32],
        VDot4F32Bf8Bf8 => [Bf8, Bf8, F32],
        _ => return None,
    })
}

impl Dot {
    pub fn new(operation: Operation, gpu: Gpu) -> Option<Dot> {
        let elements = elements(operation)?;
        let summation = Summation::of_dot(elements[0], elements[2], gpu)?;
        let codec = |part: Part| summation.codec(part, elements[part as usize], gpu);
        Some(Dot {
            codecs: [Part::A, Part::B, Part::C].map(codec),
            summation,
            always_flushes: matches!(gpu.generation(), Generation::Cdna2 | Generation::Cdna3),
        })
    }

    /// Whether the addend and the result are the low halves of their words.
    pub fn has_16_bit_result(&self) -> bool {
        self.codecs[2].element.bits() == 16
    }

    /// The sources and `result` have a word for each lane of the wave.
    pub fn run(&self, simd: Simd, mode: Mode, sources: [&[u32]; 3], result: &mut [u32]) {
        let execution = Execution {
            dot: self,
            simd,
            mode,
            sources,
            result,
        };
        self.summation.run_dot(mode, execution);
    }
}

struct Execution<'a> {
    dot: &'a Dot,
    simd: Simd,
    mode: Mode,
    sources: [&'a [u32]; 3],
    result: &'a mut [u32],
}

/// Runs of A and of B, whose lanes each multiply on their own.
struct Pairs<'a, const N: usize, R>([&'a [R; N]; 2]);

impl<const N: usize, F: Factor> Terms<F> for Pairs<'_, N, F::Run> {
    #[inline(always)]
    fn factors(&self, k: usize, lane: usize) -> [F; 2] {
        [F::get(&self.0[0][k], lane), F::get(&self.0[1][k], lane)]
    }
}

impl Dot {
    /// What becomes of the denormals of a part. The GPUs whose bits are known ignore the mode.
    fn denormal(&self, part: Part, mode: Mode) -> Denormal {
        let codec = &self.codecs[part as usize];
        let format = match codec.element {
            Element::F16 => Format::F16,
            Element::F32 => Format::F32,
            _ => Format::Bf16,
        };
        let follows_mode = matches!(self.summation, Summation::Singles(_));
        codec.denormal_when(self.always_flushes || (follows_mode && !mode.reads_denormals(format)))
    }
}

impl Job for Execution<'_> {
    fn run<const N: usize, R: Rule<N>>(self, rule: R) {
        let Execution {
            dot, mode, sources, ..
        } = self;
        let denormals = [Part::A, Part::B, Part::C].map(|part| dot.denormal(part, mode));
        let words =
            |part: usize, number: usize| -> Run<u32> { sources[part].as_chunks().0[number] };
        self.simd.run(
            &dot.codecs,
            self.result,
            #[inline(always)]
            |codecs, result| {
                let mut factors: [[<R::Factor as Factor>::Run; N]; 2] =
                    [[Zeroable::zeroed(); N]; 2];
                let mut sums: Run<R::Sum> = Zeroable::zeroed();
                for (number, result) in result.as_chunks_mut().0.iter_mut().enumerate() {
                    for (part, runs) in factors.iter_mut().enumerate() {
                        for (item, run) in runs.iter_mut().enumerate() {
                            let read = |_| words(part, number);
                            codecs[part].decode::<R::Factor>(item, denormals[part], read, run);
                        }
                    }
                    codecs[2].decode::<R::Sum>(0, denormals[2], |_| words(2, number), &mut sums);
                    let sums = summation::step(rule, &Pairs(factors.each_ref()), &sums);
                    let sums = each(sums, R::Sum::to_single);
                    *result = match denormals[2] {
                        _ if dot.has_16_bit_result() => codecs[2].narrow(sums, false),
                        Denormal::Kept => each(sums, f32::to_bits),
                        _ => each(sums, |sum| summation::flush(sum).to_bits()),
                    };
                }
            },
        );
    }
}
