//! What is asked of the allocator.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;

use super::Placement;
use crate::Type;

/// Where a value lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// In SGPRs: one value for the wave.
    Scalar,
    /// In VGPRs: a value for each lane.
    Vector,
    /// In AGPRs: a value for each lane, for matrix instructions.
    Accumulator,
    /// In SGPRs: a `bool` for each lane.
    Mask,
    /// In the LDS, counted in bytes.
    Lds,
}

/// How much of a register file or of the LDS is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// What is allocated now.
    pub used: u32,
    /// What is left of the budget.
    pub free: u32,
    /// One more than the highest that was ever allocated.
    pub peak: u32,
}

/// What errors call an allocation.
#[derive(Clone, Debug)]
pub(crate) enum Owner {
    Name(Cow<'static, str>),
    /// Where it was asked for.
    Line(&'static Location<'static>),
    Temporary,
}

impl fmt::Display for Owner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Owner::Name(name) => write!(out, "`{name}`"),
            Owner::Line(line) => write!(out, "the value of {}:{}", line.file(), line.line()),
            Owner::Temporary => out.write_str("a temporary"),
        }
    }
}

/// Describes registers for [`Builder::allocate`](crate::Builder::allocate).
///
/// Registers are aligned as instructions need, unless [`aligned`](Self::aligned) or
/// [`at`](Self::at) says otherwise.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    pub(crate) class: Class,
    pub(crate) ty: Type,
    pub(crate) count: u32,
    pub(crate) placement: Placement,
    pub(crate) owner: Owner,
    pub(crate) read_only: bool,
    pub(crate) deferred: bool,
}

impl Request {
    /// One value of this class and type. A `bool` in the vector class is a lane mask.
    #[track_caller]
    pub fn new(class: Class, ty: Type) -> Request {
        Request {
            class: match (class, ty) {
                (Class::Vector, Type::Bool) => Class::Mask,
                _ => class,
            },
            ty,
            count: 1,
            placement: Placement::default(),
            owner: Owner::Line(Location::caller()),
            read_only: false,
            deferred: false,
        }
    }

    /// One value for the wave.
    #[track_caller]
    pub fn scalar(ty: Type) -> Request {
        Request::new(Class::Scalar, ty)
    }

    /// One value for each lane.
    #[track_caller]
    pub fn vector(ty: Type) -> Request {
        Request::new(Class::Vector, ty)
    }

    /// One value for each lane, in AGPRs.
    #[track_caller]
    pub fn accumulator(ty: Type) -> Request {
        Request::new(Class::Accumulator, ty)
    }

    /// A packed array of this many values, in consecutive registers.
    pub fn count(self, count: u32) -> Request {
        Request { count, ..self }
    }

    /// The first register's number leaves `phase` when divided by `alignment`.
    pub fn aligned(mut self, alignment: u32, phase: u32) -> Request {
        self.placement.alignment = Some((alignment, phase));
        self
    }

    /// Exactly the registers from this number on.
    pub fn at(mut self, first: u32) -> Request {
        self.placement.exactly = Some(first);
        self
    }

    /// Only registers with numbers under `limit`. With 256, VGPRs that need no bank switch.
    pub fn below(mut self, limit: u32) -> Request {
        self.placement.limit = Some(limit);
        self
    }

    /// What listings and errors call it.
    pub fn named(self, name: impl Into<Cow<'static, str>>) -> Request {
        let owner = Owner::Name(name.into());
        Request { owner, ..self }
    }

    pub(crate) fn read_only(self) -> Request {
        Request {
            read_only: true,
            ..self
        }
    }

    /// Takes no registers until the first instruction that names it, or the next label.
    pub fn deferred(self) -> Request {
        Request {
            deferred: true,
            ..self
        }
    }
}
