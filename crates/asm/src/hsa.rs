//! The directives that describe kernels to the HSA runtime.

use std::ops::Range;

use wavesmith_base::Cursor;

use crate::assembler::Assembler;
use crate::report::Outcome;

#[derive(Default)]
pub(crate) struct State {}

pub(crate) fn directive(
    _asm: &mut Assembler<'_>,
    _name: &[u8],
    _at: Range<usize>,
    _cursor: &mut Cursor<'_>,
) -> Option<Outcome> {
    None
}

pub(crate) fn finish(_asm: &mut Assembler<'_>) {}
