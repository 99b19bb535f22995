//! A first source that comes from another lane.

use wavesmith_isa::{Generation, Modifier};

use super::Pair;
use super::transfer::Source;
use crate::fault::{Fault, Result};
use crate::operands::Operands;
use crate::row::{LANES, Row, is_set, mask_where};
use crate::wave::Wave;

#[derive(Debug)]
pub struct Dpp {
    /// The lane that each lane reads, if `in_range` has it.
    from: Row,
    in_range: u64,
    /// The lanes that the row and bank masks let through.
    enabled: u64,
    /// Whether a lane with nothing to read gets 0; otherwise it is not written.
    reads_zero: bool,
    reads_inactive: bool,
    /// If not, it only decides which lanes are written.
    moves: bool,
}

impl Dpp {
    pub fn of(operands: &Operands) -> Result<Option<Box<Dpp>>> {
        let modifier = |modifier| {
            operands
                .instruction
                .modifier(modifier)
                .map(|bits| bits as usize)
        };
        let mut dpp = Dpp {
            from: Row::ZERO,
            in_range: !0,
            enabled: !0,
            reads_zero: true,
            reads_inactive: operands.has(Modifier::Fi),
            moves: true,
        };
        if let Some(pattern) = modifier(Modifier::Dpp8) {
            dpp.from = Row::from_fn(|lane| (lane & !7 | pattern >> (3 * (lane % 8)) & 7) as u32);
        } else if let Some(control) = modifier(Modifier::DppControl) {
            let from: [_; LANES] = std::array::from_fn(|lane| source_lane(control, lane));
            dpp.from = Row::from_fn(|lane| from[lane].unwrap_or(0) as u32);
            dpp.in_range = mask_where(|lane| from[lane].is_some());
            // No manual says what the patterns that leave a row do from gfx10 on.
            let leaves_row =
                (0..LANES).any(|lane| from[lane].is_some_and(|from| from / 16 != lane / 16));
            let is_dropped = leaves_row && operands.gpu().generation() >= Generation::Gfx10;
            if dpp.in_range == 0 || is_dropped {
                return Err(Fault::unsupported(format_args!(
                    "the lane pattern {control:#x}"
                )));
            }
            let [rows, banks] =
                [Modifier::RowMask, Modifier::BankMask].map(|mask| operands.bits(mask));
            dpp.enabled = mask_where(|lane| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 != 0);
            dpp.reads_zero = operands.has(Modifier::BoundCtrl);
        } else {
            return Ok(None);
        }
        Ok(Some(dpp.into()))
    }

    pub fn moving(mut self: Box<Dpp>, moves: bool) -> Box<Dpp> {
        self.moves = moves;
        self
    }

    /// Puts the source into `room`, and gives the lanes that are written.
    pub fn fetch(&self, source: &Source, wave: &Wave, room: &mut Pair) -> u64 {
        let readable = if self.reads_inactive {
            wave.all_lanes
        } else {
            wave.exec()
        };
        let from = |lane: usize| self.from[lane] as usize % LANES;
        let valid = self.in_range & mask_where(|lane| is_set(readable, from(lane)));
        for (dword, row) in room
            .iter_mut()
            .enumerate()
            .take(1 + usize::from(source.wide))
        {
            let own = wave.row(source.place.dword(dword));
            let moved = |lane| {
                if is_set(valid, lane) {
                    own[from(lane)]
                } else {
                    0
                }
            };
            *row = if self.moves { Row::from_fn(moved) } else { own };
        }
        source.modify(room);
        wave.exec() & self.enabled & if self.reads_zero { !0 } else { valid }
    }
}

fn source_lane(control: usize, lane: usize) -> Option<usize> {
    let (row, column, amount) = (lane & !15, lane % 16, control & 15);
    match control {
        0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane % 4)) & 3),
        0x100..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x110..=0x11f => Some(row + column.checked_sub(amount)?),
        0x120..=0x12f => Some(row + (column + 16 - amount) % 16),
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => None,
    }
}
