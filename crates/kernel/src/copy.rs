//! Moving bits between registers.

use wavesmith_isa::Operation::*;

use crate::error::{Result, bail};
use crate::expr::Kind;
use crate::lower::Source;
use crate::registers::View;
use crate::{Builder, Class, Expr, Request, Type, Var, operands};

impl Builder {
    /// Copies a value or an array to registers of any class that have as many bits. A scalar gets
    /// the value of the first active lane.
    pub fn copy(&mut self, to: &Var, from: &Var) -> Result {
        if to.ty == Type::Bool || from.ty == Type::Bool {
            return self.assign(to, from);
        }
        self.check_writable(&to.view)?;
        if to.view.bits != from.view.bits {
            bail!(
                Usage,
                "{from:?} cannot be copied to {to:?}, which has another size"
            );
        }
        if to.view.owns_its_dwords() && from.view.shift() == 0 {
            return self.move_to(&to.view, &Source::Register(from.view.clone()));
        }
        let mut starts: Vec<u32> = (0..to.view.bits)
            .step_by(to.ty.bits().min(32) as usize)
            .collect();
        if to.view.start > from.view.start {
            starts.reverse();
        }
        for start in starts {
            let part = |var: &Var| var.view.part(start, to.ty.bits().min(32));
            let ty = if to.ty.bits() < 32 { to.ty } else { Type::U32 };
            self.write(&part(to), &Expr::register(part(from), ty))?;
        }
        Ok(())
    }

    /// `value` in registers of one of these classes, for use as an operand. If it is in such
    /// registers already, they are not copied. Otherwise it goes to the first class.
    #[track_caller]
    pub fn in_class(&mut self, value: impl Into<Expr>, classes: &[Class]) -> Result<Var> {
        let (value, Some(&wanted)) = (value.into(), classes.first()) else {
            bail!(Usage, "no class is given");
        };
        let ty = value.ty()?;
        self.start()?;
        let own = match value.kind() {
            Kind::Register(view) => Some(Var::new(view.clone(), ty)),
            Kind::Argument(name, definition) => Some(self.loaded_argument(name, definition)?),
            _ => None,
        };
        match own {
            Some(own) if classes.contains(&own.class()) && own.view.shift() == 0 => Ok(own),
            Some(own) if own.count() > 1 => {
                let copy = self.allocate(Request::new(wanted, ty).count(own.count()))?;
                self.copy(&copy, &own)?;
                Ok(copy)
            }
            _ => self.define(Request::new(wanted, ty), value),
        }
    }

    /// A new array in VGPRs with these values, which have one type. Narrow ones are packed.
    #[track_caller]
    pub fn pack(&mut self, values: &[Expr]) -> Result<Var> {
        let Some(first) = values.first() else {
            bail!(Usage, "there is nothing to pack");
        };
        let request = Request::vector(first.ty()?).count(values.len() as u32);
        let array = self.allocate(request)?;
        self.pack_into(&array, values)?;
        Ok(array)
    }

    /// Sets the elements of an array, which fills its registers, to values that do not read it.
    pub fn pack_into(&mut self, array: &Var, values: &[Expr]) -> Result {
        self.check_writable(&array.view)?;
        let (ty, bits) = (array.ty, array.ty.bits());
        if values.len() != array.count() as usize || !array.view.owns_its_dwords() {
            bail!(
                Usage,
                "{} values do not make the whole registers of {array:?}",
                values.len()
            );
        }
        if bits >= 32 {
            let mut elements = values.iter().zip(0..);
            return elements
                .try_for_each(|(value, index)| self.assign(&array.element(index)?, value));
        }
        for dword in 0..array.view.dwords() {
            let (start, mut whole) = (32 * dword, Expr::constant(0u32));
            for index in start / bits..(start + 32).div_ceil(bits).min(array.count()) {
                let raw = values[index as usize].expect_type(ty)?.low_bits(Type::U32);
                let is_on_top = (index + 1) * bits >= start + 32 || index + 1 == array.count();
                let clean = if is_on_top { raw } else { raw & ty.mask() };
                whole = match (index * bits).checked_sub(start) {
                    Some(shift) => (clean << shift) | whole,
                    None => clean >> (start - index * bits),
                };
            }
            let resolved = self.resolve(&whole)?;
            self.write(&array.view.dword(dword), &resolved)?;
        }
        Ok(())
    }

    pub(crate) fn fill_array(&mut self, array: &Var, value: &Expr) -> Result {
        let (ty, dwords) = (array.ty, array.ty.bits().div_ceil(32));
        // The value may read the array, so it is computed once.
        let source = self.source(value)?;
        if !array.view.owns_its_dwords() {
            let mut elements = 0..array.count();
            return elements.try_for_each(|index| {
                self.write(&array.element(index)?.view, &source.as_expr(ty))
            });
        }
        if ty.bits() < 32 {
            return self.pack_into(array, &vec![source.as_expr(ty); array.count() as usize]);
        }
        let mut firsts = (0..array.view.dwords()).step_by(dwords as usize);
        firsts.try_for_each(|first| self.move_to(&array.view.dword_range(first, dwords), &source))
    }

    /// Copies whole registers, or a constant, to the whole registers of `to`.
    pub(crate) fn move_to(&mut self, to: &View, from: &Source) -> Result {
        if (to.class() == Class::Mask) != (from.class() == Class::Mask) {
            return self.convert_truth(to, from);
        }
        let count = to.dwords();
        let mut is_backwards = false;
        if let Source::Register(from) = from {
            if to.overlaps(from) && to.start == from.start {
                return Ok(());
            }
            is_backwards = to.overlaps(from) && to.start > from.start;
            if count == 2 && self.is_aligned(to, 0, 2) && self.is_aligned(from, 0, 2) {
                let is_scalar = |view: &View| matches!(view.class(), Class::Scalar | Class::Mask);
                if is_scalar(to) && is_scalar(from) {
                    return self.op(SMovB64, &operands![to, from]);
                }
                if [to.class(), from.class()] == [Class::Vector; 2] && self.has(VMovB64) {
                    return self.op(VMovB64, &operands![to, from]);
                }
            }
        }
        for step in 0..count {
            let index = if is_backwards { count - 1 - step } else { step };
            self.move_dword(&to.dword(index), &from.half(index))?;
        }
        Ok(())
    }

    fn move_dword(&mut self, to: &View, from: &Source) -> Result {
        use Class::*;
        let is_inline = matches!(from, Source::Constant(_)) && !from.is_literal();
        let operation = match (to.class(), from.class()) {
            (Vector, Accumulator) => VAccvgprReadB32,
            (Vector, _) => VMovB32,
            (Accumulator, Accumulator) if self.has(VAccvgprMovB32) => VAccvgprMovB32,
            (Accumulator, class) if class == Vector || is_inline => VAccvgprWriteB32,
            (Accumulator, _) | (_, Accumulator) => {
                let between = self.held_in(from, Vector, 1)?;
                return self.move_dword(to, &Source::Register(between));
            }
            (_, Vector) => VReadfirstlaneB32,
            _ => SMovB32,
        };
        self.op(operation, &operands![to, from])
    }
}
