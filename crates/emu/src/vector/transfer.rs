//! From registers to a computation, and back.

use super::Pair;
use crate::number::{Format, ones};
use crate::row::Row;
use crate::wave::{Place, Wave};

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
    pub wide: bool,
    pub field: Field,
    extends_sign: bool,
    /// The sign bit, if `abs` clears it and if `neg` flips it. They apply to the highest dword.
    cleared: u32,
    flipped: u32,
    /// If its halves are moved, whether each comes from the high half.
    shuffle: Option<[bool; 2]>,
    is_plain: bool,
}

impl Source {
    pub fn new(place: Place, format: Format) -> Source {
        Source {
            place,
            wide: format.bits() == 64,
            field: if format.bits() == 16 {
                Field::half(false)
            } else {
                Field::WHOLE
            },
            extends_sign: false,
            cleared: 0,
            flipped: 0,
            shuffle: None,
            is_plain: true,
        }
    }

    /// Two 16-bit numbers, each from either half and with its own sign.
    pub fn halves(place: Place, from_high: [bool; 2], abs: bool, neg: [bool; 2]) -> Source {
        let shuffle = Some(from_high).filter(|&halves| halves != [false, true]);
        Source {
            cleared: if abs { 0x8000_8000 } else { 0 },
            flipped: u32::from(neg[0]) << 15 | u32::from(neg[1]) << 31,
            shuffle,
            is_plain: shuffle.is_none() && !abs && neg == [false; 2],
            ..Source::new(place, Format::U32)
        }
    }

    /// Only a field of it, which is extended to a dword.
    pub fn select(self, field: Field, extends_sign: bool) -> Source {
        let is_plain = self.is_plain && field == self.field;
        Source {
            field,
            extends_sign,
            is_plain,
            ..self
        }
    }

    pub fn with_signs(self, format: Format, abs: bool, neg: bool) -> Source {
        let sign = 1 << ((format.bits() - 1) % 32);
        Source {
            cleared: if abs { sign } else { 0 },
            flipped: if neg { sign } else { 0 },
            is_plain: self.is_plain && !abs && !neg,
            ..self
        }
    }

    /// Its rows: the registers themselves if nothing changes them, and otherwise `room`.
    #[inline(always)]
    pub(super) fn fetch<'a>(&self, wave: &'a Wave, room: &'a mut Pair) -> [&'a Row; 2] {
        if let (Place::Vector(row), true) = (self.place, self.is_plain) {
            let row = usize::from(row);
            return [
                &wave.vectors[row],
                &wave.vectors[row + usize::from(self.wide)],
            ];
        }
        room[0] = wave.row(self.place);
        if self.wide {
            room[1] = wave.row(self.place.dword(1));
        }
        self.modify(room);
        [&room[0], &room[1]]
    }

    #[inline(always)]
    pub(super) fn modify(&self, rows: &mut Pair) {
        if self.is_plain {
            return;
        }
        if let Some(from_high) = self.shuffle {
            let [low, high] = from_high.map(|high| Field::half(high).shift);
            rows[0] =
                Row::from_fn(|lane| rows[0][lane] >> low & 0xffff | rows[0][lane] >> high << 16);
        }
        let unused = 32 - self.field.bits;
        let kept = if self.extends_sign { !0 } else { !0 >> unused } & !self.cleared;
        for value in rows[usize::from(self.wide)].iter_mut() {
            let extended = (*value << (unused - self.field.shift)) as i32 >> unused;
            *value = extended as u32 & kept ^ self.flipped;
        }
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

    #[inline(always)]
    pub(super) fn store(&self, wave: &mut Wave, [low, high]: &mut Pair, lanes: u64) {
        if self.field.bits == 32 {
            wave.set_row(self.place, low, lanes, !0);
            if self.wide {
                wave.set_row(self.place.dword(1), high, lanes, !0);
            }
            return;
        }
        let unused = 32 - self.field.bits;
        let kept = if self.rest == Rest::Sign {
            !0
        } else {
            self.field.mask()
        };
        for value in low.iter_mut() {
            *value = (((*value << unused) as i32 >> unused) << self.field.shift) as u32 & kept;
        }
        wave.set_row(self.place, low, lanes, self.written());
    }
}
