//! One operand of a form.

use crate::{Access, Field, Role, Type, flags, named_enum};

named_enum! {
    /// How an operand is written.
    Syntax {
        /// A register or a constant, as [`Accepts`] allows.
        Source = "source",
        /// `vcc`, which takes no bits.
        Vcc = "vcc",
        /// The mask that an SDWA comparison writes, with a bit that says it is not `vcc`.
        SdwaMask = "sdwa_mask",
        /// The word `off`.
        Off = "off",
        /// A constant that is always a literal.
        Constant = "constant",
        /// A number, printed as a constant is.
        Integer = "integer",
        /// A signed or unsigned 16-bit number.
        Hex = "hex",
        /// An unsigned 16-bit number.
        UnsignedHex = "unsigned_hex",
        /// An unsigned 16-bit number that is left out when it is 0.
        Optional = "optional",
        /// The microcode version of `s_version`.
        Version = "version",
        /// A label, or a distance in dwords.
        Branch = "branch",
        /// The signed offset of a scalar access.
        Offset = "offset",
        /// The unsigned offset of a scalar access.
        UnsignedOffset = "unsigned_offset",
        /// An offset that is too large for its field, as a literal.
        LiteralOffset = "literal_offset",
        /// `hwreg(...)`.
        HardwareRegister = "hwreg",
        /// `sendmsg(...)`.
        Message = "sendmsg",
        /// `vmcnt(0) lgkmcnt(0)`.
        WaitCounts = "waitcnt",
        /// `depctr_va_vdst(0)`.
        DependencyCounts = "depctr",
        /// `instid0(...) | instskip(...)`.
        Delay = "delay",
        /// `gpr_idx(...)`.
        IndexMode = "gpr_idx",
        /// `attr0.x`.
        Attribute = "attribute",
        /// `p10`, `p20` or `p0`.
        Parameter = "parameter",
        /// `mrt0`, `pos0` and their like.
        ExportTarget = "export_target",
        /// A VGPR or `off`.
        ExportSource = "export_source",
        /// An image address in consecutive registers.
        Coordinates = "coordinates",
        /// An image address as a list of registers.
        CoordinateList = "coordinate_list",
    }
}

named_enum! {
    /// How an operand's number of registers follows from the rest of the instruction.
    Sizing {
        /// It does not.
        Fixed = "fixed",
        /// One more for each bit set in [`Slot::size_field`]; none at all is `off`.
        PlusSetBits = "plus_set_bits",
        /// Fewer when [`Slot::size_field`] names a 6-bit or 4-bit matrix format.
        MatrixFormat = "matrix_format",
        /// From an image's `dmask`, `d16` and `tfe`.
        Texels = "texels",
    }
}

flags! {
    /// What may stand in an operand's place.
    Accepts {
        /// VGPRs.
        VGPR = 0,
        /// Accumulation registers.
        AGPR = 1,
        /// SGPRs, trap temporaries, and the named pairs that lie among them.
        SGPR = 2,
        /// `vcc` and its halves.
        VCC = 3,
        /// `m0`.
        M0 = 4,
        /// `exec` and `exec_lo`.
        EXEC = 5,
        /// `null`.
        NULL = 6,
        /// What can only be read: `src_scc` and its like.
        STATUS = 7,
        /// `src_lds_direct`.
        LDS_DIRECT = 8,
        /// Inline constants.
        INLINE = 9,
        /// A literal.
        LITERAL = 10,
        /// `exec_hi`.
        EXEC_HIGH = 11,
        /// The bounds of shared and private memory.
        APERTURE = 12,
    }
}

impl Accepts {
    /// The scalar registers that nearly every scalar operand takes.
    pub const GENERAL: Accepts = Accepts::SGPR
        .with(Accepts::VCC)
        .with(Accepts::NULL)
        .with(Accepts::STATUS);
    /// `exec` and both its halves.
    pub const ALL_EXEC: Accepts = Accepts::EXEC.with(Accepts::EXEC_HIGH);
    /// Every scalar register.
    pub const SCALAR: Accepts = Accepts::GENERAL.with(Accepts::M0).with(Accepts::ALL_EXEC);
    /// Both kinds of vector register.
    pub const VECTOR: Accepts = Accepts::VGPR.with(Accepts::AGPR);
    /// Both kinds of constant.
    pub const CONSTANT: Accepts = Accepts::INLINE.with(Accepts::LITERAL);
}

flags! {
    /// The smaller facts about an operand.
    SlotFlags {
        /// It takes `-x`.
        NEG = 0,
        /// It takes `|x|`.
        ABS = 1,
        /// It takes `sext(x)`.
        SEXT = 2,
        /// The text may leave it out.
        OPTIONAL = 3,
        /// A VGPR is written as one of its halves.
        HALF = 4,
        /// Only v0 to v127 fit.
        LOW_128 = 5,
        /// A VGPR is even, though it is a single one.
        EVEN = 6,
        /// A range of VGPRs may start at an odd one on every GPU.
        UNALIGNED = 7,
        /// LLVM checks a constant as if the operand were wider than its type.
        WIDE_CONSTANT = 8,
        /// An inline float fills both halves.
        SPLAT = 9,
        /// The literal has 64 bits if its value needs them.
        LITERAL_64 = 10,
        /// An atomic that returns writes the old value here.
        RETURNED = 11,
        /// Its literal cannot wait for a symbol, though its type would allow that.
        NO_SYMBOL = 12,
    }
}

/// One operand of a form: what may be written there, and where it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// What it is to the instruction.
    pub role: Role,
    /// How it is written.
    pub syntax: Syntax,
    /// What its bits stand for.
    pub element: Type,
    /// Whether it is read or written.
    pub access: Access,
    /// Its registers in wave32 and in wave64. For a list of coordinates, the most entries.
    pub dwords: [u8; 2],
    /// What changes that number.
    pub sizing: Sizing,
    /// What may stand there.
    pub accepts: Accepts,
    /// The smaller facts.
    pub flags: SlotFlags,
    /// Where its code goes.
    pub field: Field,
    /// What [`Sizing`] reads. For a list of coordinates, the count of extra dwords.
    pub size_field: Field,
    /// The bit for `-x`.
    pub neg_bit: u8,
    /// The bit for `|x|`.
    pub abs_bit: u8,
    /// The bit for `sext(x)`.
    pub sext_bit: u8,
    /// The bit that selects the high half.
    pub half_bit: u8,
    /// The bit that makes a vector register an accumulation register.
    pub acc_bit: u8,
    /// For a ray, the registers in each part of its address, up to the first 0.
    pub parts: [u8; 5],
}
