//! [`Layout::decode`] for tiny floats, in a form whose loops vectorise.

use crate::number::Layout;

#[derive(Clone, Copy, Debug)]
pub struct Widener {
    sign: u32,
    /// What brings the mantissa to where an f32 has it, and what then corrects the exponent.
    shift: u32,
    rebias: u32,
    least_normal: u32,
    /// The least denormal.
    unit: f32,
    highest: u32,
    /// What is kept of a magnitude above the highest, and what is set there.
    payload: u32,
    special: u32,
    /// The code of -0, if that is a NaN.
    lone_nan: u32,
}

impl Widener {
    pub fn new(layout: Layout) -> Widener {
        let (sign, kept) = (layout.sign_bit(), layout.mantissa_bits());
        let has_infinity = layout.decode(layout.highest() + 1).is_infinite();
        Widener {
            sign: sign as u32,
            shift: 23 - kept,
            rebias: ((127 - layout.bias()) as u32) << 23,
            least_normal: 1 << kept,
            unit: layout.decode(1) as f32,
            highest: layout.highest() as u32,
            payload: if has_infinity { !0 } else { 0 },
            special: if has_infinity {
                f32::INFINITY
            } else {
                f32::NAN
            }
            .to_bits(),
            lone_nan: if layout.decode(sign).is_nan() {
                sign as u32
            } else {
                !0
            },
        }
    }

    /// The bits of the f32 for `code`.
    #[inline(always)]
    pub fn decode(self, code: u32) -> u32 {
        let magnitude = (code & (self.sign - 1)) as i32;
        let aligned = (magnitude as u32) << self.shift;
        let mut bits = aligned + self.rebias;
        if magnitude < self.least_normal as i32 {
            bits = (magnitude as f32 * self.unit).to_bits();
        }
        if (magnitude > self.highest as i32) | (code == self.lone_nan) {
            bits = aligned & self.payload | self.special;
        }
        bits | u32::from(code & self.sign != 0) << 31
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::Tiny::*;

    #[test]
    fn every_code_is_what_its_layout_says() {
        let tiny = [Fp8, Bf8, Fp6, Bf6, Fp4].map(|it| [it.layout(false), it.layout(true)]);
        for &layout in tiny.as_flattened().iter().chain([&Layout::E5M3]) {
            for code in 0..1 << layout.bits().min(8) {
                let expected = (layout.decode(code.into()) as f32).to_bits();
                let bits = Widener::new(layout).decode(code);
                let quiet = u32::from(f32::from_bits(bits).is_nan()) << 22;
                assert_eq!(bits | quiet, expected, "{layout:?} {code:#x}");
            }
        }
    }
}
