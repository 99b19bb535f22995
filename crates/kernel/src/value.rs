//! A typed number on the host.

use std::fmt;

use half::{bf16, f16};

use crate::Type;

/// A typed number on the host: a constant, a launch parameter or the result of an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    ty: Type,
    bits: u64,
}

impl Value {
    /// The value of this type that has the low bits of `bits`.
    pub fn from_bits(ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        Value { ty, bits }
    }

    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// Its bits, with zeros above them.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// Its number, if it is an integer, a pointer or a `bool`.
    pub fn as_integer(self) -> Option<i128> {
        (self.ty.is_integer() || self.ty == Type::Bool).then(|| self.integer())
    }

    /// Its number, if it is a float.
    pub fn as_float(self) -> Option<f64> {
        self.ty.is_float().then(|| self.float())
    }

    pub(crate) fn integer(self) -> i128 {
        if !self.ty.is_signed() {
            return self.bits.into();
        }
        let unused = 64 - self.ty.bits();
        ((self.bits << unused) as i64 >> unused).into()
    }

    pub(crate) fn float(self) -> f64 {
        match self.ty {
            Type::F16 => f16::from_bits(self.bits as u16).to_f64(),
            Type::Bf16 => bf16::from_bits(self.bits as u16).to_f64(),
            Type::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    /// Wraps round.
    pub(crate) fn from_integer(ty: Type, number: i128) -> Value {
        Value::from_bits(ty, number as u64)
    }

    /// Rounds to nearest, and to a 16-bit type by way of `f32`, as a kernel does.
    pub(crate) fn from_float(ty: Type, number: f64) -> Value {
        let bits = match ty {
            Type::F16 => f16::from_f32(number as f32).to_bits().into(),
            Type::Bf16 => bf16::from_f32(number as f32).to_bits().into(),
            Type::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        Value::from_bits(ty, bits)
    }

    /// The same number as a `ty`: an integer that is in range, or any number as a float.
    pub(crate) fn adapted(self, ty: Type) -> Option<Value> {
        if self.ty == ty {
            Some(self)
        } else if self.ty.is_float() && ty.is_float() {
            Some(Value::from_float(ty, self.float()))
        } else if self.ty.is_integer() && ty.is_float() {
            Some(Value::from_float(ty, self.integer() as f64))
        } else if self.ty.is_integer() && ty.is_integer() {
            Some(Value::from_integer(ty, self.integer()))
                .filter(|adapted| adapted.integer() == self.integer())
        } else {
            None
        }
    }
}

macro_rules! from_rust {
    ($($rust:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Value {
            fn from(number: $rust) -> Value {
                Value::from_bits(Type::$ty, $bits(number))
            }
        }
    )*};
}

from_rust! {
    bool => Bool, u64::from;
    u32 => U32, u64::from;
    u64 => U64, u64::from;
    i32 => I32, |number: i32| number as u64;
    i64 => I64, |number: i64| number as u64;
    f32 => F32, |number: f32| number.to_bits().into();
    f64 => F64, f64::to_bits;
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::Bool => write!(out, "{}", self.bits != 0),
            Type::F64 => write!(out, "{:?}", self.float()),
            ty if ty.is_float() => write!(out, "{:?}", self.float() as f32),
            ty if ty.is_integer() && ty != Type::Pointer => write!(out, "{}", self.integer()),
            _ => write!(out, "{:#x}", self.bits),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}_{}", self.ty)
    }
}
