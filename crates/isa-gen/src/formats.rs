//! The bit layouts of `formats.txt`.

use wavesmith_isa_layout::{Field, Piece, Words};

use crate::gpus::{GpuSet, Gpus};
use crate::scope::Scope;
use crate::table::{Error, Row};

/// A named field, with what it holds when a form does not use it.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub field: Field,
    pub default: u32,
    /// Whether the hardware acts on it even in a form that does not use it.
    pub is_heeded: bool,
}

enum Entry {
    Named(String, Place),
    Removed(String),
    Fixed(Piece, u32),
    /// Bits that mean nothing unless a field covers them, and what is written there.
    Unused(Piece, u32),
    /// Bits of the other operation of a pair.
    Shared(Piece),
    WideOpcodeOffset(u32),
}

struct FormatRow {
    formats: Vec<String>,
    gpus: GpuSet,
    entries: Vec<Entry>,
}

pub(crate) struct Formats(Vec<FormatRow>);

/// The fields of one encoding on one GPU.
#[derive(Default)]
pub(crate) struct Layout<'a> {
    pub places: Vec<(&'a str, Place)>,
    pub fixed: Vec<(Piece, u32)>,
    /// Bits that mean nothing, but that LLVM does not leave at 0.
    pub filled: Vec<(Piece, u32)>,
    pub shared: Vec<Piece>,
    pub wide_opcode_offset: u32,
    covered: Words,
}

impl Formats {
    pub fn parse(rows: &[Row], gpus: &Gpus) -> Result<Self, Error> {
        let parse_row = |row: &Row| {
            let mut entries = Vec::new();
            for word in row.words.iter().skip(2) {
                parse_entries(row, word, &mut entries)?;
            }
            Ok(FormatRow {
                formats: row.words[0].split(',').map(String::from).collect(),
                gpus: gpus.select_list(row, row.word(1)?)?,
                entries,
            })
        };
        rows.iter()
            .map(parse_row)
            .collect::<Result<_, _>>()
            .map(Formats)
    }

    /// The formats in `names`, each laid over the one before. Empty if the GPU has none of them.
    pub fn layout(&self, names: &[&str], scope: &Scope) -> Layout<'_> {
        let mut layout = Layout::default();
        for name in names {
            let rows = self
                .0
                .iter()
                .filter(|row| row.formats.iter().any(|format| format == name));
            for row in rows.filter(|row| scope.is_in(row.gpus)) {
                row.entries.iter().for_each(|entry| layout.add(entry));
            }
        }
        layout
    }
}

impl<'a> Layout<'a> {
    fn add(&mut self, entry: &'a Entry) {
        let mut cover = |piece| self.covered.set_piece(piece, u32::MAX);
        match entry {
            Entry::Named(name, place) => {
                place.field.pieces.into_iter().for_each(cover);
                self.places.retain(|(known, _)| known != name);
                self.places.push((name, *place));
            }
            Entry::Removed(name) => self.places.retain(|(known, _)| known != name),
            Entry::Fixed(piece, value) => {
                cover(*piece);
                self.fixed.push((*piece, *value));
            }
            Entry::Unused(piece, 0) => cover(*piece),
            Entry::Unused(piece, value) => {
                cover(*piece);
                self.filled.push((*piece, *value));
            }
            Entry::Shared(piece) => {
                cover(*piece);
                self.shared.push(*piece);
            }
            Entry::WideOpcodeOffset(offset) => self.wide_opcode_offset = *offset,
        }
    }

    pub fn place(&self, name: &str) -> Option<Place> {
        let found = self.places.iter().find(|(known, _)| *known == name);
        found.map(|&(_, place)| place)
    }

    pub fn has(&self, name: &str) -> bool {
        self.place(name).is_some()
    }

    /// Its size in dwords, all of whose bits must be accounted for.
    pub fn dwords(&self) -> Result<u8, String> {
        let last = self.covered.0.iter().rposition(|&word| word != 0);
        let dwords = last.ok_or("there is no such format")? as u8 + 1;
        match (0..32 * dwords).find(|&bit| !self.covered.bit(bit)) {
            Some(bit) => Err(format!("no field of the format claims bit {bit}")),
            None => Ok(dwords),
        }
    }
}

fn parse_entries(row: &Row, word: &str, entries: &mut Vec<Entry>) -> Result<(), Error> {
    if let Some(name) = word.strip_prefix('-') {
        entries.push(Entry::Removed(name.into()));
        return Ok(());
    }
    if let Some(offset) = word.strip_prefix("e64+") {
        entries.push(Entry::WideOpcodeOffset(row.number(offset)?));
        return Ok(());
    }
    let missing = || row.error(format!("`{word}` has no `=`"));
    let (left, right) = word.split_once('=').ok_or_else(missing)?;
    match left {
        "_" => {
            let (pieces, value) = right.split_once('=').unwrap_or((right, "0"));
            let value = row.number(value)?;
            let unused = |piece| Entry::Unused(piece, value);
            entries.extend(parse_pieces(row, pieces)?.into_iter().map(unused));
        }
        "*" => entries.extend(parse_pieces(row, right)?.into_iter().map(Entry::Shared)),
        _ if left.starts_with(|first: char| first.is_ascii_digit()) => {
            entries.push(Entry::Fixed(parse_piece(row, left)?, row.number(right)?));
        }
        names => {
            let place = Place {
                is_heeded: names.starts_with('!'),
                ..parse_place(row, right)?
            };
            entries.extend(
                names
                    .trim_start_matches('!')
                    .split(',')
                    .map(|name| Entry::Named(name.into(), place)),
            );
        }
    }
    Ok(())
}

/// `PIECES[/DIVISOR][^INVERTED][+BIAS][=DEFAULT]`
fn parse_place(row: &Row, mut text: &str) -> Result<Place, Error> {
    let mut take_suffix = |sign: char, absent: u32| match text.rsplit_once(sign) {
        Some((before, number)) => {
            text = before;
            row.number(number)
        }
        None => Ok(absent),
    };
    let default = take_suffix('=', 0)?;
    let mut field = Field {
        bias: take_suffix('+', 0)? as u8,
        invert: take_suffix('^', 0)? as u16,
        shift: take_suffix('/', 1)?.trailing_zeros() as u8,
        ..Field::default()
    };
    let pieces = parse_pieces(row, text)?;
    let room = field.pieces.get_mut(..pieces.len());
    room.ok_or_else(|| row.error(format!("`{text}` has too many pieces")))?
        .copy_from_slice(&pieces);
    Ok(Place {
        field,
        default,
        is_heeded: false,
    })
}

fn parse_pieces(row: &Row, text: &str) -> Result<Vec<Piece>, Error> {
    text.split(',')
        .map(|piece| parse_piece(row, piece))
        .collect()
}

fn parse_piece(row: &Row, text: &str) -> Result<Piece, Error> {
    let (high, low) = text.split_once(':').unwrap_or((text, text));
    let (high, low) = (row.number(high)?, row.number(low)?);
    if high < low || high / 32 != low / 32 || high >= 128 {
        return Err(row.error(format!(
            "`{text}` is not HIGH:LOW within one of four dwords"
        )));
    }
    Ok(Piece(low as u8, (high - low + 1) as u8))
}
