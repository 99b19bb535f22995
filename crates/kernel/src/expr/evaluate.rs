//! The value of an expression on the host.

use arrayvec::ArrayVec;

use super::division::{magic_multiplier, magic_shift};
use super::{Expr, Kind, Operator, Stage};
use crate::error::{Result, bail, error};
use crate::{Type, Value};

/// What `v_prng_b32` feeds back when the top bit falls out.
pub(super) const RANDOM_TAPS: u32 = 197;

impl Expr {
    /// Its value, given those of its parameters. A parameter's value may have another type if
    /// the number fits.
    pub fn evaluate(&self, parameters: &[(&str, Value)]) -> Result<Value> {
        let ty = self.ty()?;
        match self.kind() {
            Kind::Constant(value) | Kind::Literal(value) => Ok(*value),
            Kind::Argument(_, definition) => definition.evaluate(parameters),
            Kind::Parameter(name) => {
                let Some((_, value)) = parameters.iter().find(|given| given.0 == &**name) else {
                    bail!(Usage, "no value is given for `{name}`, a {ty}");
                };
                let unfit = || error!(Usage, "`{name}` is a {ty}, which cannot be {value}");
                value.adapted(ty).ok_or_else(unfit)
            }
            Kind::Apply(operator, operands) if self.stage() <= Stage::Launch => {
                let mut values = ArrayVec::<Value, 4>::new();
                for operand in operands {
                    values.push(operand.evaluate(parameters)?);
                }
                compute(*operator, ty, &values)
                    .ok_or_else(|| error!(Expression, "`{self}` divides by zero"))
            }
            _ => bail!(Expression, "only the kernel knows the value of `{self}`"),
        }
    }

    /// Its value if all its operands are constants, or else itself.
    pub(super) fn folded(self) -> Expr {
        let is_constant = |operand: &Expr| operand.as_constant().is_some();
        match self.kind() {
            Kind::Apply(_, operands)
                if self.stage() == Stage::Constant && operands.iter().all(is_constant) =>
            {
                self.evaluate(&[]).map(Expr::constant).into()
            }
            _ => self,
        }
    }
}

/// `None` for a division by zero.
fn compute(operator: Operator, ty: Type, operands: &[Value]) -> Option<Value> {
    let first = operands[0];
    Some(match operator {
        Operator::Select => operands[if first.bits() != 0 { 1 } else { 2 }],
        Operator::Bitcast => Value::from_bits(ty, first.bits()),
        Operator::Cast => cast(first, ty),
        Operator::High => Value::from_bits(ty, first.bits() >> 32),
        Operator::Pair => Value::from_bits(ty, first.bits() | operands[1].bits() << 32),
        _ if operator.is_comparison() => compare(operator, first, operands[1]).into(),
        _ if ty.is_float() => float(operator, ty, operands),
        _ => Value::from_integer(ty, integer(operator, operands)?),
    })
}

fn cast(value: Value, to: Type) -> Value {
    match (value.ty().is_float(), to) {
        (true, Type::I32) => (value.float() as i32).into(),
        (true, Type::U32) => (value.float() as u32).into(),
        (true, Type::I64) => (value.float() as i64).into(),
        (true, Type::U64 | Type::Pointer) => Value::from_bits(to, value.float() as u64),
        (true, _) => Value::from_float(to, value.float()),
        (false, Type::F32) => (value.integer() as f32).into(),
        (false, Type::F64) => (value.integer() as f64).into(),
        (false, _) => Value::from_integer(to, value.integer()),
    }
}

fn compare(operator: Operator, left: Value, right: Value) -> bool {
    let order = match left.ty().is_float() {
        true => left.float().partial_cmp(&right.float()),
        false => Some(left.integer().cmp(&right.integer())),
    };
    order.map_or(operator == Operator::Ne, |order| match operator {
        Operator::Eq => order.is_eq(),
        Operator::Ne => order.is_ne(),
        Operator::Lt => order.is_lt(),
        _ => order.is_le(),
    })
}

/// Doubles have room to round the basic operations on singles twice with no harm.
fn float(operator: Operator, ty: Type, operands: &[Value]) -> Value {
    let operand = |index: usize| operands.get(index).map_or(0.0, |value| value.float());
    let (a, b, c) = (operand(0), operand(1), operand(2));
    let sign = 1 << (ty.bits() - 1);
    let result = match operator {
        Operator::Neg => return Value::from_bits(ty, operands[0].bits() ^ sign),
        Operator::Abs => return Value::from_bits(ty, operands[0].bits() & !sign),
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a * b,
        Operator::Div => a / b,
        // A GPU counts -0 as less than +0.
        Operator::Min if a == b => f64::from_bits(a.to_bits() | b.to_bits()),
        Operator::Max if a == b => f64::from_bits(a.to_bits() & b.to_bits()),
        Operator::Min => a.min(b),
        Operator::Max => a.max(b),
        Operator::MulAdd if ty == Type::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Operator::MulAdd => a.mul_add(b, c),
        Operator::Exp2 => a.exp2(),
        Operator::Log2 => a.log2(),
        Operator::Sqrt => a.sqrt(),
        Operator::Recip => a.recip(),
        _ => unreachable!("`{}` is never built for floats", operator.name()),
    };
    Value::from_float(ty, result)
}

fn integer(operator: Operator, operands: &[Value]) -> Option<i128> {
    let ty = operands[0].ty();
    let operand = |index: usize| operands.get(index).map_or(0, |value| value.integer());
    let (a, b, c) = (operand(0), operand(1), operand(2));
    let count = |number: i128| number as u32 % ty.bits();
    Some(match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a.wrapping_mul(b),
        Operator::MulHigh => a.wrapping_mul(b) >> ty.bits(),
        Operator::MulAdd => a.wrapping_mul(b).wrapping_add(c),
        Operator::Div => a.checked_div(b)?,
        Operator::Rem => a.checked_rem(b)?,
        Operator::Min => a.min(b),
        Operator::Max => a.max(b),
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Shl => a << count(b),
        Operator::Shr => a >> count(b),
        Operator::Neg => -a,
        Operator::Not => !a,
        Operator::Abs => a.abs(),
        Operator::Extract if ty.is_signed() => a << (128 - b - c) >> (128 - c),
        Operator::Extract => a >> b & ((1 << c) - 1),
        Operator::Random => (a << 1) ^ ((a >> 31) * i128::from(RANDOM_TAPS)),
        Operator::MagicMultiplier => magic_multiplier(operands[0])?,
        Operator::MagicShift => magic_shift(operands[0])?.into(),
        Operator::ShiftAdd => (a << count(b)) + c,
        Operator::AddShift => (a + b) << count(c),
        Operator::ShiftOr => (a << count(b)) | c,
        Operator::Add3 => a + b + c,
        Operator::AddWide => (a | b << 32) + (c | operand(3) << 32),
        Operator::SubWide => (a | b << 32) - (c | operand(3) << 32),
        _ => unreachable!("`{}` is never built for integers", operator.name()),
    })
}
