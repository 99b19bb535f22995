//! Rewrites what GPUs have no instruction for, above all 64-bit integers, as what they have; then
//! fuses what they can do in one.

use std::sync::Arc;

use foldhash::HashMap;

use super::evaluate::RANDOM_TAPS;
use super::simplify::reduce;
use super::{Expr, Kind, Operator, Stage, WORTH_REMEMBERING};
use crate::Type::{self, Bool, F32, F64, I32, I64, U32, U64};
use crate::error::Result;

const TWO_TO_32: f64 = 4_294_967_296.0;

/// What a GPU has instructions for, beyond what all have.
#[derive(Clone, Copy)]
pub(crate) struct Extras {
    pub has_random: bool,
    pub rounds_to_bf16: bool,
}

pub(crate) struct Expansion {
    extras: Extras,
    /// A replacement names the same operands many times, so larger parts are remembered.
    done: HashMap<Expr, Expr>,
}

impl Expansion {
    /// Takes a simplified expression with no integer division.
    pub fn apply(extras: Extras, expr: &Expr) -> Result<Expr> {
        let done = HashMap::default();
        let expanded = Expansion { extras, done }.expand(expr)?;
        expanded.rewrite(&mut |part| Ok(fuse(part)))
    }

    fn expand(&mut self, expr: &Expr) -> Result<Expr> {
        let remembers = expr.size() >= WORTH_REMEMBERING;
        if remembers && let Some(known) = self.done.get(expr) {
            return Ok(known.clone());
        }
        let part = expr.map_operands(|operand| self.expand(operand))?;
        // Simplifying may push a conversion inwards and so uncover more to expand.
        let reduced = part.clone().reduced();
        let expanded = if !Arc::ptr_eq(&reduced.0, &part.0) {
            self.expand(&reduced)?
        } else if let Some(replacement) = self.extras.replacement(&part) {
            self.expand(&replacement)?
        } else {
            part
        };
        if remembers {
            self.done.insert(expr.clone(), expanded.clone());
            self.done.insert(expanded.clone(), expanded.clone());
        }
        Ok(expanded)
    }
}

impl Extras {
    fn replacement(self, expr: &Expr) -> Option<Expr> {
        let Kind::Apply(operator, operands) = expr.kind() else {
            return None;
        };
        let (ty, first) = (expr.known_type(), &operands[0]);
        let from = first.known_type();
        match (*operator, &operands[1..]) {
            (Operator::Cast, _) if ty == Type::Bf16 && !self.rounds_to_bf16 => Some(to_bf16(first)),
            (Operator::Cast, _) if from == Type::Bf16 => Some((low(first) << 16u32).bitcast(F32)),
            (Operator::Cast, _) if from.is_integer() && from.bits() < 32 => {
                Some(low(first).cast(ty).extract(0, from.bits()))
            }
            (Operator::Sub, [second]) if ty == F64 => Some(first + -second),
            (Operator::Cast, _) => wide_cast(first, ty),
            (Operator::Random, _) if !self.has_random => {
                Some((first << 1) ^ (first.shr_arithmetic(31) & RANDOM_TAPS))
            }
            (Operator::Select, [then, otherwise]) if ty == Bool => {
                Some((first & then) | (!first & otherwise))
            }
            (Operator::Select, [then, otherwise]) if ty.is_wide() => Some(by_halves(ty, |half| {
                first.select(half(then), half(otherwise))
            })),
            (Operator::Eq, [second]) if from == Bool => Some(!(first ^ second)),
            (Operator::Ne, [second]) if from == Bool => Some(first ^ second),
            (Operator::Neg | Operator::Abs, _) if ty.is_float() => {
                Some(change_sign(*operator, first))
            }
            (Operator::Neg, _) => Some(Expr::integer(ty, 0) - first),
            (Operator::Abs, _) if ty.is_signed() => Some(first.max(-first)),
            (Operator::Abs, _) => Some(first.clone()),
            _ if from.is_wide() && from.is_integer() => wide_integer(*operator, operands),
            _ => None,
        }
    }
}

/// The register that holds a narrow value, or the lower one of a wide value.
fn low(wide: &Expr) -> Expr {
    wide.low_bits(U32).reduced()
}

fn high(wide: &Expr) -> Expr {
    reduce(Operator::High, U32, [wide])
}

fn pair(ty: Type, low: Expr, high: Expr) -> Expr {
    Expr::apply(Operator::Pair, ty, [low, high])
}

fn by_halves(ty: Type, each: impl Fn(fn(&Expr) -> Expr) -> Expr) -> Expr {
    pair(ty, each(low), each(high))
}

fn wide_integer(operator: Operator, operands: &[Expr]) -> Option<Expr> {
    use Operator::*;
    let (a, ty) = (&operands[0], operands[0].known_type());
    let b = operands.get(1).unwrap_or(a);
    let signed_high = |wide: &Expr| high(wide).cast(U32.with_sign(ty.is_signed()));
    let halves = || [low(a), high(a), low(b), high(b)];
    Some(match operator {
        Add => Expr::apply(AddWide, ty, halves()),
        Sub => Expr::apply(SubWide, ty, halves()),
        And | Or | Xor => by_halves(ty, |half| Expr::apply(operator, U32, [half(a), half(b)])),
        Not => by_halves(ty, |half| !half(a)),
        Mul => {
            let cross = low(a) * high(b) + high(a) * low(b);
            pair(ty, low(a) * low(b), low(a).mul_high(low(b)) + cross)
        }
        MulHigh => wide_mul_high(a, b),
        Min => a.lt(b).select(a, b),
        Max => a.lt(b).select(b, a),
        Eq => low(a).equals(low(b)) & high(a).equals(high(b)),
        Ne => low(a).not_equals(low(b)) | high(a).not_equals(high(b)),
        Lt | Le => {
            let by_low = Expr::apply(operator, Bool, [low(a), low(b)]);
            signed_high(a).lt(signed_high(b)) | (high(a).equals(high(b)) & by_low)
        }
        Extract => {
            let unused = ty.bits() - &operands[2];
            (a << (&unused - b)) >> unused
        }
        Shl | Shr => return wide_shift(operator, a, b.as_constant()?.bits() as u32),
        _ => return None,
    })
}

/// A shift by a constant between 1 and 63, where halves do better than a 64-bit instruction.
fn wide_shift(operator: Operator, wide: &Expr, count: u32) -> Option<Expr> {
    let (ty, zero) = (wide.known_type(), || Expr::integer(U32, 0));
    let top = high(wide).cast(U32.with_sign(ty.is_signed()));
    Some(match operator {
        Operator::Shl if count >= 32 => pair(ty, zero(), low(wide) << (count - 32)),
        Operator::Shl if high(wide) == zero() => {
            pair(ty, low(wide) << count, low(wide) >> (32 - count))
        }
        Operator::Shr if count >= 32 => {
            let fill = if ty.is_signed() { &top >> 31 } else { zero() };
            pair(ty, (top >> (count - 32)).cast(U32), fill.cast(U32))
        }
        _ => return None,
    })
}

fn wide_mul_high(a: &Expr, b: &Expr) -> Expr {
    let product = |left: Expr, right: Expr| pair(U64, &left * &right, left.mul_high(right));
    let carry = low(a).mul_high(low(b)).cast(U64);
    let first = product(high(a), low(b)) + carry;
    let second = product(low(a), high(b)) + low(&first).cast(U64);
    let unsigned = product(high(a), high(b)) + (first >> 32) + (second >> 32);
    match a.known_type() {
        I64 => unsigned.cast(I64) - ((a >> 63) & b) - ((b >> 63) & a),
        ty => unsigned.cast(ty),
    }
}

fn change_sign(operator: Operator, float: &Expr) -> Expr {
    let changed = |top: Expr| match operator {
        Operator::Neg => top ^ 0x8000_0000u32,
        _ => top & 0x7fff_ffffu32,
    };
    match float.known_type() {
        F64 => pair(F64, low(float), changed(high(float))),
        ty => changed(low(float)).bitcast(ty),
    }
}

/// Rounds to nearest, ties to even, and keeps a NaN from becoming an infinity.
fn to_bf16(float: &Expr) -> Expr {
    let bits = float.bitcast(U32);
    let rounded = &bits + bits.extract(16, 1) + 0x7fff;
    let quiet = bits | 0x40_0000;
    (float.equals(float).select(rounded, quiet) >> 16).low_bits(Type::Bf16)
}

fn wide_cast(value: &Expr, to: Type) -> Option<Expr> {
    let from = value.known_type();
    let is_wide_integer = |ty: Type| ty.is_wide() && ty.is_integer();
    Some(match (from, to) {
        (U32, _) if is_wide_integer(to) => pair(to, value.clone(), Expr::integer(U32, 0)),
        (I32, _) if is_wide_integer(to) => pair(to, low(value), low(&(value >> 31))),
        (F32, _) if is_wide_integer(to) => value.cast(F64).cast(to),
        (F64, I64) => {
            let magnitude = value.abs().cast(U64);
            let negative = -magnitude.min(1u64 << 63);
            (value.lt(0.0).select(negative, magnitude.min(i64::MAX))).cast(I64)
        }
        // Each conversion to 32 bits keeps to its range, and so does the whole.
        (F64, _) if is_wide_integer(to) => {
            let top = (value * TWO_TO_32.recip()).cast(U32);
            pair(to, top.cast(F64).mul_add(-TWO_TO_32, value).cast(U32), top)
        }
        (_, F64) if is_wide_integer(from) => {
            let top = high(value).cast(U32.with_sign(from.is_signed()));
            top.cast(F64).mul_add(TWO_TO_32, low(value).cast(F64))
        }
        (_, F32) if is_wide_integer(from) => exact_in_double(value).cast(F64).cast(F32),
        _ => return None,
    })
}

/// An integer that a double holds exactly and that rounds to the same single as `wide`: if it is
/// large, its low 11 bits are gathered into the one above them.
fn exact_in_double(wide: &Expr) -> Expr {
    let ty = wide.known_type();
    let bias = if ty.is_signed() { 1 << 20 } else { 0 };
    let is_large = (high(wide) + bias).ge(1 << 21);
    let gathered = (low(wide) | ((low(wide) & 0x7ff) + 0x7ff)) & !0x7ffu32;
    pair(ty, is_large.select(gathered, low(wide)), high(wide))
}

fn fuse(expr: Expr) -> Expr {
    use Operator::*;
    let ty = expr.known_type();
    // The scalar unit has none of the fused forms.
    if !ty.is_integer() || ty.is_wide() || expr.stage() != Stage::Varying {
        return expr;
    }
    let fused = |operator, [a, b]: &[Expr; 2], c: &Expr| {
        Expr::apply(operator, ty, [a, b, c].map(Expr::clone))
    };
    let nested = |outer, inner, operator| {
        let [left, right] = expr.operands_of(outer)?;
        // A uniform part is better left to the scalar unit.
        let joins = |part: &Expr| part.stage() == expr.stage();
        let mut orders = [(left, right), (right, left)].into_iter();
        orders.find_map(|(part, term)| {
            let parts = part.operands_of(inner).filter(|_| joins(part))?;
            Some(fused(operator, parts, term))
        })
    };
    let shifted_sum = || {
        let [sum, count] = expr.operands_of(Shl)?;
        Some(fused(AddShift, sum.operands_of(Add)?, count))
    };
    let field = || {
        let [shifted, mask] = expr.operands_of(And).filter(|_| ty == U32)?;
        let parts @ [_, first] = shifted.operands_of(Shr)?;
        let (first, mask) = (first.as_constant()?.bits(), mask.as_constant()?.bits());
        let width = u64::from(mask.count_ones());
        ((mask + 1).is_power_of_two() && first + width < 32)
            .then(|| fused(Extract, parts, &Expr::integer(U32, width)))
    };
    let shifted_field = || {
        let [shifted, first, width] = expr.operands_of(Extract)?;
        let [whole, count] = shifted.operands_of(Shr)?;
        let first = first.as_constant()?.bits() + count.as_constant()?.bits();
        let operands = [whole.clone(), Expr::integer(U32, first), width.clone()];
        (first + width.as_constant()?.bits() <= 32).then(|| Expr::apply(Extract, ty, operands))
    };
    let found = nested(Add, Shl, ShiftAdd).or_else(|| nested(Add, Add, Add3));
    let found = found.or_else(|| nested(Or, Shl, ShiftOr));
    let found = found.or_else(shifted_sum).or_else(field);
    found.or_else(shifted_field).unwrap_or(expr)
}
