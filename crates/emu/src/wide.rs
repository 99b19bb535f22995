//! Operations on lists of small numbers, which may take many registers: above all, conversions
//! of floats of 8, 6 and 4 bits.

use wavesmith_isa::{Capability, Generation, Modifier, Operation};

use crate::fault::{Fault, Result};
use crate::number::{Format, Layout, Rounding, Tiny, element, ones, put_element};
use crate::operands::{Operands, Placed};
use crate::row::{Row, join, lanes_of};
use crate::vector::integer::next_random;
use crate::vector::media::differences;
use crate::vector::rounding::Precision;
use crate::vector::transfer::Field;
use crate::wave::{Mode, Place, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Unscaled,
    /// By the exponent of the last source, an f32.
    ByExponent,
    /// By the byte of the last source that `scale_sel` chooses.
    ByChosenByte,
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Widen(u32, Format, Tiny, Scale),
    Narrow(u32, Tiny, Format, Scale, bool),
    Dot(Tiny, Tiny),
    Search(u32, bool),
    LookUp(u32),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {Format::*, Meaning::*, Scale::*, Tiny::*};
    include!(concat!(env!("OUT_DIR"), "/wide.rs"))
}

/// The dwords of an operand in one lane.
type List = [u32; 32];

#[derive(Debug)]
pub struct Wide {
    meaning: Meaning,
    sources: Vec<Placed>,
    result: Placed,
    /// The part of the first source that is read, and of the result that is written.
    source_field: Field,
    result_field: Field,
    unsigned_zero: bool,
    /// On gfx1250, `clamp` turns fp8 into the format of scales.
    is_scale_format: bool,
    /// On gfx1250, a random number serves two elements of a list.
    halves_random: bool,
    clamp: bool,
    scale_choice: u32,
    /// The `neg_lo` and `neg_hi` of a dot product's addend.
    addend_signs: [bool; 2],
    dpp: Option<Box<crate::vector::dpp::Dpp>>,
}

impl Wide {
    pub fn new(meaning: Meaning, operands: &Operands) -> Result<Wide> {
        let result = operands
            .result()
            .ok_or_else(|| Fault::unsupported(operands.instruction))?;
        let sources: Vec<_> = operands.sources().collect();
        let (source_field, result_field) = fields(meaning, operands, &sources, result);
        let clamp = operands.has(Modifier::Clamp);
        let is_gfx125 = operands.gpu().generation() >= Generation::Gfx125;
        Ok(Wide {
            meaning,
            sources,
            result,
            source_field,
            result_field,
            unsigned_zero: operands.gpu().has(Capability::UnsignedZeroFp8),
            is_scale_format: clamp && is_gfx125,
            halves_random: is_gfx125 && matches!(meaning, Meaning::Narrow(2.., ..)),
            clamp,
            scale_choice: operands.bits(Modifier::ScaleSel),
            addend_signs: [Modifier::NegLo, Modifier::NegHi]
                .map(|signs| operands.bits(signs) & 4 != 0),
            dpp: crate::vector::dpp::Dpp::of(operands)?,
        })
    }

    pub fn execute(&self, wave: &mut Wave) {
        let mut lanes = wave.exec();
        let mut first = [wave.row(self.sources[0].place), Row::ZERO];
        if let Some(dpp) = &self.dpp {
            let source = crate::vector::transfer::Source::new(self.sources[0].place, Format::U32);
            lanes = dpp.fetch(&source, wave, &mut first);
        }
        let mut rows = vec![Row::ZERO; self.result.operand.dwords.into()];
        for lane in lanes_of(lanes) {
            let mut sources = [[0; 32]; 3];
            for (list, source) in sources.iter_mut().zip(&self.sources) {
                for (index, dword) in list
                    .iter_mut()
                    .enumerate()
                    .take(source.operand.dwords.into())
                {
                    *dword = wave.lane(source.place.dword(index), lane);
                }
            }
            sources[0][0] = (first[0][lane] & self.source_field.mask()) >> self.source_field.shift;
            for (row, dword) in rows.iter_mut().zip(self.evaluate(&sources, wave, lane)) {
                row[lane] = dword << self.result_field.shift;
            }
        }
        for (index, row) in rows.iter().enumerate() {
            wave.set_row(
                self.result.place.dword(index),
                row,
                lanes,
                self.result_field.mask(),
            );
        }
    }

    fn layout(&self, tiny: Tiny) -> Layout {
        tiny.layout(self.unsigned_zero)
    }

    fn evaluate(&self, sources: &[List; 3], wave: &Wave, lane: usize) -> List {
        let [a, b, c] = sources;
        let mut result = [0; 32];
        match self.meaning {
            Meaning::Widen(count, format, tiny, scale) => {
                let (to, from) = (format.float().unwrap_or(Layout::F32), self.layout(tiny));
                let scale = self.scale(scale, from, wave, lane);
                for index in 0..count {
                    let code = element(a, index, from.bits()).into();
                    let value = if self.is_scale_format {
                        Layout::E5M3
                    } else {
                        from
                    }
                    .decode(code);
                    let saturates = to.bits() == 16 && wave.mode.has(Mode::HALF_OVERFLOW);
                    let code = to.encode(value * scale, Rounding::Nearest, saturates);
                    put_element(&mut result, index, to.bits(), code as u32);
                }
            }
            Meaning::Narrow(count, tiny, format, scale, stochastic) => {
                let (to, from) = (self.layout(tiny), format.float().unwrap_or(Layout::F32));
                let is_scaled = scale != Scale::Unscaled;
                let lists = self.sources.len() - usize::from(is_scaled) - usize::from(stochastic);
                let scale = self.scale(scale, to, wave, lane);
                let mut random = sources[lists][0];
                for index in 0..count {
                    // Two lists are taken in turn.
                    let list = index as usize % lists;
                    let code = element(&sources[list], index / lists as u32, from.bits());
                    let operand = self.sources[list].operand;
                    let value =
                        with_signs(from.decode(code.into()), operand.abs, operand.neg) / scale;
                    let takes_low_half = self.halves_random && index % 2 == 0;
                    let rounding = match stochastic {
                        false => Rounding::Nearest,
                        true if takes_low_half => Rounding::Stochastic(random << 16),
                        true if self.halves_random => Rounding::Stochastic(random & !0xffff),
                        true => Rounding::Stochastic(random),
                    };
                    put_element(
                        &mut result,
                        index,
                        to.bits(),
                        self.narrow(value, to, rounding, wave.mode),
                    );
                    if !takes_low_half {
                        random = next_random(random);
                    }
                }
            }
            Meaning::Dot(first, second) => {
                let single = Precision {
                    layout: Layout::F32,
                    rounding: Rounding::Nearest,
                };
                let addend = with_signs(
                    Layout::F32.decode(c[0].into()),
                    self.addend_signs[1],
                    self.addend_signs[0],
                );
                let sum = (0..4).fold(addend, |sum, index| {
                    let factor = |list: &List, tiny| {
                        self.layout(tiny).decode(element(list, index, 8).into())
                    };
                    single.round(single.fma(factor(a, first), factor(b, second), sum, 0))
                });
                result[0] = (sum as f32).to_bits();
            }
            Meaning::Search(bits, skips_zeros) => {
                for index in 0..4 {
                    let window = join(a[0], a[1]) >> (8 * index);
                    let sum = differences(window, b[0].into(), 8, skips_zeros)
                        + u64::from(element(c, index, bits));
                    let sum = if self.clamp { sum.min(ones(bits)) } else { sum };
                    put_element(&mut result, index, bits, sum as u32);
                }
            }
            Meaning::LookUp(bits) => {
                let table = [&b[..self.sources[1].operand.dwords.into()], &a[..2]].concat();
                for index in 0..16 {
                    put_element(
                        &mut result,
                        index,
                        bits,
                        element(&table, element(c, index, 4), bits),
                    );
                }
            }
        }
        result
    }

    fn narrow(&self, value: f64, to: Layout, rounding: Rounding, mode: Mode) -> u32 {
        let saturates = mode.has(Mode::HALF_OVERFLOW);
        let to = if self.is_scale_format {
            Layout::E5M3
        } else {
            to
        };
        to.encode(value, rounding, saturates) as u32
    }

    fn scale(&self, scale: Scale, tiny: Layout, wave: &Wave, lane: usize) -> f64 {
        let place = self
            .sources
            .last()
            .map_or(Place::Constant(0), |last| last.place);
        match scale {
            Scale::Unscaled => 1.0,
            Scale::ByExponent => Layout::scale(wave.lane(place, lane) >> 23),
            Scale::ByChosenByte => {
                let (half, byte) = chosen_scale(self.scale_choice, tiny.bits(), lane as u32 / 16);
                Layout::scale(wave.lane(place, lane % 16 + 16 * half as usize) >> (8 * byte))
            }
        }
    }
}

fn with_signs(value: f64, abs: bool, neg: bool) -> f64 {
    let value = if abs { value.abs() } else { value };
    if neg { -value } else { value }
}

/// The half of the wave, and the byte there, that holds the scale for the half `own`.
fn chosen_scale(choice: u32, bits: u32, own: u32) -> (u32, u32) {
    let bit = |index: u32| choice >> index & 1;
    match bits {
        8 if bit(3) == 0 => (bit(0), 2 * bit(1) + bit(2)),
        8 => (bit(1), 2 * bit(0) + own),
        _ if bit(2) == 0 => (bit(0), 2 * bit(1) + own),
        _ => (bit(0), bit(1) + 2 * own),
    }
}

/// Where a list of less than a dword lies in the first source, and in the result.
fn fields(
    meaning: Meaning,
    operands: &Operands,
    sources: &[Placed],
    result: Placed,
) -> (Field, Field) {
    let (source_bits, result_bits) = match meaning {
        Meaning::Widen(count, format, tiny, _) => {
            (count * tiny.layout(false).bits(), count * format.bits())
        }
        Meaning::Narrow(1, tiny, format, ..) => (format.bits(), tiny.layout(false).bits()),
        Meaning::Narrow(count, tiny, ..) => (32, count * tiny.layout(false).bits()),
        _ => (32, 32),
    };
    let modifier = |modifier| operands.instruction.modifier(modifier);
    let selection = operands.bits(Modifier::OpSel);
    // The result's entry of `op_sel` is the last, and one that takes a byte has the last two.
    let result_entry = sources.len();
    let source_field = match (source_bits, modifier(Modifier::Src0Sel)) {
        (32.., _) => Field::WHOLE,
        (_, Some(selected)) => Field::selected(selected),
        (8, _) => Field::nth(
            modifier(Modifier::ByteSel).map_or(selection & 3, |byte| byte as u32),
            8,
        ),
        _ => Field::half(sources[0].operand.high_half || selection & 1 != 0),
    };
    let result_field = match result_bits {
        32.. => Field::WHOLE,
        8 => Field::nth(
            modifier(Modifier::ByteSel).map_or(selection >> 2, |byte| byte as u32),
            8,
        ),
        _ => Field::half(result.operand.high_half || selection >> result_entry & 1 != 0),
    };
    (source_field, result_field)
}
