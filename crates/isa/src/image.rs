//! How many registers an image instruction's data and address take, and where they are named.

use arrayvec::ArrayVec;
use wavesmith_isa_layout::{Piece, Shape, Slot, Syntax};

use crate::tables::ShapeParts;
use crate::{Capability, Encoding, Instruction, Modifier, RegisterFile, Registers, Role, Trait};

/// The most entries of an address list.
pub(crate) const LONGEST_LIST: usize = 13;

/// For each value of `dim`, its coordinates and its gradients.
const DIMENSIONS: [(u8, u8); 8] = [
    (1, 2),
    (2, 4),
    (3, 6),
    (3, 4),
    (2, 2),
    (3, 4),
    (3, 4),
    (4, 4),
];
/// The values of `dim` from this one up are multisampled.
pub(crate) const FIRST_MULTISAMPLED: i32 = 6;

#[inline]
pub(crate) fn has_address(shape: &Shape) -> bool {
    shape.encoding == Encoding::Image
}

pub(crate) fn data_dwords(image: &Instruction) -> u8 {
    let channels = match image.is(Trait::Gather) {
        true => 4,
        false => image
            .modifier(Modifier::Dmask)
            .unwrap_or(0)
            .count_ones()
            .max(1) as u8,
    };
    let packed = image.has(Modifier::D16) && !image.gpu.has(Capability::UnpackedD16);
    let dwords = if packed {
        channels.div_ceil(2)
    } else {
        channels
    };
    dwords + u8::from(image.has(Modifier::Tfe))
}

fn count_of(image: &Instruction, traits: &[Trait]) -> u8 {
    traits.iter().filter(|&&known| image.is(known)).count() as u8
}

fn leading_values(image: &Instruction) -> u8 {
    count_of(
        image,
        &[Trait::TexelOffset, Trait::Bias, Trait::DepthCompare],
    )
}

/// The dwords of the address. Without `dim`, the fewest that it can have.
pub(crate) fn address_dwords(image: &Instruction, slot: &Slot) -> u8 {
    if slot.parts[0] != 0 {
        return slot.parts.iter().sum();
    }
    let Some(dim) = image.modifier(Modifier::Dim) else {
        return leading_values(image) + 1 + count_of(image, &[Trait::Gradients]);
    };
    let (coordinates, gradients) = DIMENSIONS[dim as usize];
    let coordinates = if image.is(Trait::NoCoordinates) {
        0
    } else {
        coordinates
    };
    let components = coordinates + count_of(image, &[Trait::Level]);
    let components = if image.has(Modifier::A16) {
        components.div_ceil(2)
    } else {
        components
    };
    let gradients = match (image.is(Trait::Gradients), image.is(Trait::HalfGradients)) {
        (false, _) => 0,
        (true, true) => (gradients / 2).next_multiple_of(2),
        (true, false) => gradients,
    };
    leading_values(image) + components + gradients
}

/// The most dwords that the operation's address can have.
fn longest_address(image: &Instruction) -> u8 {
    let gradients = 6 * count_of(image, &[Trait::Gradients]);
    (leading_values(image) + 3 + count_of(image, &[Trait::Level]) + gradients).max(4)
}

/// Only a plain load or store has room for the four coordinates of a multisampled array.
pub(crate) fn has_too_many_coordinates(image: &Instruction) -> bool {
    let address = image.shape().slot(Role::Vaddr);
    address.is_some_and(|slot| {
        let dwords = address_dwords(image, slot);
        dwords > longest_address(image) && !(dwords == 8 && slot.syntax == Syntax::Coordinates)
    })
}

/// Whether one range of `count` registers can be the address.
pub(crate) fn fits_range(image: &Instruction, slot: &Slot, count: u8) -> bool {
    let fewest = address_dwords(image, slot);
    let most = match (image.modifier(Modifier::Dim), slot.parts[0]) {
        (None, 0) => longest_address(image),
        _ => fewest,
    };
    // Older assemblers had no ranges of five to seven registers, and took eight.
    (fewest..=most).contains(&count) || (count == 8 && (5..=7).contains(&most))
}

/// The registers in each entry of the address as a list; empty if it cannot be one.
pub(crate) fn list_sizes(image: &Instruction, slot: &Slot) -> ArrayVec<u8, LONGEST_LIST> {
    let partial = image.gpu.has(Capability::PartialAddressLists);
    if partial && slot.parts[0] != 0 {
        return slot
            .parts
            .into_iter()
            .take_while(|&part| part != 0)
            .collect();
    }
    let (total, most) = (address_dwords(image, slot), slot.dwords[0]);
    let most = if slot.parts[0] != 0 {
        LONGEST_LIST as u8
    } else {
        most
    };
    let needs_more_dwords = !slot.size_field.is_empty();
    if (total > most && !partial) || (total == 1 && needs_more_dwords) {
        return ArrayVec::new();
    }
    let singles = total.min(most) - 1;
    (0..singles).map(|_| 1).chain([total - singles]).collect()
}

/// Where entry `index` of an address list is named.
pub(crate) fn list_place(slot: &Slot, index: usize) -> Piece {
    let (first, index) = (slot.field.pieces[0].0, index as u8);
    let bit = match index {
        0 => first,
        _ if !slot.size_field.is_empty() => 56 + 8 * index,
        1..4 => first + 8 * index,
        _ => first - 8,
    };
    Piece(bit, 8)
}

/// The dwords that a list of this many entries adds to the instruction.
pub(crate) fn list_dwords(slot: &Slot, entries: usize) -> u8 {
    if slot.size_field.is_empty() {
        0
    } else {
        (entries - 1).div_ceil(4) as u8
    }
}

/// The entries of the address; empty if the bits name none.
pub(crate) fn address(image: &Instruction, slot: &Slot) -> ArrayVec<Registers, LONGEST_LIST> {
    let sizes = match slot.syntax {
        Syntax::Coordinates => [address_dwords(image, slot)].into_iter().collect(),
        _ => list_sizes(image, slot),
    };
    let entry = |(index, &count): (usize, &u8)| Registers {
        file: RegisterFile::Vgpr,
        first: image.words.piece(list_place(slot, index)) as u16,
        count,
    };
    let entries: ArrayVec<_, LONGEST_LIST> = sizes.iter().enumerate().map(entry).collect();
    let complete = !entries.is_empty()
        && u32::from(list_dwords(slot, entries.len())) == image.words.get(&slot.size_field);
    let exist = entries
        .iter()
        .all(|entry| entry.end() <= RegisterFile::Vgpr.size(image.gpu));
    if complete && exist {
        entries
    } else {
        ArrayVec::new()
    }
}
