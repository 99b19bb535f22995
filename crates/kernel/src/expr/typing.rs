//! Which types each operator takes. Every expression from outside the crate is built here.

use super::{Expr, Kind, Operands, Operator};
use crate::error::{Result, bail, error};
use crate::registers::Class;
use crate::{Type, Value};

impl Expr {
    /// Itself if it is a `ty`, or a bare number as a `ty`.
    pub(crate) fn expect_type(&self, ty: Type) -> Result<Expr> {
        let own = self.single_type()?;
        match self.kind() {
            Kind::Literal(value) => (value.adapted(ty).map(Expr::constant))
                .ok_or_else(|| error!(Expression, "{value} is not a value of type {ty}")),
            _ if own == ty => Ok(self.clone()),
            _ => bail!(
                Expression,
                "`{self}` has type {own} where {ty} is needed; convert it with `cast`"
            ),
        }
    }

    /// Its type, unless it is invalid or an array.
    pub(crate) fn single_type(&self) -> Result<Type> {
        let ty = self.ty()?;
        if let Kind::Register(view) = self.kind()
            && view.class() != Class::Mask
            && view.bits > ty.bits()
        {
            bail!(
                Expression,
                "`{view}` is an array of {ty}; take one `element` of it"
            );
        }
        Ok(ty)
    }

    /// The type of the first operand that is not a bare number, or else of the widest number.
    pub(crate) fn common_type(operands: &[Expr]) -> Type {
        let typed = operands.iter().find(|operand| !operand.is_literal());
        let widest = || {
            let rank =
                |operand: &&Expr| (operand.known_type().is_float(), operand.known_type().bits());
            operands.iter().rev().max_by_key(rank)
        };
        typed.or_else(widest).map_or(Type::U32, Expr::known_type)
    }

    fn is_literal(&self) -> bool {
        matches!(self.kind(), Kind::Literal(_))
    }

    /// Applies an operator other than a cast, or gives an invalid expression.
    pub(super) fn typed(operator: Operator, operands: impl IntoIterator<Item = Expr>) -> Expr {
        typed(operator, &operands.into_iter().collect::<Operands>()).into()
    }
}

fn typed(operator: Operator, operands: &[Expr]) -> Result<Expr> {
    use Operator::*;
    for operand in operands {
        operand.single_type()?;
    }
    if let (Add | Sub, [pointer, bytes]) = (operator, operands)
        && pointer.known_type() == Type::Pointer
        && bytes.known_type().is_integer()
    {
        let operands = [pointer.clone(), bytes.cast(Type::Pointer)];
        return Ok(Expr::apply(operator, Type::Pointer, operands));
    }
    let (before, alike, after) = match operator {
        Select => (&operands[..1], &operands[1..], &[][..]),
        Shl | Shr | Extract => (&[][..], &operands[..1], &operands[1..]),
        _ => (&[][..], operands, &[][..]),
    };
    let ty = match (operator, operands) {
        (Shl | Shr, [shifted, count]) => type_of_shift(shifted, count),
        _ => Expr::common_type(alike),
    };
    if !takes(operator, ty) {
        bail!(Expression, "there is no `{}` for {ty}", operator.name());
    }
    let working = if operator == Select { ty } else { ty.widened() };
    let mut all = Operands::new();
    for condition in before {
        all.push(condition.expect_type(Type::Bool)?);
    }
    for operand in alike {
        all.push(operand.expect_type(ty)?.cast(working));
    }
    for count in after {
        if !count.known_type().is_integer() {
            bail!(Expression, "`{count}` cannot count bits: it is no integer");
        }
        all.push(count.cast(Type::U32));
    }
    Ok(match operator {
        _ if operator.is_comparison() => Expr::apply(operator, Type::Bool, all),
        MagicShift => Expr::apply(operator, Type::U32, all),
        Extract => {
            check_field(ty, &all[1], &all[2])?;
            Expr::apply(operator, working, all).cast(ty)
        }
        _ => Expr::apply(operator, working, all).cast(ty),
    })
}

/// A bare number takes the type of its count, as in `1 << lane`, unless that would narrow it.
fn type_of_shift(shifted: &Expr, count: &Expr) -> Type {
    let (own, counts) = (shifted.known_type(), count.known_type());
    let adapts = shifted.is_literal()
        && !count.is_literal()
        && counts.is_integer()
        && counts.bits() >= own.bits()
        && shifted.expect_type(counts).is_ok();
    if adapts { counts } else { own }
}

fn takes(operator: Operator, ty: Type) -> bool {
    use Operator::*;
    match operator {
        Add | Sub | Mul | Div | Min | Max | Lt | Le | Neg | Abs | MulAdd => ty.is_number(),
        Eq | Ne => ty.is_number() || ty == Type::Bool,
        And | Or | Xor | Not => ty.is_integer() || ty == Type::Bool,
        Rem | Shl | Shr | Extract => ty.is_integer(),
        MulHigh | MagicMultiplier | MagicShift => ty.is_integer() && ty.bits() >= 32,
        Exp2 | Log2 | Sqrt | Recip => ty.widened() == Type::F32,
        Random => ty == Type::U32,
        Select => ty.bits() <= 64,
        _ => false,
    }
}

fn check_field(ty: Type, first: &Expr, width: &Expr) -> Result {
    let bits = |count: &Expr| count.as_constant().map(Value::bits);
    match bits(first).zip(bits(width)) {
        Some((first, width)) if width != 0 && first + width <= ty.bits().into() => Ok(()),
        _ => bail!(Expression, "a {ty} has no {width} bits from bit {first} on"),
    }
}
