//! The state of a wave.

use crate::number::{Format, Rounding};
use crate::row::{Row, join};

/// The places in [`Wave::scalars`] that no numbered register has. Most are the hardware's codes.
pub mod code {
    pub const VCC: u8 = 106;
    pub const EXEC: u8 = 126;
    /// Where results for `null` go.
    pub const DISCARD: u8 = 128;
    pub const SCC: u8 = 253;
}

/// Where an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A row of [`Wave::vectors`].
    Vector(u16),
    /// An entry of [`Wave::scalars`].
    Scalar(u8),
    Constant(u64),
    /// Whether the lane mask at this entry is empty.
    IsEmpty(u8),
}

impl Place {
    /// The place of a later dword of the same operand.
    #[inline(always)]
    pub fn dword(self, index: usize) -> Place {
        match self {
            Place::Vector(row) => Place::Vector(row + index as u16),
            Place::Scalar(code) => Place::Scalar(code.wrapping_add(index as u8)),
            _ if index == 0 => self,
            Place::Constant(bits) if index == 1 => Place::Constant(bits >> 32),
            _ => Place::Constant(0),
        }
    }
}

/// The hardware's `MODE` register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const ROUNDING_SHIFT: u32 = 0;
    pub const DENORMAL_SHIFT: u32 = 4;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const HALF_OVERFLOW: u32 = 1 << 23;

    #[inline(always)]
    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// Each of the two settings has two bits for f32, then two for f16 and f64.
    #[inline(always)]
    fn setting(self, shift: u32, format: Format) -> u32 {
        self.0 >> (shift + if format == Format::F32 { 0 } else { 2 }) & 3
    }

    #[inline(always)]
    pub fn rounding(self, format: Format) -> Rounding {
        match self.setting(Mode::ROUNDING_SHIFT, format) {
            _ if format == Format::Bf16 => Rounding::Nearest,
            0 => Rounding::Nearest,
            1 => Rounding::Up,
            2 => Rounding::Down,
            _ => Rounding::TowardZero,
        }
    }

    #[inline(always)]
    pub fn reads_denormals(self, format: Format) -> bool {
        format == Format::Bf16 || self.setting(Mode::DENORMAL_SHIFT, format) & 1 != 0
    }

    #[inline(always)]
    pub fn writes_denormals(self, format: Format) -> bool {
        format == Format::Bf16 || self.setting(Mode::DENORMAL_SHIFT, format) & 2 != 0
    }
}

/// How the numbers of vector registers are changed before they are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Renumbering {
    #[default]
    None,
    /// `m0` holds an index, and says which operands it is added to.
    Indexed,
    /// Two high bits for each of three sources and the result.
    Banked(u8),
}

/// Registers and private memory. `vectors` holds the VGPRs and then the AGPRs.
#[derive(Clone, Debug)]
pub struct Wave {
    pub scalars: [u32; 256],
    pub vectors: Vec<Row>,
    /// Scratch memory, with the lanes' dwords interleaved. It grows as it is written.
    pub scratch: Vec<u32>,
    /// The address of the next instruction.
    pub address: u64,
    /// A bit for each lane of a wave of this size.
    pub all_lanes: u64,
    pub mode: Mode,
    pub renumbering: Renumbering,
    /// Its position in its workgroup.
    pub number: u32,
    /// What `IB_STS2` tells of its cluster.
    pub cluster_status: u32,
    /// Counts reads of the clock, so that each gives a later time.
    pub clock: u64,
}

impl Wave {
    /// A wave with no vector registers yet.
    pub fn new() -> Wave {
        Wave {
            scalars: [0; 256],
            vectors: Vec::new(),
            scratch: Vec::new(),
            address: 0,
            all_lanes: 0,
            mode: Mode::default(),
            renumbering: Renumbering::None,
            number: 0,
            cluster_status: 0,
            clock: 0,
        }
    }

    #[inline(always)]
    pub fn lane_count(&self) -> usize {
        if self.all_lanes >> 32 == 0 { 32 } else { 64 }
    }

    #[inline(always)]
    fn pair(&self, code: u8) -> u64 {
        let dword = |code: u8| self.scalars[usize::from(code)];
        join(dword(code), dword(code.wrapping_add(1)))
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(code::EXEC) & self.all_lanes
    }

    #[inline(always)]
    pub fn scc(&self) -> bool {
        self.scalars[usize::from(code::SCC)] != 0
    }

    #[inline(always)]
    pub fn set_scc(&mut self, value: bool) {
        self.scalars[usize::from(code::SCC)] = value.into();
    }

    /// The 64 bits from a place that all lanes share. A user of 32 ignores the rest.
    #[inline(always)]
    pub fn uniform(&self, place: Place) -> u64 {
        match place {
            Place::Scalar(code) => self.pair(code),
            Place::Constant(bits) => bits,
            Place::IsEmpty(code) => (self.pair(code) & self.all_lanes == 0).into(),
            Place::Vector(row) => self.vectors[usize::from(row)][0].into(),
        }
    }

    /// The dword that `lane` sees at `place`.
    #[inline(always)]
    pub fn lane(&self, place: Place, lane: usize) -> u32 {
        match place {
            Place::Vector(row) => self.vectors[usize::from(row)][lane],
            _ => self.uniform(place) as u32,
        }
    }

    /// The dword that each lane sees at `place`.
    #[inline(always)]
    pub fn row(&self, place: Place) -> Row {
        match place {
            Place::Vector(row) => self.vectors[usize::from(row)],
            _ => Row::splat(self.uniform(place) as u32),
        }
    }

    /// Writes one or two scalar registers.
    #[inline(always)]
    pub fn set_uniform(&mut self, place: Place, value: u64, wide: bool) {
        if let Place::Scalar(code) = place {
            self.scalars[usize::from(code)] = value as u32;
            if wide {
                self.scalars[usize::from(code.wrapping_add(1))] = (value >> 32) as u32;
            }
        }
    }

    /// Writes a lane mask, which takes one register or two.
    #[inline(always)]
    pub fn set_mask(&mut self, place: Place, mask: u64) {
        self.set_uniform(place, mask, self.lane_count() == 64);
    }

    /// Writes the bits `field` in some lanes. A scalar register takes lane 0.
    #[inline(always)]
    pub fn set_row(&mut self, place: Place, new: &Row, lanes: u64, field: u32) {
        match place {
            Place::Vector(row) if lanes == self.all_lanes && field == !0 => {
                self.vectors[usize::from(row)] = *new;
            }
            Place::Vector(row) => self.vectors[usize::from(row)].merge(new, lanes, field),
            _ => {
                let kept = self.uniform(place) as u32 & !field;
                self.set_uniform(place, (kept | new[0] & field).into(), false);
            }
        }
    }
}
