//! From registers to host numbers, and back.

use wavesmith_isa::{Capability, Gpu};

use super::Element;
use crate::number::{Layout, Rounding, widen_half};
use crate::row::{LANES, Row, join};
use crate::simd::Simd;
use crate::wave::{Mode, Place, Wave};

/// What sums are formed in.
pub trait Number: Copy + Default + From<f32> + std::ops::Neg<Output = Self> {
    fn from_double(value: f64) -> Self;
    fn to_double(self) -> f64;
    fn to_single(self) -> f32;
    fn fma(self, factor: Self, addend: Self) -> Self;
}

macro_rules! number {
    ($($float:ty)*) => {$(
        impl Number for $float {
            #[inline(always)]
            fn from_double(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn to_double(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn to_single(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
        }
    )*};
}

number!(f32 f64);

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Element::F64 => 64,
            Element::F32 | Element::Xf32 | Element::I32 => 32,
            Element::F16 | Element::Bf16 => 16,
            Element::Tiny(tiny) => tiny.layout(false).bits(),
            Element::I8 | Element::Chosen => 8,
            Element::I4 => 4,
        }
    }
}

/// An operand.
#[derive(Clone, Debug)]
pub struct Matrix {
    place: Place,
    pub element: Element,
    items: usize,
    /// The bit at which a lane's first item starts, and the distance to the next.
    first_bit: usize,
    stride: usize,
    /// The value of each code of a tiny float.
    values: Vec<f32>,
    pub is_signed: bool,
    pub abs: bool,
    /// Whether the even items are negated, and the odd ones.
    pub negates: [bool; 2],
    /// The lane that stands in for each.
    pub from: Option<Box<Row>>,
}

impl Matrix {
    pub fn new(place: Place, element: Element, items: usize, gpu: Gpu) -> Matrix {
        let values = match element {
            Element::Tiny(tiny) => {
                let layout = tiny.layout(gpu.has(Capability::UnsignedZeroFp8));
                (0..256).map(|code| layout.decode(code) as f32).collect()
            }
            _ => Vec::new(),
        };
        Matrix {
            place,
            element,
            items,
            first_bit: 0,
            stride: element.bits() as usize,
            values,
            is_signed: true,
            abs: false,
            negates: [false; 2],
            from: None,
        }
    }

    /// Gives each 16-bit item a half of its own register.
    pub fn one_to_a_register(&mut self, high: bool) {
        if self.stride == 16 {
            (self.first_bit, self.stride) = (16 * usize::from(high), 32);
        }
    }

    /// The register that an item starts in, and its bit there. A constant is every item.
    #[inline(always)]
    fn locate(&self, item: usize) -> (Place, u32) {
        let bit = self.first_bit + item * self.stride;
        match self.place {
            Place::Vector(_) => (self.place.dword(bit / 32), bit as u32 % 32),
            place => (place, 0),
        }
    }

    pub fn unpack<T: Number>(&self, wave: &Wave, numbers: &mut Vec<T>, simd: Simd) {
        numbers.resize(self.items * LANES, T::default());
        simd.run(
            wave,
            numbers.as_mut_slice(),
            #[inline(always)]
            |wave, numbers| {
                for (item, numbers) in numbers.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    self.unpack_item(wave, item, numbers);
                    if let Some(from) = &self.from {
                        let own = *numbers;
                        *numbers = std::array::from_fn(|lane| own[from[lane] as usize % LANES]);
                    }
                    if self.abs {
                        numbers
                            .iter_mut()
                            .for_each(|number| *number = T::from_double(number.to_double().abs()));
                    }
                    if self.negates[item % 2] {
                        numbers.iter_mut().for_each(|number| *number = -*number);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn unpack_item<T: Number>(&self, wave: &Wave, item: usize, numbers: &mut [T; LANES]) {
        #[inline(always)]
        fn fill<T>(numbers: &mut [T; LANES], value: impl Fn(usize) -> T) {
            for (lane, number) in numbers.iter_mut().enumerate() {
                *number = value(lane);
            }
        }
        let ((place, shift), bits) = (self.locate(item), self.element.bits());
        let low = wave.row(place);
        match self.element {
            Element::F32 => fill(numbers, |lane| f32::from_bits(low[lane]).into()),
            Element::Xf32 => fill(numbers, |lane| f32::from_bits(low[lane] & !0x1fff).into()),
            Element::F16 => fill(numbers, |lane| widen_half(low[lane] >> shift).into()),
            Element::Bf16 => fill(numbers, |lane| {
                f32::from_bits(low[lane] >> shift << 16).into()
            }),
            Element::I32 | Element::I8 | Element::I4 => {
                let kept = if self.is_signed {
                    !0
                } else {
                    !0_u32 >> (32 - bits)
                } as i32;
                let extended =
                    |lane: usize| (low[lane] << (32 - bits - shift)) as i32 >> (32 - bits);
                fill(numbers, |lane| {
                    T::from_double((extended(lane) & kept).into())
                });
            }
            Element::F64 => {
                let high = wave.row(place.dword(1));
                fill(numbers, |lane| {
                    T::from_double(f64::from_bits(join(low[lane], high[lane])))
                });
            }
            Element::Tiny(_) | Element::Chosen => {
                let high = if shift + bits > 32 {
                    wave.row(place.dword(1))
                } else {
                    Row::ZERO
                };
                let code = |lane: usize| (join(low[lane], high[lane]) >> shift) as u8;
                fill(numbers, |lane| self.values[usize::from(code(lane))].into());
            }
        }
    }

    pub fn pack<T: Number>(&self, numbers: &[T], wave: &mut Wave, clamp: bool, simd: Simd) {
        simd.run(
            numbers,
            wave,
            #[inline(always)]
            |numbers, wave| {
                let (lanes, saturates) = (wave.all_lanes, wave.mode.has(Mode::HALF_OVERFLOW));
                for (item, numbers) in numbers.as_chunks::<LANES>().0.iter().enumerate() {
                    let (place, shift) = self.locate(item);
                    let double = |lane: usize| numbers[lane].to_double();
                    let row = match self.element {
                        Element::F64 => {
                            let high = Row::from_fn(|lane| (double(lane).to_bits() >> 32) as u32);
                            wave.set_row(place.dword(1), &high, lanes, !0);
                            Row::from_fn(|lane| double(lane).to_bits() as u32)
                        }
                        Element::I32 if clamp => Row::from_fn(|lane| double(lane) as i32 as u32),
                        Element::I32 => Row::from_fn(|lane| double(lane) as i64 as u32),
                        Element::F16 | Element::Bf16 => {
                            let layout = if self.element == Element::F16 {
                                Layout::F16
                            } else {
                                Layout::BF16
                            };
                            let code = |lane| {
                                layout.encode(double(lane), Rounding::Nearest, saturates) as u32
                            };
                            wave.set_row(
                                place,
                                &Row::from_fn(|lane| code(lane) << shift),
                                lanes,
                                0xffff << shift,
                            );
                            continue;
                        }
                        _ => Row::from_fn(|lane| numbers[lane].to_single().to_bits()),
                    };
                    wave.set_row(place, &row, lanes, !0);
                }
            },
        );
    }
}
