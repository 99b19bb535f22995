//! The operators and methods from which users build expressions.

use std::ops;

use super::{Expr, Operator};
use crate::{Type, Var};

macro_rules! unary_methods {
    ($($(#[$doc:meta])* $method:ident $operator:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(&self) -> Expr {
            Expr::typed(Operator::$operator, [self.clone()])
        }
    )*};
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $method:ident $operator:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(&self, other: impl Into<Expr>) -> Expr {
            Expr::typed(Operator::$operator, [self.clone(), other.into()])
        }
    )*};
}

impl Expr {
    unary_methods! {
        /// Its magnitude.
        abs Abs;
        /// Two to its power. A GPU's result may be off in the last bit, or 0 if it is subnormal.
        exp2 Exp2;
        /// Its logarithm to base two, as exact as [`exp2`](Self::exp2).
        log2 Log2;
        /// Its square root, as exact as [`exp2`](Self::exp2).
        sqrt Sqrt;
        /// One over it, as exact as [`exp2`](Self::exp2). `/` is slower, and correctly rounded.
        recip Recip;
        /// The `u32` that follows it in the pseudo-random sequence of `v_prng_b32`.
        next_random Random;
    }

    binary_methods! {
        /// `self == other`
        equals Eq;
        /// `self != other`
        not_equals Ne;
        /// `self < other`
        lt Lt;
        /// `self <= other`
        le Le;
        /// The smaller of the two, or the one that is a number.
        min Min;
        /// The larger of the two, or the one that is a number.
        max Max;
        /// The upper half of the full product.
        mul_high MulHigh;
    }

    /// `self > other`
    pub fn gt(&self, other: impl Into<Expr>) -> Expr {
        other.into().lt(self)
    }

    /// `self >= other`
    pub fn ge(&self, other: impl Into<Expr>) -> Expr {
        other.into().le(self)
    }

    /// `then` where it is true, and `otherwise` elsewhere. Both are computed.
    pub fn select(&self, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
        let operands = [self.clone(), then.into(), otherwise.into()];
        Expr::typed(Operator::Select, operands)
    }

    /// `self * factor + term`, rounded once. Floats are never fused unless this is asked for.
    pub fn mul_add(&self, factor: impl Into<Expr>, term: impl Into<Expr>) -> Expr {
        Expr::typed(Operator::MulAdd, [self.clone(), factor.into(), term.into()])
    }

    /// `width` bits from bit `first` on, extended by their sign if the type has one.
    pub fn extract(&self, first: u32, width: u32) -> Expr {
        let operands = [self.clone(), first.into(), width.into()];
        Expr::typed(Operator::Extract, operands)
    }

    /// Shifts right and fills with zeros, whatever the type. `>>` goes by the type.
    pub fn shr_logical(&self, count: impl Into<Expr>) -> Expr {
        self.shift_as(false, count.into())
    }

    /// Shifts right and fills with the top bit, whatever the type.
    pub fn shr_arithmetic(&self, count: impl Into<Expr>) -> Expr {
        self.shift_as(true, count.into())
    }

    fn shift_as(&self, signed: bool, count: Expr) -> Expr {
        let own = self.known_type();
        let shifted_as = match (own.bits(), signed) {
            _ if !own.is_integer() => own,
            (8, false) => Type::U8,
            (8, true) => Type::I8,
            (16, false) => Type::U16,
            (16, true) => Type::I16,
            _ => own.with_sign(signed),
        };
        (self.cast(shifted_as) >> count).cast(own)
    }

    /// e to its power, by way of [`exp2`](Self::exp2).
    pub fn exp(&self) -> Expr {
        let own = self.known_type();
        if own.widened() != Type::F32 {
            return self.exp2();
        }
        (self.cast(Type::F32) * std::f32::consts::LOG2_E)
            .exp2()
            .cast(own)
    }

    /// The quotient of unsigned integers, rounded up.
    pub fn div_ceil(&self, divisor: impl Into<Expr>) -> Expr {
        let divisor = divisor.into();
        self / &divisor + (self % divisor).not_equals(0).cast(self.known_type())
    }
}

macro_rules! binary_operator {
    ($trait:ident $method:ident $operator:ident) => {
        binary_operator!(@handles $trait $method $operator: Expr, &Expr, Var, &Var);
        binary_operator!(@numbers $trait $method $operator: i32, u32, f32, f64);
    };
    (@handles $trait:ident $method:ident $operator:ident: $($left:ty),*) => {$(
        impl<Right: Into<Expr>> ops::$trait<Right> for $left {
            type Output = Expr;

            fn $method(self, right: Right) -> Expr {
                Expr::typed(Operator::$operator, [self.into(), right.into()])
            }
        }
    )*};
    (@numbers $trait:ident $method:ident $operator:ident: $($left:ty),*) => {$(
        binary_operator!(@number $trait $method $operator $left: Expr, &Expr, Var, &Var);
    )*};
    (@number $trait:ident $method:ident $operator:ident $left:ty: $($right:ty),*) => {$(
        impl ops::$trait<$right> for $left {
            type Output = Expr;

            #[inline]
            fn $method(self, right: $right) -> Expr {
                Expr::typed(Operator::$operator, [self.into(), right.into()])
            }
        }
    )*};
}

binary_operator!(Add add Add);
binary_operator!(Sub sub Sub);
binary_operator!(Mul mul Mul);
binary_operator!(Div div Div);
binary_operator!(Rem rem Rem);
binary_operator!(BitAnd bitand And);
binary_operator!(BitOr bitor Or);
binary_operator!(BitXor bitxor Xor);
binary_operator!(Shl shl Shl);
binary_operator!(Shr shr Shr);

macro_rules! unary_operator {
    ($trait:ident $method:ident: $($operand:ty),*) => {$(
        impl ops::$trait for $operand {
            type Output = Expr;

            fn $method(self) -> Expr {
                Expr::typed(Operator::$trait, [self.into()])
            }
        }
    )*};
}

unary_operator!(Neg neg: Expr, &Expr, Var, &Var);
unary_operator!(Not not: Expr, &Expr, Var, &Var);
