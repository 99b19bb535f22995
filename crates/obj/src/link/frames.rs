//! `.eh_frame`: common records (CIEs) are stored once, each followed by the records (FDEs) of the
//! functions that use it and are linked.

use foldhash::HashMap;

use super::Report;
use super::program::{InputSection, Location, Piece, Program, Role, SectionRef, SymbolRef};
use super::sources::bad_input;
use crate::elf::Relocation;

/// A record starts with its length. Then comes 0 in a CIE, or in an FDE the way back to its CIE.
pub(super) const CIE_POINTER_OFFSET: usize = 4;
const RECORD_HEADER_SIZE: usize = 8;
const TERMINATOR_SIZE: u64 = 4;

/// Cuts each `.eh_frame` into its records.
pub(super) fn split_sections(program: &mut Program, report: &mut Report) {
    for section in program.section_refs() {
        if program[section].role != Role::Frames {
            continue;
        }
        match records(&program[section].data) {
            Ok(pieces) => program[section].pieces = pieces.into(),
            Err(offset) => report.add(bad_input(
                &program.describe_place(section, offset as u64),
                "the frame record is cut short",
            )),
        }
    }
}

fn word_at(data: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*data.get(offset..)?.first_chunk()?) as usize)
}

/// The records, or the offset of the one that is damaged. A terminator takes the rest with it.
fn records(data: &[u8]) -> Result<Vec<Piece>, usize> {
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < data.len() {
        let length = word_at(data, start).ok_or(start)?;
        let input_offset = u32::try_from(start).map_err(|_| start)?;
        pieces.push(Piece {
            input_offset,
            live: false,
            output_offset: 0,
        });
        if length == 0 {
            break;
        }
        let size = length + 4;
        if size < RECORD_HEADER_SIZE || size > data.len() - start {
            return Err(start);
        }
        start += size;
    }
    Ok(pieces)
}

/// The distance from a record's second word back to its CIE: 0 for a CIE, `None` for a terminator.
pub(super) fn cie_distance(section: &InputSection, piece: usize) -> Option<usize> {
    let data = section.piece_data(piece);
    word_at(data, CIE_POINTER_OFFSET).filter(|_| word_at(data, 0) != Some(0))
}

/// A record that is linked.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub section: SectionRef,
    pub piece: usize,
    /// The first relocation: a CIE's personality routine, an FDE's function.
    pub subject: Option<(SymbolRef, i64)>,
}

#[derive(Default)]
pub(super) struct Frames {
    /// Each CIE, with its FDEs.
    pub families: Vec<(Record, Vec<Record>)>,
    pub sections: Vec<SectionRef>,
    pub size: u64,
}

impl Frames {
    pub fn new(program: &mut Program, report: &mut Report) -> Frames {
        let sections: Vec<_> = program
            .section_refs()
            .filter(|&section| program[section].role == Role::Frames)
            .collect();
        let families = families(program, &sections, report);
        let mut size = 0;
        for record in families
            .iter()
            .flat_map(|(cie, fdes)| std::iter::once(cie).chain(fdes))
        {
            let section = &mut program[record.section];
            section.pieces[record.piece].live = true;
            section.pieces[record.piece].output_offset = size;
            size += section.piece_data(record.piece).len() as u64;
        }
        Frames {
            families,
            sections,
            size: size + TERMINATOR_SIZE,
        }
    }

    pub fn function_count(&self) -> usize {
        self.families.iter().map(|(_, fdes)| fdes.len()).sum()
    }
}

fn families(
    program: &Program,
    sections: &[SectionRef],
    report: &mut Report,
) -> Vec<(Record, Vec<Record>)> {
    let mut families: Vec<(Record, Vec<Record>)> = Vec::new();
    let mut by_contents = HashMap::default();
    for &reference in sections {
        let section = &program[reference];
        let mut by_offset = HashMap::default();
        for (piece, subject) in subjects(program, reference).into_iter().enumerate() {
            let record = Record {
                section: reference,
                piece,
                subject,
            };
            let start = section.pieces[piece].input_offset as usize;
            match cie_distance(section, piece) {
                None => {}
                Some(0) => {
                    let contents = (section.piece_data(piece), subject.map(|(symbol, _)| symbol));
                    let family = *by_contents.entry(contents).or_insert_with(|| {
                        families.push((record, Vec::new()));
                        families.len() - 1
                    });
                    by_offset.insert(start, family);
                }
                Some(distance) => {
                    match by_offset.get(&(start + CIE_POINTER_OFFSET).wrapping_sub(distance)) {
                        Some(&family) if describes_linked_code(program, &record) => {
                            families[family].1.push(record)
                        }
                        Some(_) => {}
                        None => report.add(bad_input(
                            &program.describe_place(reference, start as u64),
                            "the frame record refers to no CIE",
                        )),
                    }
                }
            }
        }
    }
    families
}

/// The target of the first relocation of each record.
fn subjects(program: &Program, section: SectionRef) -> Vec<Option<(SymbolRef, i64)>> {
    let mut firsts: Vec<Option<(Relocation, SymbolRef)>> =
        vec![None; program[section].pieces.len()];
    for (relocation, symbol) in program.relocations(section) {
        if let Some(first) = program[section]
            .piece_at(relocation.offset)
            .map(|piece| &mut firsts[piece])
            && first.is_none_or(|(earlier, _)| relocation.offset < earlier.offset)
        {
            *first = Some((relocation, symbol));
        }
    }
    firsts
        .into_iter()
        .map(|first| first.map(|(relocation, symbol)| (symbol, relocation.addend)))
        .collect()
}

fn describes_linked_code(program: &Program, fde: &Record) -> bool {
    fde.subject.is_some_and(|(symbol, _)| {
        matches!(program.referent(symbol).location, Location::Section(..))
    })
}
