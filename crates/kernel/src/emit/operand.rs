//! The operands of raw instructions.

use wavesmith_isa::{Argument, Registers, Special};

use crate::registers::View;
use crate::{Label, Var};

#[derive(Clone)]
pub(crate) enum Kind {
    View(View),
    Label(Label),
    Special(Special),
    Fixed(Registers),
    Integer(i64),
    Float(f64),
    Off,
}

/// An operand of a raw instruction: a [`Var`], a [`Label`], a special register or a number.
///
/// [`operands!`](crate::operands) converts a list of them, and `-operand` negates one.
#[derive(Clone)]
pub struct Operand {
    pub(crate) kind: Kind,
    negated: bool,
    absolute: bool,
}

/// An array of [`Operand`]s, from anything that converts to one.
#[macro_export]
macro_rules! operands {
    ($($operand:expr),* $(,)?) => {
        [$($crate::Operand::from($operand)),*]
    };
}

impl Operand {
    /// `off`
    pub const OFF: Operand = Operand::of(Kind::Off);

    const fn of(kind: Kind) -> Operand {
        Operand {
            kind,
            negated: false,
            absolute: false,
        }
    }

    /// `|x|`
    pub fn abs(self) -> Operand {
        Operand {
            negated: false,
            absolute: true,
            ..self
        }
    }

    #[inline]
    pub(crate) fn view(&self) -> Option<&View> {
        match &self.kind {
            Kind::View(view) => Some(view),
            _ => None,
        }
    }

    /// The same, with other registers if it names any.
    #[inline]
    pub(super) fn map_view(&self, map: impl FnOnce(&View) -> View) -> Operand {
        let kind = self
            .view()
            .map_or_else(|| self.kind.clone(), |view| Kind::View(map(view)));
        Operand { kind, ..*self }
    }

    pub(crate) fn label(&self) -> Option<&Label> {
        match &self.kind {
            Kind::Label(label) => Some(label),
            _ => None,
        }
    }

    /// As the encoder takes it. A label's distance is filled in later.
    #[inline]
    pub(super) fn argument(&self, locate: &impl Fn(&View) -> Registers) -> Argument {
        let plain = match &self.kind {
            Kind::View(view) => locate(view).into(),
            Kind::Label(_) => 0.into(),
            Kind::Special(special) => (*special).into(),
            Kind::Fixed(registers) => (*registers).into(),
            Kind::Integer(integer) => (*integer).into(),
            Kind::Float(float) => (*float).into(),
            Kind::Off => Argument::OFF,
        };
        let magnitude = if self.absolute { plain.abs() } else { plain };
        if self.negated { -magnitude } else { magnitude }
    }

    /// As assembly text has it.
    pub(super) fn text(&self, locate: &impl Fn(&View) -> Registers) -> String {
        let plain = match &self.kind {
            Kind::View(view) => locate(view).to_string(),
            Kind::Label(_) => "0".to_owned(),
            Kind::Special(special) => special.name().to_owned(),
            Kind::Fixed(registers) => registers.to_string(),
            Kind::Integer(integer) => integer.to_string(),
            Kind::Float(float) => format!("{float:?}"),
            Kind::Off => "off".to_owned(),
        };
        match (self.negated, self.absolute) {
            (false, false) => plain,
            (false, true) => format!("abs({plain})"),
            (true, false) => format!("neg({plain})"),
            (true, true) => format!("neg(abs({plain}))"),
        }
    }
}

impl std::ops::Neg for Operand {
    type Output = Operand;

    fn neg(self) -> Operand {
        let negated = !self.negated;
        Operand { negated, ..self }
    }
}

macro_rules! conversions {
    ($($from:ty => |$value:ident| $kind:expr;)*) => {$(
        impl From<$from> for Operand {
            #[inline]
            fn from($value: $from) -> Operand {
                Operand::of($kind)
            }
        }
    )*};
}

conversions! {
    &Var => |var| Kind::View(var.view.clone());
    Var => |var| Kind::View(var.view);
    &View => |view| Kind::View(view.clone());
    View => |view| Kind::View(view);
    &Label => |label| Kind::Label(label.clone());
    Special => |special| Kind::Special(special);
    Registers => |registers| Kind::Fixed(registers);
    i32 => |integer| Kind::Integer(integer.into());
    u32 => |integer| Kind::Integer(integer.into());
    i64 => |integer| Kind::Integer(integer);
    f32 => |float| Kind::Float(float.into());
    f64 => |float| Kind::Float(float);
}
