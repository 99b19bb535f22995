//! What matrix instructions multiply, where the elements lie, and how long it takes.
//!
//! ```
//! use wavesmith_isa::matrix::{Coordinates, Element, Part, Product};
//! use wavesmith_isa::{Gpu, Target, syntax};
//!
//! let target = Target::new(Gpu::from_name("gfx942").unwrap());
//! let line = b"v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";
//! let product = Product::of(&syntax::parse_line(&target, line).unwrap()).unwrap();
//! assert_eq!((product.shape(), product.passes()), ([32, 32, 8], 8));
//! assert_eq!(product.element(Part::A), Element::F16);
//!
//! let slot = product.layout(Part::A).slot(Coordinates { row: 3, depth: 5, ..Default::default() });
//! assert_eq!((slot.lane, slot.item), (35, 1));
//! ```

mod layout;

pub use self::layout::{Axis, Bit, Coordinates, Layout, Slot};
use crate::{Instruction, Modifier, Operation, Role, Target, WaveSize};

include!(concat!(env!("OUT_DIR"), "/matrices.rs"));

/// What the upper bits of a lane's number stand for, in wave32 and in wave64.
type LaneBits = [[Option<Bit>; 4]; 2];

/// A header of `tables/matrices.txt`.
#[derive(Debug, PartialEq, Eq)]
struct Family {
    shape: [u8; 3],
    blocks: u8,
    is_sparse: bool,
    is_spaced: bool,
    formats: Option<[Modifier; 2]>,
    a: LaneBits,
    b: LaneBits,
    d: LaneBits,
    /// For A or B in a chosen format of under 8 bits.
    narrow: LaneBits,
    indices: LaneBits,
}

#[derive(Debug, PartialEq, Eq)]
struct Row {
    operation: Operation,
    gpus: u64,
    family: u8,
    elements: [Element; 4],
    unit: Unit,
    /// Usually, and if both chosen formats are narrow.
    passes: [u8; 2],
}

/// What a matrix holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// A 64-bit float.
    F64,
    /// A 32-bit float.
    F32,
    /// An f32 of which 10 bits of mantissa count.
    Xf32,
    /// A 16-bit float.
    F16,
    /// The upper half of an f32.
    Bf16,
    /// 4 bits of exponent and 3 of mantissa.
    Fp8,
    /// 5 bits of exponent and 2 of mantissa.
    Bf8,
    /// 2 bits of exponent and 3 of mantissa.
    Fp6,
    /// 3 bits of exponent and 2 of mantissa.
    Bf6,
    /// 2 bits of exponent and 1 of mantissa.
    Fp4,
    /// A 32-bit integer with a sign.
    I32,
    /// An 8-bit integer. MFMA gives it a sign; for WMMA `neg_lo` says.
    I8,
    /// A 4-bit integer, likewise.
    I4,
}

impl Element {
    /// What the values of [`Product::format_modifiers`] choose.
    pub const FORMATS: [Element; 5] = [Self::Fp8, Self::Bf8, Self::Fp6, Self::Bf6, Self::Fp4];

    /// Its size.
    pub fn bits(self) -> u32 {
        match self {
            Element::F64 => 64,
            Element::F32 | Element::Xf32 | Element::I32 => 32,
            Element::F16 | Element::Bf16 => 16,
            Element::Fp8 | Element::Bf8 | Element::I8 => 8,
            Element::Fp6 | Element::Bf6 => 6,
            Element::Fp4 | Element::I4 => 4,
        }
    }
}

/// The hardware that multiplies, by the names in the manuals' tables of hazards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// For all but f32 and f64.
    Xdl,
    /// For f32.
    Sgemm,
    /// For f64.
    Dgemm,
}

/// One of the matrices in `D = A B + C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// M rows of K elements, or of K / 2 if it is sparse.
    A,
    /// K rows of N elements.
    B,
    /// M rows of N elements.
    C,
    /// The result.
    D,
}

/// What a matrix instruction computes on one GPU, with one size of wave: `D = A B + C` for each of
/// its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    row: &'static Row,
    elements: [Element; 4],
    wave_size: WaveSize,
}

impl Product {
    /// That of `instruction`, in the formats that its modifiers choose. `None` if it multiplies no
    /// matrices, or a modifier names no format.
    pub fn of(instruction: &Instruction) -> Option<Product> {
        let (operation, gpu) = (instruction.operation(), instruction.gpu());
        let row = (ROWS.iter()).find(|row| row.operation == operation && gpu.is_in(row.gpus))?;
        let product = Product::new(row, instruction.wave_size());
        let Some(modifiers) = product.format_modifiers() else {
            return Some(product);
        };
        let format = |modifier| Element::FORMATS.get(instruction.modifier(modifier)? as usize);
        product.with_factors([*format(modifiers[0])?, *format(modifiers[1])?])
    }

    /// One for each matrix operation of `target`. Where modifiers choose the formats, they are fp8.
    pub fn all(target: Target) -> impl Iterator<Item = Product> {
        let rows = ROWS.iter().filter(move |row| target.gpu.is_in(row.gpus));
        rows.map(move |row| Product::new(row, target.wave_size))
    }

    /// Whether `operation` multiplies matrices.
    pub fn is_computed_by(operation: Operation) -> bool {
        ROWS.iter().any(|row| row.operation == operation)
    }

    fn new(row: &'static Row, wave_size: WaveSize) -> Product {
        Product {
            row,
            elements: row.elements,
            wave_size,
        }
    }

    fn family(self) -> &'static Family {
        &FAMILIES[usize::from(self.row.family)]
    }

    /// The same operation with these elements in A and B, if it can take them.
    pub fn with_factors(mut self, factors: [Element; 2]) -> Option<Product> {
        let can_choose = self.format_modifiers().is_some()
            && factors.iter().all(|it| Element::FORMATS.contains(it));
        let is_possible = can_choose || self.elements[..2] == factors;
        self.elements[..2].copy_from_slice(&factors);
        is_possible.then_some(self)
    }

    /// The operation that computes it.
    pub fn operation(self) -> Operation {
        self.row.operation
    }

    /// M, N and K. The K of a sparse instruction counts the zeros too.
    pub fn shape(self) -> [u32; 3] {
        self.family().shape.map(u32::from)
    }

    /// How many separate products it computes.
    pub fn blocks(self) -> u32 {
        self.family().blocks.into()
    }

    /// Whether A holds only two of every four elements. `src2` then says which, and D is also C.
    pub fn is_sparse(self) -> bool {
        self.family().is_sparse
    }

    /// Whether `src3` and `src4` hold scales for A and B.
    pub fn is_scaled(self) -> bool {
        self.operation().name().contains("_scale")
    }

    /// Whether each 16-bit element of C and D has a register to itself, in the half that `op_sel`
    /// chooses.
    pub fn spaces_results(self) -> bool {
        self.family().is_spaced && self.element(Part::D).bits() == 16
    }

    /// The modifiers that choose the elements of A and of B among [`Element::FORMATS`], if any do.
    pub fn format_modifiers(self) -> Option<[Modifier; 2]> {
        self.family().formats
    }

    /// What a matrix holds.
    pub fn element(self, part: Part) -> Element {
        self.elements[part as usize]
    }

    /// The operand that holds a matrix.
    pub fn role(self, part: Part) -> Role {
        match part {
            Part::A => Role::Src0,
            Part::B => Role::Src1,
            Part::C if !self.is_sparse() => Role::Src2,
            Part::C | Part::D => Role::Vdst,
        }
    }

    /// The hardware that runs it.
    pub fn unit(self) -> Unit {
        self.row.unit
    }

    /// For how many passes, of four cycles each, it keeps that busy: 2, 4, 8 or 16.
    pub fn passes(self) -> u8 {
        self.row.passes[usize::from(self.is_narrowed(Part::A) && self.is_narrowed(Part::B))]
    }

    fn is_narrowed(self, part: Part) -> bool {
        self.format_modifiers().is_some() && self.element(part).bits() < 8
    }

    /// Which lane holds which element of a matrix. In a sparse A the depth counts only the elements
    /// that it holds.
    pub fn layout(self, part: Part) -> Layout {
        let family = self.family();
        let lane_bits = match part {
            Part::A | Part::B if self.is_narrowed(part) => &family.narrow,
            Part::A => &family.a,
            Part::B => &family.b,
            Part::C | Part::D => &family.d,
        };
        self.layout_with(part, lane_bits)
    }

    /// For each element of a sparse A, where the two bits lie that say which of four neighbouring
    /// k it stands for. A register may hold several such sets, of which a modifier chooses one.
    pub fn index_layout(self) -> Option<Layout> {
        (self.is_sparse()).then(|| self.layout_with(Part::A, &self.family().indices))
    }

    fn layout_with(self, part: Part, lane_bits: &LaneBits) -> Layout {
        let [rows, columns, depth] = self.shape();
        let held = if self.is_sparse() { depth / 2 } else { depth };
        let (across, sizes) = match part {
            Part::A => (Axis::Row, [(Axis::Depth, held), (Axis::Row, rows)]),
            Part::B => (
                Axis::Column,
                [(Axis::Depth, depth), (Axis::Column, columns)],
            ),
            Part::C | Part::D => (Axis::Column, [(Axis::Row, rows), (Axis::Column, columns)]),
        };
        let upper = lane_bits[usize::from(self.wave_size == WaveSize::Wave64)];
        let lanes = Bit::all_of(across, columns).chain(upper.into_iter().flatten());
        let sizes = sizes.into_iter().chain([(Axis::Block, self.blocks())]);
        Layout::new(
            lanes,
            sizes.flat_map(|(axis, size)| Bit::all_of(axis, size)),
        )
    }
}
