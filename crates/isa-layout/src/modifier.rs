//! The named settings that follow an instruction's operands.

use crate::{Field, named_enum};

named_enum! {
    /// A named setting that follows an instruction's operands, such as `offset:16` or `clamp`.
    #[non_exhaustive]
    Modifier {
        /// Limits the result to its range.
        Clamp = "clamp",
        /// Scales the result: 1 is `mul:2`, 2 is `mul:4` and 3 is `div:2`.
        Omod = "omod",
        /// A bit for each entry as written: the sources, then the result unless it is packed.
        OpSel = "op_sel",
        /// A bit for each source: which half feeds the high result.
        OpSelHi = "op_sel_hi",
        /// A bit for each source: negates what feeds the low result.
        NegLo = "neg_lo",
        /// A bit for each source: negates what feeds the high result.
        NegHi = "neg_hi",
        /// A bit for each matrix: negates it.
        Neg = "neg",
        /// The byte that an 8-bit float comes from or goes to.
        ByteSel = "byte_sel",
        /// A truth table.
        Bitop3 = "bitop3",
        /// Which scales apply.
        ScaleSel = "scale_sel",
        /// Which part of the sparse index register applies.
        IndexKey = "index_key",
        /// The broadcast size of matrix A, or its format.
        Cbsz = "cbsz",
        /// The block of matrix A to broadcast.
        Abid = "abid",
        /// The lane pattern of matrix B, or its format.
        Blgp = "blgp",
        /// The format of matrix A.
        MatrixAFmt = "matrix_a_fmt",
        /// The format of matrix B.
        MatrixBFmt = "matrix_b_fmt",
        /// The lanes that hold the scales of matrix A.
        MatrixAScale = "matrix_a_scale",
        /// The lanes that hold the scales of matrix B.
        MatrixBScale = "matrix_b_scale",
        /// The format of the scales of matrix A.
        MatrixAScaleFmt = "matrix_a_scale_fmt",
        /// The format of the scales of matrix B.
        MatrixBScaleFmt = "matrix_b_scale_fmt",
        /// Matrix A is used again next.
        MatrixAReuse = "matrix_a_reuse",
        /// Matrix B is used again next.
        MatrixBReuse = "matrix_b_reuse",
        /// The part of the result that is written.
        DstSel = "dst_sel",
        /// What becomes of the rest of the result.
        DstUnused = "dst_unused",
        /// The part of the first source that is read.
        Src0Sel = "src0_sel",
        /// The part of the second source that is read.
        Src1Sel = "src1_sel",
        /// The lane pattern of DPP16, such as `row_shl:1`, as it is encoded.
        DppControl = "dpp_control",
        /// The lane pattern of DPP8: three bits for each of eight lanes.
        Dpp8 = "dpp8",
        /// The rows that are written.
        RowMask = "row_mask",
        /// The banks that are written.
        BankMask = "bank_mask",
        /// A lane that is out of range reads as 0.
        BoundCtrl = "bound_ctrl",
        /// Inactive lanes are read too.
        Fi = "fi",
        /// The high half of an attribute.
        High = "high",
        /// Waits for exports and parameter loads.
        WaitExp = "wait_exp",
        /// Waits for vector results.
        WaitVdst = "wait_vdst",
        /// Waits for vector results, as gfx12 names it.
        WaitVaVdst = "wait_va_vdst",
        /// Waits for memory instructions to read their sources.
        WaitVmVsrc = "wait_vm_vsrc",
        /// An offset in bytes, or the pattern of `ds_swizzle_b32`.
        Offset = "offset",
        /// The first offset, in elements.
        Offset0 = "offset0",
        /// The second offset, in elements.
        Offset1 = "offset1",
        /// The global data share.
        Gds = "gds",
        /// The address registers hold an offset.
        Offen = "offen",
        /// The address registers hold an index.
        Idxen = "idxen",
        /// The address registers hold a 64-bit address.
        Addr64 = "addr64",
        /// The data goes to the LDS.
        Lds = "lds",
        /// One more register receives a status.
        Tfe = "tfe",
        /// The format of a typed buffer.
        Format = "format",
        /// Globally coherent; an atomic returns.
        Glc = "glc",
        /// System-level coherent.
        Slc = "slc",
        /// Device-level coherent.
        Dlc = "dlc",
        /// System-cache coherent.
        Scc = "scc",
        /// The low bit of the scope; an atomic returns.
        Sc0 = "sc0",
        /// The high bit of the scope.
        Sc1 = "sc1",
        /// Non-temporal.
        Nt = "nt",
        /// The temporal hint; with its low bit set an atomic returns.
        Th = "th",
        /// The scope of coherence.
        Scope = "scope",
        /// Non-volatile.
        Nv = "nv",
        /// The offset counts elements, not bytes.
        ScaleOffset = "scale_offset",
        /// The channels of an image.
        Dmask = "dmask",
        /// The dimensions of an image.
        Dim = "dim",
        /// Coordinates are not normalised.
        Unorm = "unorm",
        /// The resource has 128 bits.
        R128 = "r128",
        /// Coordinates have 16 bits.
        A16 = "a16",
        /// Warns when the level of detail was limited.
        Lwe = "lwe",
        /// The image is an array.
        Da = "da",
        /// Data has 16 bits.
        D16 = "d16",
        /// The last export of its kind.
        Done = "done",
        /// Exported values have 16 bits.
        Compr = "compr",
        /// `exec` is the mask of valid pixels.
        Vm = "vm",
        /// The row comes from `m0`.
        RowEn = "row_en",
    }
}

named_enum! {
    /// How a modifier's value is written.
    Notation {
        /// The bare name.
        Flag = "flag",
        /// `name:12`.
        Decimal = "decimal",
        /// `name:0xc`.
        Hex = "hex",
        /// `name:[0,1,0]`.
        Bits = "bits",
        /// `name:NAME`, from the table of names.
        Choice = "choice",
        /// A number, or `offset:swizzle(...)`.
        Swizzle = "swizzle",
        /// A way of its own.
        Special = "special",
    }
}

impl Modifier {
    /// How its value is written.
    #[doc(hidden)]
    pub const fn notation(self) -> Notation {
        use Modifier::*;
        match self {
            OpSel | OpSelHi | NegLo | NegHi | Neg => Notation::Bits,
            RowMask | BankMask | Dmask => Notation::Hex,
            ByteSel | ScaleSel | IndexKey | Cbsz | Abid | Blgp | BoundCtrl | Fi | WaitExp
            | WaitVdst | WaitVaVdst | WaitVmVsrc | Offset | Offset0 | Offset1 => Notation::Decimal,
            MatrixAFmt | MatrixBFmt | MatrixAScale | MatrixBScale | MatrixAScaleFmt
            | MatrixBScaleFmt | DstSel | DstUnused | Src0Sel | Src1Sel | Scope | Dim => {
                Notation::Choice
            }
            Omod | Bitop3 | DppControl | Dpp8 | Format | Th => Notation::Special,
            _ => Notation::Flag,
        }
    }
}

/// A set of modifiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModifierSet(pub u128);

impl ModifierSet {
    /// Whether `modifier` is in it.
    #[inline]
    pub fn has(self, modifier: Modifier) -> bool {
        self.0 >> modifier as u8 & 1 != 0
    }

    /// Adds `modifier`.
    #[inline]
    pub fn insert(&mut self, modifier: Modifier) {
        self.0 |= 1 << modifier as u8;
    }

    /// Takes `modifier` out.
    pub fn remove(&mut self, modifier: Modifier) {
        self.0 &= !(1 << modifier as u8);
    }

    /// Whether all of it is in `other`.
    #[inline]
    pub fn is_within(self, other: ModifierSet) -> bool {
        self.0 & !other.0 == 0
    }
}

/// One modifier of a form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModifierSlot {
    /// Which.
    pub modifier: Modifier,
    /// How it is printed.
    pub notation: Notation,
    /// Modifiers are written by rising rank; those of one rank in any order.
    pub rank: u8,
    /// Whether it is printed when it has its default value too.
    pub always_printed: bool,
    /// The entries of a list of bits that must be 0.
    pub refused: u8,
    /// Where it goes.
    pub field: Field,
    /// Its value when it is not written.
    pub default: i32,
    /// The lowest and highest value that LLVM takes. The field is signed if the lowest is negative,
    /// unless the range is all of `i32`.
    pub range: [i32; 2],
}
