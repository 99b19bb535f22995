//! DWARF.
#![allow(unused)]
use crate::{
    Options,
    assembler::Assembler,
    report::{Mistake, Outcome},
    symbols::SymbolId,
};
use std::ops::Range;
use wavesmith_base::Cursor;
use wavesmith_obj::elf::SectionId;

pub(crate) struct State {
    pub generates: bool,
}
#[derive(Clone, Copy)]
pub(crate) struct Cfi;
impl Cfi {
    pub fn find(name: &[u8]) -> Option<Cfi> {
        name.starts_with(b"cfi_").then_some(Cfi)
    }
}
impl State {
    pub fn new(options: &Options) -> State {
        State {
            generates: options.debug.generate,
        }
    }
    pub fn awaits_code(&self) -> bool {
        false
    }
    pub fn has_content(&self) -> bool {
        false
    }
}
impl Assembler<'_> {
    pub fn place_location(&mut self) {}
    pub fn emit_debug_sections(&mut self) {}
    pub fn check_frames_closed(&mut self) {}
    pub fn describe_label(&mut self, id: SymbolId, at: usize) {}
    pub fn describe_instruction(&mut self, at: usize) {}
    pub fn describe_section(&mut self, id: SectionId) {}
    pub fn file(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        self.location(cursor)
    }
    pub fn location(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        self.cfi(Cfi, cursor.position()..cursor.position(), cursor)
    }
    pub fn cfi(&mut self, cfi: Cfi, at: Range<usize>, cursor: &mut Cursor<'_>) -> Outcome {
        Err(Mistake::new(
            at,
            "unsupported",
            "DWARF is not implemented yet",
        ))
    }
}
