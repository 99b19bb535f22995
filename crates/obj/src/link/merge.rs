//! Mergeable sections: each distinct string or constant is stored once.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::program::{InputSection, Piece, Program, Role, SectionRef};
use super::sources::bad_input;
use super::{Merging, Report};
use crate::elf::SectionFlags;
use crate::elf::strings::tail_order;

/// Cuts each mergeable section into its strings or constants.
pub(super) fn split_sections(program: &mut Program, report: &mut Report) {
    for section in program
        .section_refs()
        .filter(|&section| program[section].role == Role::Merge)
        .collect::<Vec<_>>()
    {
        let live = !(program.options.gc_sections && program[section].is_loaded());
        let piece = |start: usize| Piece {
            input_offset: start as u32,
            live,
            output_offset: 0,
        };
        match piece_starts(&program[section]) {
            Ok(starts) => program[section].pieces = starts.into_iter().map(piece).collect(),
            Err(problem) => report.add(bad_input(&program.describe_place(section, 0), problem)),
        }
    }
}

fn piece_starts(section: &InputSection) -> Result<Vec<usize>, &'static str> {
    let (data, unit) = (&*section.data, section.entry_size as usize);
    if section.flags.contains(SectionFlags::WRITE) {
        return Err("a mergeable section cannot be writable");
    }
    if !data.len().is_multiple_of(unit) || u32::try_from(data.len()).is_err() {
        return Err(
            "the size of a mergeable section must be a multiple of its entry size, and under 4 GiB",
        );
    }
    if !section.flags.contains(SectionFlags::STRINGS) {
        return Ok((0..data.len()).step_by(unit).collect());
    }
    let mut starts = vec![0];
    if unit == 1 {
        starts.extend(memchr::memchr_iter(0, data).map(|end| end + 1));
    } else {
        let is_end = |&next: &usize| data[next - unit..next].iter().all(|&byte| byte == 0);
        starts.extend((unit..=data.len()).step_by(unit).filter(is_end));
    }
    match starts.pop() == Some(data.len()) {
        true => Ok(starts),
        false => Err("the last string of a mergeable section does not end with a zero"),
    }
}

/// Mergeable sections that are alike, and so share their pieces.
#[derive(Default)]
pub(super) struct Pool {
    pub members: Vec<SectionRef>,
    pub alignment: u64,
    pub size: u64,
    /// The pieces that are stored, by rising output offset.
    pub stored: Vec<(SectionRef, u32)>,
}

impl Pool {
    pub fn takes(&self, section: &InputSection, program: &Program) -> bool {
        let first = &program[self.members[0]];
        (first.flags, first.entry_size) == (section.flags, section.entry_size)
            && (self.alignment == section.alignment
                || !section.flags.contains(SectionFlags::STRINGS))
    }

    /// Gives each live piece its offset.
    pub fn lay_out(&mut self, program: &mut Program) {
        let mut distinct: Vec<&[u8]> = Vec::new();
        let mut firsts = Vec::new();
        let mut numbers: HashMap<&[u8], usize> = HashMap::default();
        let mut piece_numbers = Vec::new();
        for &member in &self.members {
            for (index, _) in program[member]
                .pieces
                .iter()
                .enumerate()
                .filter(|(_, piece)| piece.live)
            {
                let data = program[member].piece_data(index);
                piece_numbers.push(*numbers.entry(data).or_insert_with(|| {
                    distinct.push(data);
                    firsts.push((member, index as u32));
                    distinct.len() - 1
                }));
            }
        }
        let offsets = self.place(&distinct, &firsts, program);
        let mut piece_numbers = piece_numbers.into_iter();
        for &member in &self.members {
            let live = program[member].pieces.iter_mut().filter(|piece| piece.live);
            for (piece, number) in live.zip(&mut piece_numbers) {
                piece.output_offset = offsets[number];
            }
        }
    }

    /// Stores the distinct pieces, and returns the offset of each.
    fn place(
        &mut self,
        distinct: &[&[u8]],
        firsts: &[(SectionRef, u32)],
        program: &Program,
    ) -> Vec<u64> {
        let model = &program[self.members[0]];
        let strings = model.flags.contains(SectionFlags::STRINGS);
        let share_tails = strings && program.options.merging == Merging::Tails;
        let order = match share_tails {
            true => tail_order(distinct).collect(),
            false => hash_order(
                distinct,
                if strings {
                    model.entry_size as usize
                } else {
                    0
                },
            ),
        };
        let mut offsets = vec![0; distinct.len()];
        let mut previous: &[u8] = &[];
        for number in order {
            let data = distinct[number];
            let is_tail = share_tails
                && previous.ends_with(data)
                && (self.size - data.len() as u64).is_multiple_of(self.alignment);
            if !is_tail {
                // The sum saturates so that the check of the output's size sees an absurd alignment.
                self.size =
                    (self.size.next_multiple_of(self.alignment) + data.len() as u64).min(1 << 50);
                self.stored.push(firsts[number]);
                previous = data;
            }
            offsets[number] = self.size - data.len() as u64;
        }
        offsets
    }
}

/// ld.lld's order: by five bits of a hash, which it uses to share the work among threads.
fn hash_order(pieces: &[&[u8]], terminator_size: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by_cached_key(|&number| {
        let piece = pieces[number];
        xxh3_64(&piece[..piece.len() - terminator_size]) as u32 >> 27
    });
    order
}
