//! From expressions to instructions.
//!
//! An expression is first *prepared*: its leaves become registers, and what GPUs cannot do becomes
//! what they can. Then each distinct part is lowered once, on the scalar unit if its operands are
//! there and that unit can do it, and its register is freed after its last use.

mod arithmetic;
mod choice;
mod float;
mod source;

use foldhash::HashMap;

pub(crate) use source::Source;

use crate::error::{Result, bail};
use crate::expr::{Builtin, Expansion, Kind, Operator, Stage};
use crate::registers::View;
use crate::{Builder, Class, Comments, Expr, Request, Type, Var};

/// Expanding 64-bit arithmetic multiplies a tree's size, so a part this complex is computed
/// before the rest is expanded.
const COMPUTED_APART: u32 = 8;
/// Tags may stand for expressions with tags, to this depth.
const MAX_TAG_DEPTH: u32 = 32;

/// The lowering of one prepared expression.
pub(crate) struct Lowering<'a> {
    builder: &'a mut Builder,
    /// For each part, how many uses are still to come, and where it is once it has been computed.
    parts: HashMap<Expr, (u32, Option<Source>)>,
}

impl Builder {
    /// Computes `value` into new registers: scalar ones if all lanes agree on it.
    #[track_caller]
    pub fn compute(&mut self, value: impl Into<Expr>) -> Result<Var> {
        let value = self.resolve(&value.into())?;
        let class = match value.stage() {
            Stage::Varying => Class::Vector,
            _ => Class::Scalar,
        };
        self.define(Request::new(class, value.known_type()), value)
    }

    /// A variable with a value for each lane, which starts as `value`.
    #[track_caller]
    pub fn vector(&mut self, value: impl Into<Expr>) -> Result<Var> {
        let value = value.into();
        self.define(Request::vector(value.ty()?), value)
    }

    /// The registers of `request`, with `value` in each element.
    pub fn define(&mut self, request: Request, value: impl Into<Expr>) -> Result<Var> {
        self.start()?;
        let var = self.unplaced(request)?;
        self.fill_unchecked(&var, &value.into(), true)?;
        Ok(var)
    }

    /// Sets a variable, or one element of an array, in the lanes that are active.
    pub fn assign(&mut self, var: &Var, value: impl Into<Expr>) -> Result {
        if var.count() > 1 {
            bail!(
                Usage,
                "{var:?} is an array; `fill` it, `copy` to it or take one `element`"
            );
        }
        self.fill(var, value)
    }

    /// Sets every element of an array.
    pub fn fill(&mut self, array: &Var, value: impl Into<Expr>) -> Result {
        self.check_writable(&array.view)?;
        self.fill_unchecked(array, &value.into(), false)
    }

    fn fill_unchecked(&mut self, var: &Var, value: &Expr, is_new: bool) -> Result {
        let resolved = self.resolve(&value.expect_type(var.ty)?)?;
        if var.class() == Class::Scalar && resolved.stage() == Stage::Varying {
            bail!(
                Expression,
                "{var:?} is scalar, but `{value}` differs between lanes"
            );
        }
        if !value.operands().is_empty() {
            self.remark(Comments::Verbose, || value.to_string())?;
        }
        if var.count() > 1 {
            return self.fill_array(var, &resolved);
        }
        if var.class() == Class::Mask && !is_new && self.is_divergent() {
            // The lanes that are not active keep their bits.
            let active = Var::new(self.active_lanes()?, Type::Bool);
            return self.write(&var.view, &active.select(resolved, var));
        }
        self.write(&var.view, &resolved)
    }

    /// Puts the bits of a resolved expression into `view`, and keeps the bits around it.
    pub(crate) fn write(&mut self, view: &View, value: &Expr) -> Result {
        if view.owns_its_dwords() {
            let prepared = self.prepare(value)?;
            let source = Lowering::new(self, &prepared).lower(&prepared, Some(view))?;
            return self.move_to(view, &source);
        }
        // Only a 6-bit value can reach into a second register.
        let dwords = view.dword_range(0, view.dwords());
        let ty = if view.dwords() == 1 {
            Type::U32
        } else {
            Type::U64
        };
        let ones = (1i128 << view.bits) - 1;
        let new = (value.low_bits(Type::U32).cast(ty) & Expr::integer(ty, ones)) << view.shift();
        let kept = Expr::register(dwords.clone(), ty) & Expr::integer(ty, !(ones << view.shift()));
        self.write(&dwords, &(kept | new).simplified())
    }

    /// Where the value of a resolved expression is, once it has been computed. It may be a
    /// variable's own register.
    pub(crate) fn source(&mut self, value: &Expr) -> Result<Source> {
        let prepared = self.prepare(value)?;
        Lowering::new(self, &prepared).lower(&prepared, None)
    }

    /// Sets SCC to a resolved condition on which all lanes agree.
    pub(crate) fn test(&mut self, condition: &Expr) -> Result {
        let prepared = self.prepare(condition)?;
        Lowering::new(self, &prepared).set_scc(&prepared)
    }

    /// `expr` simplified, with what its tags and ids stand for. Its stage is then its true one.
    pub(crate) fn resolve(&mut self, expr: &Expr) -> Result<Expr> {
        self.start()?;
        expr.single_type()?;
        self.resolve_within(expr, MAX_TAG_DEPTH)
    }

    fn resolve_within(&self, expr: &Expr, depth: u32) -> Result<Expr> {
        expr.rewrite(&mut |part| match part.kind() {
            Kind::Tag(tag) if depth == 0 => bail!(Expression, "tag {tag} stands for itself"),
            Kind::Tag(tag) => {
                let value = self.tags.value(*tag)?.expect_type(part.known_type())?;
                self.resolve_within(&value, depth - 1)
            }
            Kind::Slot(position) => bail!(Expression, "slot {position} has not been filled"),
            Kind::Builtin(builtin) => self.resolve_builtin(*builtin),
            _ => Ok(part.reduced()),
        })
    }

    fn prepare(&mut self, expr: &Expr) -> Result<Expr> {
        expr.ty()?;
        let substituted = self.substitute(expr)?;
        let mut computed = HashMap::default();
        let bound = substituted.rewrite(&mut |part| match part.kind() {
            Kind::Argument(name, definition) => {
                let argument = self.loaded_argument(name, definition)?;
                Ok(in_whole_registers(&argument.view, argument.ty))
            }
            Kind::Register(view) if view.shift() != 0 || view.bits < part.known_type().bits() => {
                Ok(in_whole_registers(view, part.known_type()))
            }
            Kind::Apply(..) => part.map_operands(|operand| self.bound_size(operand, &mut computed)),
            _ => Ok(part),
        })?;
        Expansion::apply(self.extras, &bound)
    }

    fn bound_size(&mut self, part: &Expr, computed: &mut HashMap<Expr, Expr>) -> Result<Expr> {
        let ty = part.known_type();
        if !ty.is_wide() || part.complexity() < COMPUTED_APART {
            return Ok(part.clone());
        }
        if let Some(known) = computed.get(part) {
            return Ok(known.clone());
        }
        let expanded = Expansion::apply(self.extras, part)?;
        let source = Lowering::new(self, &expanded).lower(&expanded, None)?;
        computed.insert(part.clone(), source.as_expr(ty));
        Ok(source.as_expr(ty))
    }
}

/// A value at any place in its registers, as an expression over whole ones.
fn in_whole_registers(view: &View, ty: Type) -> Expr {
    if view.shift() == 0 && view.bits >= ty.bits() {
        return Expr::register(view.clone(), ty);
    }
    let dword = |index| Expr::register(view.dword(index), Type::U32);
    if view.bits < ty.bits() {
        return dword(0).extract(view.shift(), view.bits).low_bits(ty);
    }
    let low = dword(0) >> view.shift();
    match view.dwords() {
        1 => low.low_bits(ty),
        _ => (low | dword(1) << (32 - view.shift())).low_bits(ty),
    }
}

impl<'a> Lowering<'a> {
    fn new(builder: &'a mut Builder, root: &Expr) -> Lowering<'a> {
        let parts = HashMap::default();
        let mut lowering = Lowering { builder, parts };
        lowering.count_uses_in(root);
        lowering
    }

    fn count_uses_in(&mut self, expr: &Expr) {
        for operand in expr
            .operands()
            .iter()
            .filter(|it| !it.operands().is_empty())
        {
            let (uses, _) = self.parts.entry(operand.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                self.count_uses_in(operand);
            }
        }
    }

    fn is_shared(&self, expr: &Expr) -> bool {
        let part = self.parts.get(expr);
        part.is_some_and(|(uses, source)| *uses > 1 || source.is_some())
    }

    /// Computes `expr`, in `hint` if that suits. A value narrower than 32 bits may have anything
    /// above it in its register.
    fn lower(&mut self, expr: &Expr, hint: Option<&View>) -> Result<Source> {
        let (operator, operands) = match expr.kind() {
            Kind::Apply(operator, operands) => (*operator, operands),
            Kind::Constant(value) | Kind::Literal(value) => return Ok(Source::constant(*value)),
            Kind::Register(view) => return self.builder.readable(view),
            Kind::Builtin(Builtin::Lane) => return self.builder.count_lanes(hint),
            _ => bail!(Expression, "`{expr}` cannot be computed in a kernel"),
        };
        let mut is_used_again = false;
        if let Some((uses, source)) = self.parts.get_mut(expr) {
            *uses = uses.saturating_sub(1);
            is_used_again = *uses != 0;
            let known = if is_used_again {
                source.clone()
            } else {
                source.take()
            };
            if let Some(known) = known {
                return Ok(known);
            }
        }
        let source = self.apply(expr, operator, operands, hint)?;
        if is_used_again && let Some(part) = self.parts.get_mut(expr) {
            part.1 = Some(source.clone());
        }
        Ok(source)
    }

    /// The larger first, which takes fewer registers.
    fn lower_all<const N: usize>(&mut self, operands: &[Expr]) -> Result<[Source; N]> {
        let mut order: [usize; N] = std::array::from_fn(|index| index);
        order.sort_by_key(|&index| std::cmp::Reverse(operands[index].size()));
        let mut sources = [Source::ZERO; N];
        for index in order {
            sources[index] = self.lower(&operands[index], None)?;
        }
        Ok(sources)
    }

    fn apply(
        &mut self,
        expr: &Expr,
        operator: Operator,
        operands: &[Expr],
        hint: Option<&View>,
    ) -> Result<Source> {
        use Operator::*;
        let (ty, from) = (expr.known_type(), operands[0].known_type());
        match operator {
            Bitcast if from.is_wide() == ty.is_wide() => self.lower(&operands[0], hint),
            Bitcast => Ok(self.lower(&operands[0], None)?.half(0)),
            High => Ok(self.lower(&operands[0], None)?.half(1)),
            Pair => self.pair(expr, hint),
            Select => self.select(operands, hint),
            Eq | Ne | Lt | Le => self.compare(operator, operands, hint),
            And | Or | Xor | Not if ty == Type::Bool => self.logic(operator, operands, hint),
            AddWide | SubWide => {
                let halves = self.lower_all(operands)?;
                self.builder.add_wide(operator, halves, hint)
            }
            Div if ty.is_float() => {
                let sources = self.lower_all(operands)?;
                self.builder.divide_floats(ty, sources, hint)
            }
            Cast | CastStochastic => self.convert(ty, operands, hint),
            _ => self.arithmetic(operator, ty, operands, hint),
        }
    }

    fn pair(&mut self, expr: &Expr, hint: Option<&View>) -> Result<Source> {
        let class = if expr.stage() == Stage::Varying {
            Class::Vector
        } else {
            Class::Scalar
        };
        let is_not_read = |view: &&View| {
            !expr.contains(&|part| matches!(part.kind(), Kind::Register(it) if it.overlaps(view)))
        };
        let result = self.builder.result(hint.filter(is_not_read), class, 2);
        for (half, index) in expr.operands().iter().zip(0..) {
            let place = result.dword(index);
            let source = self.lower(half, Some(&place))?;
            self.builder.move_to(&place, &source)?;
        }
        Ok(Source::Register(result))
    }
}
