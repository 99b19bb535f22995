//! What is asked of an instruction, before a form is chosen for it.

use std::ops::Range;

use arrayvec::ArrayVec;
use wavesmith_isa_layout::{ModifierSet, SlotFlags};

use crate::image::LONGEST_LIST;
use crate::syntax::packed::Hint;
use crate::{Modifier, Registers, Special};

/// Bytes of the text that something was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Place {
    pub start: usize,
    pub end: usize,
}

impl Place {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Registers(Registers),
    /// The high half of a VGPR, or else its low half.
    Half(Registers, bool),
    Special(Special),
    Off,
    Integer(i64),
    Float(f64),
    /// An expression whose value is not known yet.
    Deferred(u32),
    /// The image address in [`Request::list`].
    List,
}

/// How a constant is to be encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Forced {
    No,
    Literal,
    Literal64,
}

/// An operand to give to [`Instruction::new`](crate::Instruction::new).
///
/// Registers and numbers convert into it; `-argument` negates it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument {
    pub(crate) kind: Kind,
    /// Any of `NEG`, `ABS` and `SEXT`.
    pub(crate) marks: SlotFlags,
    pub(crate) forced: Forced,
    pub(crate) place: Place,
}

impl Argument {
    /// `off`
    pub const OFF: Argument = Argument::of(Kind::Off);

    #[inline]
    pub(crate) const fn of(kind: Kind) -> Argument {
        Argument {
            kind,
            marks: SlotFlags::NONE,
            forced: Forced::No,
            place: Place { start: 0, end: 0 },
        }
    }

    /// `v0.h` if `high`, else `v0.l`.
    pub fn half(register: Registers, high: bool) -> Argument {
        Argument::of(Kind::Half(register, high))
    }

    /// `|x|`
    pub fn abs(self) -> Argument {
        Argument {
            marks: self.marks.without(SlotFlags::NEG) | SlotFlags::ABS,
            ..self
        }
    }

    /// `sext(x)`
    pub fn sext(self) -> Argument {
        Argument {
            marks: self.marks | SlotFlags::SEXT,
            ..self
        }
    }

    /// `lit(x)`: a literal, even if an inline constant has the value.
    pub fn as_literal(self) -> Argument {
        Argument {
            forced: Forced::Literal,
            ..self
        }
    }
}

impl std::ops::Neg for Argument {
    type Output = Argument;

    fn neg(self) -> Argument {
        Argument {
            marks: SlotFlags(self.marks.0 ^ SlotFlags::NEG.0),
            ..self
        }
    }
}

impl From<Registers> for Argument {
    fn from(registers: Registers) -> Self {
        Argument::of(Kind::Registers(registers))
    }
}

impl From<Special> for Argument {
    fn from(special: Special) -> Self {
        Argument::of(Kind::Special(special))
    }
}

impl From<i64> for Argument {
    fn from(integer: i64) -> Self {
        Argument::of(Kind::Integer(integer))
    }
}

impl From<f64> for Argument {
    fn from(float: f64) -> Self {
        Argument::of(Kind::Float(float))
    }
}

/// A modifier with its value.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub modifier: Modifier,
    pub value: i64,
    pub place: Place,
}

/// The operands and modifiers of one operation.
#[derive(Default)]
pub(crate) struct Request {
    pub arguments: ArrayVec<Argument, 8>,
    pub settings: ArrayVec<Setting, 16>,
    pub given: ModifierSet,
    pub list: ArrayVec<Registers, LONGEST_LIST>,
    /// How `th:` was spelt, which must suit the instruction.
    pub hint: Option<Hint>,
    /// Whether the modifiers may come in any order, as they may from a program.
    pub any_order: bool,
    /// The mnemonic.
    pub name: Place,
}

impl Request {
    #[inline]
    pub fn new(name: Place) -> Request {
        Request {
            arguments: ArrayVec::new(),
            settings: ArrayVec::new(),
            given: ModifierSet::default(),
            list: ArrayVec::new(),
            hint: None,
            any_order: false,
            name,
        }
    }

    pub fn setting(&self, modifier: Modifier) -> Option<&Setting> {
        self.settings
            .iter()
            .find(|setting| setting.modifier == modifier)
    }

    /// Where `modifier` was written, or else the mnemonic.
    pub fn place_of(&self, modifier: Modifier) -> Range<usize> {
        self.setting(modifier)
            .map_or(self.name, |setting| setting.place)
            .range()
    }
}
