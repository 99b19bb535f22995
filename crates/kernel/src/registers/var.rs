//! The public handle to registers.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::OnceLock;

use super::{Class, View};
use crate::error::{Result, bail};
use crate::{Expr, Type};

/// A typed value, or a packed array of them, in registers.
///
/// Clones and views share the registers, which are freed when the last of them is dropped. A `Var`
/// is also an [`Expr`], which reads it at the point where the expression is computed.
#[derive(Clone)]
pub struct Var {
    pub(crate) view: View,
    pub(crate) ty: Type,
    /// Made when it is first needed: most views only ever serve as operands.
    expr: OnceLock<Expr>,
}

impl Var {
    pub(crate) fn new(view: View, ty: Type) -> Var {
        let expr = OnceLock::new();
        Var { view, ty, expr }
    }

    /// The type of its elements.
    pub fn element_type(&self) -> Type {
        self.ty
    }

    /// Where it lives.
    pub fn class(&self) -> Class {
        self.view.class()
    }

    /// How many elements it has.
    pub fn count(&self) -> u32 {
        match self.class() {
            Class::Mask => 1,
            _ => self.view.bits / self.ty.bits(),
        }
    }

    /// The numbers of its registers, once it has them.
    pub fn registers(&self) -> Option<Range<u32>> {
        let first = self.view.allocation.first()? + self.view.first_dword();
        Some(first..first + self.view.dwords())
    }

    /// A view of one element.
    pub fn element(&self, index: u32) -> Result<Var> {
        self.slice(index, 1)
    }

    /// A view of `count` elements from `first` on.
    pub fn slice(&self, first: u32, count: u32) -> Result<Var> {
        if count == 0 || first.saturating_add(count) > self.count() {
            let all = self.count();
            bail!(
                Usage,
                "{self:?} has {all} elements, so no {count} start at {first}"
            );
        }
        if count == self.count() {
            return Ok(self.clone());
        }
        let bits = self.ty.bits();
        Ok(Var::new(
            self.view.part(first * bits, count * bits),
            self.ty,
        ))
    }

    /// A view of one of its registers, as a `u32`.
    pub fn dword(&self, index: u32) -> Result<Var> {
        if index >= self.view.dwords() || self.class() == Class::Mask {
            bail!(Usage, "{self:?} has no dword {index} of its own");
        }
        Ok(Var::new(self.view.dword(index), Type::U32))
    }

    /// A view of the same bits as elements of another type.
    pub fn view_as(&self, ty: Type) -> Result<Var> {
        let is_truth = ty == Type::Bool || self.ty == Type::Bool;
        if is_truth || !self.view.bits.is_multiple_of(ty.bits()) {
            bail!(Usage, "{self:?} cannot be seen as whole elements of {ty}");
        }
        Ok(Var::new(self.view.clone(), ty))
    }

    /// A view of `width` bits from bit `first` on, inside one register, as a `u32`.
    pub fn field(&self, first: u32, width: u32) -> Result<Var> {
        let inside = width != 0 && first.saturating_add(width) <= self.view.bits;
        if !inside || self.ty == Type::Bool || (self.view.start + first) % 32 + width > 32 {
            bail!(
                Usage,
                "{width} bits from bit {first} on do not lie in one register of {self:?}"
            );
        }
        Ok(Var::new(self.view.part(first, width), Type::U32))
    }

    /// Whether the two have a bit in common.
    pub fn overlaps(&self, other: &Var) -> bool {
        self.view.overlaps(&other.view)
    }

    /// Whether the two are the very same bits.
    pub fn is_same(&self, other: &Var) -> bool {
        self.view == other.view
    }
}

impl Deref for Var {
    type Target = Expr;

    fn deref(&self) -> &Expr {
        (self.expr).get_or_init(|| Expr::register(self.view.clone(), self.ty))
    }
}

impl fmt::Debug for Var {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count() {
            0 | 1 => write!(out, "`{}: {}`", self.view, self.ty),
            count => write!(out, "`{}: [{}; {count}]`", self.view, self.ty),
        }
    }
}
