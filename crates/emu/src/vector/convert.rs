//! Conversions between integers and floats of 16 bits or more.

use wavesmith_isa::Operation;

use super::Lane;
use super::rounding::{Finish, read};
use crate::number::{Format, Rounding, extend};
use crate::wave::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Plain,
    Byte(u32),
    Sixteenths,
    Floor,
    HalfUp,
    /// [-1, 1] or [0, 1] stands for all of the integer's range.
    Normalized,
    Rounded(Rounding),
    /// The second source holds random bits, which this shift brings to the top.
    Random(u32),
    /// The second source chooses the byte of the third that is replaced.
    ReplaceByte,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    One(Method, Format, Format),
    Two(Method, Format, Format),
    HighHalf,
    IntoByte,
    Stochastic(Format),
    StochasticPair(Format),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use Rounding::{Nearest, TowardZero};
    use {Format::*, Meaning::*, Method::*};
    include!(concat!(env!("OUT_DIR"), "/convert.rs"))
}

#[derive(Clone, Copy, Debug)]
pub struct Convert {
    pub method: Method,
    pub source: Format,
    pub finish: Finish,
}

impl Convert {
    pub fn evaluate(&self, lane: Lane, mode: Mode) -> u64 {
        let [raw, second, third] = lane.sources;
        let value = read(self.source, raw, mode);
        let mut rounding = mode.rounding(self.finish.format);
        let value = match self.method {
            Method::Plain => value,
            Method::Byte(index) => (raw >> (8 * index) & 0xff) as f64,
            Method::Sixteenths => extend(raw, 4, true) as i64 as f64 / 16.0,
            Method::Floor => value.floor(),
            Method::HalfUp => (value + 0.5).floor(),
            Method::Normalized => {
                let highest = self.finish.format.saturate(i128::MAX) as f64;
                (value.clamp(-1.0, 1.0) * highest).round_ties_even()
            }
            Method::Rounded(fixed) => {
                rounding = fixed;
                value
            }
            Method::Random(shift) => {
                rounding = Rounding::Stochastic((second << shift) as u32);
                value
            }
            Method::ReplaceByte => {
                let shift = 8 * (second & 3);
                return third & !(0xff << shift) | u64::from(value as u8) << shift;
            }
        };
        self.finish.apply_rounding(value, rounding, mode)
    }
}
