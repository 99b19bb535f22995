//! The formats of typed buffers.

use wavesmith_isa::Gpu;

use crate::fault::{Fault, Result};
use crate::number::{Layout, Rounding, extend, ones};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Normalized,
    Scaled,
    Integer,
    Float,
}

pub struct Texel {
    /// The shift and the width of each channel.
    channels: Vec<(u32, u32)>,
    kind: Kind,
    signed: bool,
}

impl Texel {
    pub fn new(format: u32, gpu: Gpu) -> Result<Texel> {
        let invalid = || {
            Fault::new(
                "illegal-instruction",
                format!("{format} is not a buffer format"),
            )
        };
        let (data, number) = gpu.buffer_format(format).ok_or_else(invalid)?;
        let mut channels = Vec::new();
        // A name lists the highest channel first.
        for width in data.rsplit('_') {
            let shift = channels.last().map_or(0, |(shift, width)| shift + width);
            channels.push((shift, width.parse().map_err(|_| invalid())?));
        }
        let kind = match number {
            "UNORM" | "SNORM" => Kind::Normalized,
            "USCALED" | "SSCALED" => Kind::Scaled,
            "UINT" | "SINT" => Kind::Integer,
            "FLOAT"
                if channels
                    .iter()
                    .all(|&(_, width)| matches!(width, 10 | 11 | 16 | 32)) =>
            {
                Kind::Float
            }
            _ => return Err(invalid()),
        };
        Ok(Texel {
            channels,
            kind,
            signed: number.starts_with('S'),
        })
    }

    pub fn size(&self) -> u32 {
        self.channels.iter().map(|(_, width)| width).sum::<u32>() / 8
    }

    /// What `selector` chooses, as a number of `bits` in a register. See `Resource::channels`.
    pub fn read(&self, texel: u128, selector: u32, bits: u32) -> u32 {
        let channel = selector
            .checked_sub(4)
            .and_then(|index| self.channels.get(index as usize));
        let value = match channel {
            None => f64::from(u8::from(selector == 1 || selector == 7)),
            Some(&(shift, width)) => {
                let raw = (texel >> shift) as u64 & ones(width);
                let integer = extend(raw, width, self.signed) as i64 as f64;
                match self.kind {
                    Kind::Float if width == bits => return raw as u32,
                    Kind::Float => float_of(width).decode(raw),
                    Kind::Normalized => (integer / self.highest(width)).max(-1.0),
                    Kind::Scaled | Kind::Integer => integer,
                }
            }
        };
        match self.kind {
            Kind::Integer => (value as i64 as u64 & ones(bits)) as u32,
            _ => float_of(bits).encode(value, Rounding::Nearest, false) as u32,
        }
    }

    /// The texel for channels of `bits` each.
    pub fn write(&self, values: [u32; 4], bits: u32) -> u128 {
        let channel = |(&(shift, width), raw): (&(u32, u32), u32)| {
            let highest = self.highest(width);
            let lowest = if self.signed { -highest - 1.0 } else { 0.0 };
            let value = match self.kind {
                Kind::Integer => extend(raw.into(), bits, self.signed) as i64 as f64,
                _ => float_of(bits).decode(raw.into()),
            };
            let code = match self.kind {
                Kind::Float if width == bits => raw.into(),
                Kind::Float if width < 16 && value < 0.0 => 0,
                Kind::Float => float_of(width).encode(value, Rounding::Nearest, false),
                Kind::Normalized => (value.max(-1.0) * highest)
                    .round_ties_even()
                    .clamp(lowest, highest) as i64 as u64,
                Kind::Scaled | Kind::Integer => value.clamp(lowest, highest) as i64 as u64,
            };
            u128::from(code & ones(width)) << shift
        };
        self.channels.iter().zip(values).map(channel).sum()
    }

    fn highest(&self, width: u32) -> f64 {
        ones(width - u32::from(self.signed)) as f64
    }
}

fn float_of(bits: u32) -> Layout {
    match bits {
        32 => Layout::F32,
        16 => Layout::F16,
        _ => Layout::texel(bits as u8 - 5),
    }
}
