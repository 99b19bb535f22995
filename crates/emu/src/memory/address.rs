//! The address of each lane, for every encoding.

use wavesmith_isa::{Encoding, Generation, Modifier, Role};

use super::port::Addresses;
use super::resource::Resource;
use super::space::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::operands::{Operands, Placed};
use crate::row::{LANES, Row, join, mask_where};
use crate::wave::{Place, Wave};

#[derive(Clone, Copy, Debug)]
enum Base {
    /// Two vector registers.
    Vector,
    /// Two scalar registers, and an offset for each lane, which may have a sign.
    Scalar {
        signed: bool,
    },
    /// A 32-bit offset in a window of the address space.
    Window(u64),
    Buffer {
        indexed: bool,
        offset: bool,
    },
    ScalarMemory,
    ScalarBuffer,
}

#[derive(Debug)]
pub struct Addressing {
    base: Base,
    /// Without one, each lane has a dword after its neighbour's.
    vector: Option<Place>,
    scalar: Place,
    /// The part of `scalar` that counts in a window.
    scalar_mask: u32,
    scalar_offset: Place,
    pub offset: i32,
    /// What the offset in a register counts in.
    unit: u32,
    generation: Generation,
}

/// Where an instruction's accesses start.
pub struct Located {
    starts: Addresses,
    /// The bytes from there to the end of a buffer's range.
    room: Option<Row>,
    /// In a swizzled buffer: the offsets, the size of an element, and the distance to the next.
    swizzle: Option<(Row, u32, u64)>,
}

impl Addressing {
    /// `size` is the bytes that a lane moves.
    pub fn new(operands: &Operands, size: u32) -> Addressing {
        let generation = operands.gpu().generation();
        let dwords = |role| {
            operands
                .find(role)
                .map_or(0, |Placed { operand, .. }| operand.dwords)
        };
        let mut vector = operands.place(Role::Vaddr);
        let mut scalar = [Role::Saddr, Role::Srsrc, Role::Sbase]
            .into_iter()
            .find_map(|role| operands.place(role));
        let mut scalar_mask = !0;
        let base = match operands.instruction.encoding() {
            Encoding::Ds => {
                if vector.is_none() {
                    (scalar, scalar_mask) = (
                        Some(operands.m0()),
                        if generation >= Generation::Gfx125 {
                            0xf_ffff
                        } else {
                            0xffff
                        },
                    );
                }
                Base::Window(LDS_APERTURE)
            }
            Encoding::Scratch => {
                vector.get_or_insert(Place::Constant(0));
                Base::Window(PRIVATE_APERTURE)
            }
            Encoding::Buffer => Base::Buffer {
                indexed: operands.has(Modifier::Idxen),
                offset: operands.has(Modifier::Offen),
            },
            Encoding::Smem if dwords(Role::Sbase) == 4 => Base::ScalarBuffer,
            Encoding::Smem => Base::ScalarMemory,
            _ if dwords(Role::Vaddr) == 2 => Base::Vector,
            _ => Base::Scalar {
                signed: generation >= Generation::Gfx125,
            },
        };
        let number = match operands.place(Role::Simm) {
            Some(Place::Constant(number)) => number as u32,
            _ => operands.bits(Modifier::Offset),
        };
        Addressing {
            base,
            vector,
            scalar: scalar.unwrap_or(Place::Constant(0)),
            scalar_mask,
            scalar_offset: operands.or_zero(Role::Soffset),
            offset: number as i32,
            unit: if operands.has(Modifier::ScaleOffset) {
                size
            } else {
                1
            },
            generation,
        }
    }

    pub fn resource(&self, wave: &Wave) -> Resource {
        let [low, high] = [0, 2].map(|dword| wave.uniform(self.scalar.dword(dword)));
        Resource::new(u128::from(high) << 64 | u128::from(low), self.generation)
    }

    /// The address of a scalar access that is not to a buffer.
    #[inline(always)]
    pub fn scalar_address(&self, wave: &Wave) -> Option<u64> {
        let offset = u64::from(wave.uniform(self.scalar_offset) as u32) * u64::from(self.unit);
        let address = wave
            .uniform(self.scalar)
            .wrapping_add(offset)
            .wrapping_add_signed(self.offset.into());
        matches!(self.base, Base::ScalarMemory).then_some(address)
    }

    #[inline(always)]
    pub fn locate(&self, wave: &Wave, size: u32) -> Located {
        let mut located = Located {
            starts: [0; LANES],
            room: None,
            swizzle: None,
        };
        let vector = match self.vector {
            Some(place) => wave.row(place),
            None => Row::from_fn(|lane| 4 * lane as u32),
        };
        let (scalar, offset) = (wave.uniform(self.scalar), i64::from(self.offset) as u64);
        let scalar_alignment = !u64::from(size.min(4) - 1);
        let starts = &mut located.starts;
        match self.base {
            Base::Vector => {
                let high = wave.row(self.vector.unwrap_or(self.scalar).dword(1));
                fill(starts, |lane| {
                    join(vector[lane], high[lane]).wrapping_add(offset)
                });
            }
            Base::Scalar { signed } => fill(starts, |lane| {
                let extended = if signed {
                    vector[lane] as i32 as u64
                } else {
                    vector[lane].into()
                };
                extended
                    .wrapping_mul(self.unit.into())
                    .wrapping_add(scalar.wrapping_add(offset))
            }),
            Base::Window(window) => {
                let shared = (scalar as u32 & self.scalar_mask).wrapping_add(offset as u32);
                // On gfx1250 an address in the private aperture names its lane.
                let names_lane =
                    window == PRIVATE_APERTURE && self.generation >= Generation::Gfx125;
                fill(starts, |lane| {
                    let within = vector[lane].wrapping_mul(self.unit).wrapping_add(shared);
                    window
                        | u64::from(within)
                        | if names_lane {
                            (lane as u64 % 32) << 52
                        } else {
                            0
                        }
                });
            }
            Base::ScalarMemory => {
                starts[0] = self.scalar_address(wave).unwrap_or(0) & scalar_alignment
            }
            Base::ScalarBuffer => {
                let resource = self.resource(wave);
                let offset = u64::from(wave.uniform(self.scalar_offset) as u32)
                    .wrapping_add(offset)
                    & scalar_alignment;
                starts[0] = resource.base.wrapping_add(offset);
                located.room = Some(Row::splat(saturate(
                    resource.scalar_size().saturating_sub(offset),
                )));
            }
            Base::Buffer { indexed, offset } => {
                let place = self.vector.unwrap_or(Place::Constant(0));
                let offsets = if offset {
                    wave.row(place.dword(indexed.into()))
                } else {
                    Row::ZERO
                };
                self.locate_in_buffer(wave, indexed.then_some(&vector), &offsets, &mut located);
            }
        }
        located
    }

    #[inline(always)]
    fn locate_in_buffer(
        &self,
        wave: &Wave,
        indices: Option<&Row>,
        offsets: &Row,
        located: &mut Located,
    ) {
        let resource = self.resource(wave);
        let scalar_offset = u64::from(wave.uniform(self.scalar_offset) as u32);
        let (base, stride) = (resource.base.wrapping_add(scalar_offset), resource.stride);
        let indexed = indices.is_some();
        let indices = indices.unwrap_or(&Row::ZERO);
        let index = |lane: usize| {
            u64::from(indices[lane].wrapping_add(if resource.adds_lane { lane as u32 } else { 0 }))
        };
        // The sum wraps for the address, but not for the range check.
        let wrapped = Row::from_fn(|lane| offsets[lane].wrapping_add_signed(self.offset));
        let range = resource.range(indexed, scalar_offset);
        located.room = Some(Row::from_fn(|lane| {
            saturate(range.room(index(lane), u64::from(offsets[lane]) + self.offset as u64))
        }));
        match resource.swizzle {
            None => fill(&mut located.starts, |lane| {
                base.wrapping_add(index(lane) * stride + u64::from(wrapped[lane]))
            }),
            Some((element, run)) => {
                let (size, shift) = (u64::from(element), run.trailing_zeros());
                fill(&mut located.starts, |lane| {
                    base.wrapping_add(
                        ((index(lane) >> shift) << shift) * stride
                            + (index(lane) & (run - 1)) * size,
                    )
                });
                located.swizzle = Some((wrapped, element, size * run));
            }
        }
    }
}

impl Located {
    /// The addresses `step` bytes further on, and the lanes in which `size` bytes there are in range.
    #[inline(always)]
    pub fn piece(&self, step: u32, size: u32) -> (Addresses, u64) {
        let mut addresses = [0; LANES];
        match &self.swizzle {
            Some((offsets, element, distance)) => fill(&mut addresses, |lane| {
                let offset = offsets[lane].wrapping_add(step);
                let within = u64::from(offset >> element.trailing_zeros()) * distance
                    + u64::from(offset & (element - 1));
                self.starts[lane].wrapping_add(within)
            }),
            None => fill(&mut addresses, |lane| {
                self.starts[lane].wrapping_add(step.into())
            }),
        }
        let in_range = match &self.room {
            Some(room) => mask_where(|lane| room[lane] >= step + size),
            None => !0,
        };
        (addresses, in_range)
    }
}

#[inline(always)]
pub fn fill(addresses: &mut Addresses, address: impl Fn(usize) -> u64) {
    for (lane, slot) in addresses.iter_mut().enumerate() {
        *slot = address(lane);
    }
}

#[inline(always)]
fn saturate(bytes: u64) -> u32 {
    bytes.min(u32::MAX.into()) as u32
}
