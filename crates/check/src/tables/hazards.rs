//! Pairs of instructions that the hardware does not keep apart by itself.
//!
//! The rows come from the ISA manuals' tables of required wait states, and from what LLVM inserts.
//! `docs/errata.md` says what was chosen where they differ.

mod gcn;
mod matrix;
mod rdna;
mod row;

pub(crate) use row::{
    Cure, FEWEST_PASSES, HazardRow, History, Link, Measure, PASS_COUNTS, pass_column,
};

use super::usage::{IMPLIED, ROLES, SGPR, Usage, VCC};

/// Every row, of every GPU.
pub(crate) fn all() -> impl Iterator<Item = &'static HazardRow> {
    [
        gcn::SCALAR_ROWS,
        gcn::VECTOR_ROWS,
        gcn::REPLAY_ROWS,
        matrix::CDNA1_ROWS,
        matrix::MFMA_ROWS,
        matrix::WMMA_ROWS,
        rdna::RDNA1_ROWS,
        rdna::GFX11_ROWS,
        rdna::GFX12_ROWS,
    ]
    .into_iter()
    .flatten()
}

const SGPR_OR_VCC: Usage = SGPR | VCC;
const NAMED: Usage = ROLES & !IMPLIED;
const MANUAL_ONLY: &str = "the manual asks for this, but compilers do not keep to it";
