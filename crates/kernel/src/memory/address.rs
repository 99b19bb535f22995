//! Arrays in memory, and addresses in them.

use std::sync::Arc;

use wavesmith_isa::Modifier;

use crate::registers::Allocation;
use crate::{Expr, Type, Var};

#[derive(Clone)]
pub(super) enum Space {
    Global(Expr),
    /// Global memory through the scalar cache.
    Constant(Expr),
    /// The block, and the address where it begins.
    Lds(Arc<Allocation>, u32),
    /// The descriptor.
    Buffer(Var),
}

/// Typed elements in global memory, in a buffer or in the LDS.
///
/// A block of the LDS is freed when its last `Array` and [`Address`] are dropped.
#[derive(Clone)]
pub struct Array {
    pub(super) space: Space,
    pub(super) element: Type,
}

/// A place in an [`Array`], to load from or store to.
#[derive(Clone)]
#[must_use]
pub struct Address {
    pub(super) array: Array,
    pub(super) bytes: Expr,
    pub(super) offset: i64,
    pub(super) scalar_offset: Option<Expr>,
    pub(super) alignment: u32,
    pub(super) modifiers: Vec<(Modifier, i64)>,
}

impl Array {
    /// The elements in global memory from `pointer` on.
    pub fn global(pointer: impl Into<Expr>, element: Type) -> Array {
        let space = Space::Global(pointer.into().expect_type(Type::Pointer).into());
        Array { space, element }
    }

    /// The same, to be loaded into SGPRs through the scalar cache. Addresses must be the same in
    /// all lanes, and the kernel must not write to the elements.
    pub fn constant(pointer: impl Into<Expr>, element: Type) -> Array {
        let space = Space::Constant(pointer.into().expect_type(Type::Pointer).into());
        Array { space, element }
    }

    /// The type of its elements.
    pub fn element_type(&self) -> Type {
        self.element
    }

    /// The same memory as elements of another type.
    pub fn view_as(&self, element: Type) -> Array {
        let space = self.space.clone();
        Array { space, element }
    }

    /// Where it begins: a pointer, or for the LDS a `u32`. A buffer has its
    /// [`descriptor`](Self::descriptor) instead.
    pub fn base(&self) -> Expr {
        match &self.space {
            Space::Global(pointer) | Space::Constant(pointer) => pointer.clone(),
            Space::Lds(_, start) => Expr::constant(*start),
            Space::Buffer(_) => Expr::invalid("a buffer has a descriptor, not a base"),
        }
    }

    pub(super) fn pointer(&self) -> Option<&Expr> {
        match &self.space {
            Space::Global(pointer) | Space::Constant(pointer) => Some(pointer),
            _ => None,
        }
    }

    /// The four SGPRs that describe it, if it is a buffer. The last has its options.
    pub fn descriptor(&self) -> Option<&Var> {
        match &self.space {
            Space::Buffer(descriptor) => Some(descriptor),
            _ => None,
        }
    }

    /// The address of an element. The bytes before it are counted in the type of `index`, so a
    /// `u32` reaches 4 GiB.
    pub fn at(&self, index: impl Into<Expr>) -> Address {
        let index = index.into();
        let index = index.cast(index.known_type().widened());
        match self.element.bits() % 8 {
            0 => self.at_byte(index * self.element.bytes()),
            _ => self.at_byte(Expr::invalid(format_args!(
                "a {} has no address; use `at_byte`",
                self.element
            ))),
        }
    }

    /// The address this many bytes from its beginning.
    pub fn at_byte(&self, bytes: impl Into<Expr>) -> Address {
        Address {
            array: self.clone(),
            bytes: bytes.into(),
            offset: 0,
            scalar_offset: None,
            alignment: self.element.bytes(),
            modifiers: Vec::new(),
        }
    }
}

impl Address {
    /// This many bytes further on. They go into the instruction's offset field if they fit.
    pub fn offset(mut self, bytes: i64) -> Address {
        self.offset = self.offset.wrapping_add(bytes);
        self
    }

    /// In a buffer, further on by a `u32` that all lanes agree on. Not every GPU counts it when it
    /// checks the range.
    pub fn scalar_offset(self, bytes: impl Into<Expr>) -> Address {
        let scalar_offset = Some(bytes.into());
        Address {
            scalar_offset,
            ..self
        }
    }

    /// Promises that it is a multiple of `bytes`. Without that, an access to the LDS moves one
    /// element at a time.
    pub fn aligned(self, bytes: u32) -> Address {
        let alignment = 1 << bytes.trailing_zeros().min(31);
        Address { alignment, ..self }
    }

    /// With a modifier on each instruction, such as `(Modifier::Glc, 1)`.
    pub fn with(mut self, modifier: Modifier, value: i64) -> Address {
        self.modifiers.push((modifier, value));
        self
    }
}
