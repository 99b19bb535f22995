//! Dot products of floats: one step of a matrix unit's sum, in each lane on its own.

use bytemuck::Zeroable;
use wavesmith_isa::matrix::{Element, Part};
use wavesmith_isa::{Generation, Gpu, Operation};

use super::codec::Codec;
use super::summation::{self, Factor, Job, Rule, Summation, Terms};
use super::{RUN, Run};
use crate::number::Format;
use crate::simd::Simd;
use crate::wave::Mode;

const MOST_RUNS: usize = 64 / RUN;
const MOST_ITEMS: usize = 4;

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
        self.summation.run(mode, execution);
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

impl Execution<'_> {
    /// The GPUs whose bits are known ignore the mode.
    fn flushes(&self, element: Element) -> bool {
        let format = match element {
            Element::F16 => Format::F16,
            Element::F32 => Format::F32,
            _ => Format::Bf16,
        };
        let follows_mode = matches!(self.dot.summation, Summation::Singles(_));
        self.dot.always_flushes || (follows_mode && !self.mode.reads_denormals(format))
    }

    fn unpack<F: Factor>(&self, part: Part, runs: &mut [F::Run]) {
        let (codec, source) = (&self.dot.codecs[part as usize], self.sources[part as usize]);
        let (words, flushes) = (source.as_chunks().0, self.flushes(codec.element));
        // The items of one run of lanes come together.
        let (items, mut order) = (runs.len() / words.len(), [0; MOST_ITEMS * MOST_RUNS]);
        for (run, numbers) in order.chunks_mut(items).take(words.len()).enumerate() {
            for (item, number) in numbers.iter_mut().enumerate() {
                *number = (item * words.len() + run) as u8;
            }
        }
        codec.unpack::<F>(
            self.simd,
            (&order, words.len()),
            flushes,
            |_, run| words[run],
            runs,
        );
    }
}

impl Job for Execution<'_> {
    fn run<const N: usize, R: Rule<N>>(self, rule: R) {
        let runs = self.result.len() / RUN;
        let items = 32 / self.dot.codecs[0].element.bits() as usize;
        let [mut a, mut b] = [[Zeroable::zeroed(); MOST_ITEMS * MOST_RUNS]; 2];
        let mut sums: [Run<R::Sum>; MOST_RUNS] = Zeroable::zeroed();
        let sums = &mut sums[..runs];
        self.unpack::<R::Factor>(Part::A, &mut a[..items * runs]);
        self.unpack::<R::Factor>(Part::B, &mut b[..items * runs]);
        self.unpack::<R::Sum>(Part::C, sums);

        self.simd.run(
            &(&a, &b),
            sums,
            #[inline(always)]
            |&(a, b), sums| {
                for ((a, b), run) in a.chunks(items).zip(b.chunks(items)).zip(sums) {
                    for (a, b) in a.as_chunks::<N>().0.iter().zip(b.as_chunks().0) {
                        *run = summation::step(rule, &Pairs([a, b]), run);
                    }
                }
            },
        );

        let (codec, flushes) = (&self.dot.codecs[2], self.flushes(Element::F32));
        let (result, saturates) = (
            self.result.as_chunks_mut().0,
            self.mode.has(Mode::HALF_OVERFLOW),
        );
        let write = |_, run: usize, words: Run<u32>, _| result[run] = words;
        codec.pack::<R::Sum>(self.simd, runs, saturates, sums, write);
        if flushes && codec.element == Element::F32 {
            for word in self.result.iter_mut() {
                *word = summation::flush(f32::from_bits(*word)).to_bits();
            }
        }
    }
}
