//! One numbering for the registers of every file, so that overlap is a comparison of numbers.

use wavesmith_isa::{Gpu, RegisterFile, Registers, Special};

/// Scalar registers have their codes, which lie below this.
pub(crate) const SCALAR_COUNT: u16 = 128;
const FIRST_HARDWARE: u16 = SCALAR_COUNT;
const FIRST_VGPR: u16 = 256;
/// Past the last range that can start in the last of four banks of VGPRs.
const FIRST_AGPR: u16 = 2048;

/// A part of each register of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Part {
    Whole,
    Low,
    High,
}

/// Consecutive registers of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Range {
    pub first: u16,
    pub count: u8,
    pub part: Part,
}

impl Range {
    /// No registers. It overlaps nothing.
    pub const EMPTY: Range = Range::new(0, 0);

    /// It lies past the hardware registers.
    pub const SCC: Range = Range::new(FIRST_VGPR - 1, 1);

    pub const fn new(first: u16, count: u8) -> Range {
        Range {
            first,
            count,
            part: Part::Whole,
        }
    }

    pub fn numbered(registers: Registers, gpu: Gpu) -> Range {
        let base = match registers.file {
            RegisterFile::Sgpr => 0,
            RegisterFile::Ttmp => first_ttmp(gpu),
            RegisterFile::Vgpr => FIRST_VGPR,
            RegisterFile::Agpr => FIRST_AGPR,
        };
        Range::new(base + registers.first, registers.count)
    }

    /// The registers of `special`, unless it stands for none.
    pub fn named(special: Special, count: u8, gpu: Gpu) -> Option<Range> {
        let code = u16::from(special.code(gpu)?);
        (code < SCALAR_COUNT && special != Special::Null).then_some(Range::new(code, count))
    }

    /// The hardware register with this number.
    pub fn hardware(number: u16) -> Range {
        Range::new(FIRST_HARDWARE + number, 1)
    }

    #[inline]
    pub fn end(self) -> u16 {
        self.first + u16::from(self.count)
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Whether they have a register in common, whatever part of it they use.
    #[inline]
    pub fn meets(self, other: Range) -> bool {
        self.first < other.end() && other.first < self.end()
    }

    /// Whether they have bits in common.
    #[inline]
    pub fn overlaps(self, other: Range) -> bool {
        self.meets(other)
            && (self.part == other.part || self.part == Part::Whole || other.part == Part::Whole)
    }

    pub fn covers(self, other: Range) -> bool {
        self.first <= other.first && other.end() <= self.end()
    }

    /// The registers that it has in common with `other`, which it meets.
    pub fn common(self, other: Range) -> Range {
        let first = self.first.max(other.first);
        Range::new(first, (self.end().min(other.end()) - first) as u8)
    }

    /// A bit for each group of a few registers, some of which share one. Ranges that meet have a
    /// bit in common.
    #[inline]
    pub fn summary(self) -> u128 {
        let groups = |size: u16| {
            let (first, end) = (self.first / size, self.end().div_ceil(size));
            ((1u32 << (end - first)) - 1, u32::from(first))
        };
        match self.first {
            ..FIRST_VGPR => {
                let (bits, first) = groups(4);
                u128::from(bits.rotate_left(first)) << 96
            }
            FIRST_VGPR..FIRST_AGPR => {
                let (bits, first) = groups(4);
                u64::from(bits).rotate_left(first).into()
            }
            _ => {
                let (bits, first) = groups(8);
                u128::from(bits.rotate_left(first)) << 64
            }
        }
    }

    /// A bit for each half of a register in it, which it shares with every 32nd register.
    pub fn folded_bits(self) -> u64 {
        const LOW_HALVES: u64 = u64::MAX / 3;
        let halves = match self.part {
            Part::Whole => u64::MAX,
            Part::Low => LOW_HALVES,
            Part::High => !LOW_HALVES,
        };
        let whole = ((1u128 << (2 * self.count.min(32))) - 1) as u64;
        whole.rotate_left(2 * u32::from(self.first)) & halves
    }

    /// A bit for each scalar register in it.
    pub fn scalar_bits(self) -> u128 {
        let bits = (1u128 << self.count.min(64)) - 1;
        bits.checked_shl(self.first.into()).unwrap_or(0)
    }

    /// What it is in the ISA's terms, if its registers are numbered ones.
    pub fn registers(self, gpu: Gpu) -> Option<Registers> {
        let ttmps = first_ttmp(gpu)..first_ttmp(gpu) + RegisterFile::Ttmp.size(gpu);
        let (file, base) = match self.first {
            FIRST_AGPR.. => (RegisterFile::Agpr, FIRST_AGPR),
            FIRST_VGPR.. => (RegisterFile::Vgpr, FIRST_VGPR),
            code if ttmps.contains(&code) => (RegisterFile::Ttmp, ttmps.start),
            code if code < RegisterFile::Sgpr.size(gpu) => (RegisterFile::Sgpr, 0),
            _ => return None,
        };
        Some(Registers {
            file,
            first: self.first - base,
            count: self.count,
        })
    }

    /// What messages call it.
    pub fn name(self, gpu: Gpu) -> String {
        use Special::*;
        if let Some(registers) = self.registers(gpu) {
            return format!("`{registers}`");
        }
        if self == Range::SCC {
            return "`scc`".into();
        }
        let mut named = [Vcc, Exec, M0, FlatScratch, XnackMask].into_iter();
        let count = |special| if special == M0 { 1 } else { 2 };
        named
            .find(|&it| Range::named(it, count(it), gpu).is_some_and(|range| range.meets(self)))
            .map_or("a hardware register".into(), |it| {
                format!("`{}`", it.name())
            })
    }
}

/// The trap temporaries end where `m0` and `null` begin.
fn first_ttmp(gpu: Gpu) -> u16 {
    const END: u16 = 124;
    END - RegisterFile::Ttmp.size(gpu)
}
