//! The parts of registers that an operation reads and writes.

use crate::number::{Format, ones};
use crate::wave::Place;

/// Some bits of a dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    pub const WHOLE: Field = Field { shift: 0, bits: 32 };

    /// The field with this index, among those of its size.
    pub fn nth(index: u32, bits: u32) -> Field {
        Field {
            shift: index * bits % 32,
            bits,
        }
    }

    /// Where a number of this format usually is.
    pub fn of(format: Format) -> Field {
        if format.bits() == 16 {
            Field::half(false)
        } else {
            Field::WHOLE
        }
    }

    pub fn half(high: bool) -> Field {
        Field::nth(high.into(), 16)
    }

    /// What an SDWA selection names.
    pub fn selected(selection: i32) -> Field {
        match selection as u32 {
            byte @ 0..4 => Field::nth(byte, 8),
            half @ 4..6 => Field::nth(half - 4, 16),
            _ => Field::WHOLE,
        }
    }

    #[inline(always)]
    pub fn mask(self) -> u32 {
        (ones(self.bits) as u32) << self.shift
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub place: Place,
    pub format: Format,
    pub field: Field,
    pub extends_sign: bool,
    /// The sign bit, if `abs` clears it and if `neg` flips it. They apply to the highest dword.
    pub cleared: u32,
    pub flipped: u32,
    /// If its halves are moved, whether each comes from the high half.
    pub shuffle: Option<[bool; 2]>,
    /// Whether a denormal is read as the mode says. If not, it is kept.
    pub obeys_mode: bool,
}

impl Source {
    pub fn new(place: Place, format: Format) -> Source {
        Source {
            place,
            format,
            field: Field::of(format),
            extends_sign: false,
            cleared: 0,
            flipped: 0,
            shuffle: None,
            obeys_mode: true,
        }
    }

    /// Two 16-bit numbers, each from either half and with its own sign.
    pub fn halves(place: Place, from_high: [bool; 2], abs: bool, neg: [bool; 2]) -> Source {
        Source {
            cleared: if abs { 0x8000_8000 } else { 0 },
            flipped: u32::from(neg[0]) << 15 | u32::from(neg[1]) << 31,
            shuffle: Some(from_high).filter(|&halves| halves != [false, true]),
            ..Source::new(place, Format::U32)
        }
    }

    /// Only a field of it, which is extended to a dword.
    pub fn select(self, field: Field, extends_sign: bool) -> Source {
        Source {
            field,
            extends_sign,
            ..self
        }
    }

    pub fn with_signs(self, abs: bool, neg: bool) -> Source {
        let sign = 1 << ((self.format.bits() - 1) % 32);
        Source {
            cleared: if abs { sign } else { 0 },
            flipped: if neg { sign } else { 0 },
            ..self
        }
    }

    pub fn dwords(&self) -> usize {
        self.format.dwords()
    }
}

/// What becomes of the bits of a register that are outside the field that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Zero,
    /// Those above take the sign, and those below are zero.
    Sign,
    Kept,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub place: Place,
    pub wide: bool,
    pub field: Field,
    pub rest: Rest,
}

impl Target {
    /// The bits of its first register that change.
    #[inline(always)]
    pub fn written(&self) -> u32 {
        if self.rest == Rest::Kept {
            self.field.mask()
        } else {
            !0
        }
    }
}
