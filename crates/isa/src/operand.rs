//! What an instruction reads and writes.

/// A set of registers that are numbered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterFile {
    /// `s0` and up.
    Sgpr,
    /// `v0` and up.
    Vgpr,
    /// `a0` and up.
    Agpr,
    /// `ttmp0` and up.
    Ttmp,
}

/// Consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Registers {
    /// Which kind.
    pub file: RegisterFile,
    /// The number of the first.
    pub first: u16,
    /// How many.
    pub count: u8,
}

/// What stands in an operand's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// Numbered registers.
    Registers(Registers),
    /// An inline constant, as the bits that the operation receives.
    Inline(u64),
    /// A literal, as the bits that the operation receives.
    Literal(u64),
}

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// What it is.
    pub value: Value,
}

/// What an instruction does, whatever its encoding and its name on a given GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Operation {
    SNop,
    SEndpgm,
    SCodeEnd,
    SGetpcB64,
    SSetpcB64,
    SSwappcB64,
    SAddU32,
    SAddcU32,
    SAddU64,
    SSextI32I16,
}
