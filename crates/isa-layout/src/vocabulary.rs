//! The words in which the tables describe operations and their operands.

use crate::named_enum;

named_enum! {
    /// The layout of an instruction's bits.
    #[non_exhaustive]
    Encoding {
        /// Scalar, one source.
        Sop1 = "sop1",
        /// Scalar, two sources.
        Sop2 = "sop2",
        /// Scalar comparison.
        Sopc = "sopc",
        /// Scalar, with a 16-bit constant.
        Sopk = "sopk",
        /// Program control.
        Sopp = "sopp",
        /// Scalar memory.
        Smem = "smem",
        /// Vector, in 32 bits: VOP1, VOP2 and VOPC.
        E32 = "e32",
        /// Vector, in 64 bits: VOP3.
        E64 = "e64",
        /// Packed maths.
        Vop3p = "vop3p",
        /// Matrix multiplication: MFMA, SMFMAC, WMMA and SWMMAC.
        Matrix = "matrix",
        /// A 32-bit vector encoding that selects parts of its operands.
        Sdwa = "sdwa",
        /// A 32-bit vector encoding whose first source comes from another lane.
        Dpp = "dpp",
        /// VOP3 or VOP3P whose first source comes from another lane.
        E64Dpp = "e64_dpp",
        /// Two vector operations that are issued together: VOPD.
        Dual = "dual",
        /// Interpolation in registers.
        Vinterp = "vinterp",
        /// A load of a parameter from the LDS.
        LdsDirect = "lds_direct",
        /// The local or global data share.
        Ds = "ds",
        /// A buffer, plain or typed.
        Buffer = "buffer",
        /// Memory through a generic address.
        Flat = "flat",
        /// Global memory.
        Global = "global",
        /// Private memory.
        Scratch = "scratch",
        /// An image.
        Image = "image",
        /// A tensor copy between memory and the LDS.
        Tensor = "tensor",
        /// An export.
        Export = "export",
    }
}

named_enum! {
    /// What an operand is to its instruction.
    #[non_exhaustive]
    Role {
        /// The vector result.
        Vdst = "vdst",
        /// The scalar result: a value, a comparison's mask or a carry.
        Sdst = "sdst",
        /// The first source.
        Src0 = "src0",
        /// The second source.
        Src1 = "src1",
        /// The third source, or the mask or carry that is read.
        Src2 = "src2",
        /// The fourth source, or the scale of matrix A.
        Src3 = "src3",
        /// The scale of matrix B.
        Src4 = "src4",
        /// A constant that is always a literal, as in `v_fmaak_f32`.
        Constant = "constant",
        /// A number inside the instruction's own words.
        Simm = "simm",
        /// The address, offset or index of each lane.
        Vaddr = "vaddr",
        /// The LDS address of each lane in a copy between memory and the LDS.
        Vlds = "vlds",
        /// Vector data that goes to memory.
        Vdata = "vdata",
        /// More vector data that goes to memory.
        Vdata1 = "vdata1",
        /// Scalar data that goes to memory.
        Sdata = "sdata",
        /// The scalar base address of a flat, global or scratch access.
        Saddr = "saddr",
        /// The base address or buffer resource of a scalar access.
        Sbase = "sbase",
        /// A buffer or image resource.
        Srsrc = "srsrc",
        /// A sampler.
        Ssamp = "ssamp",
        /// A scalar offset.
        Soffset = "soffset",
        /// An attribute to interpolate.
        Attribute = "attribute",
        /// A register that the text does not name.
        Implicit = "implicit",
    }
}

named_enum! {
    /// What an operand's bits stand for. It decides how constants are encoded.
    #[non_exhaustive]
    Type {
        /// A 16-bit integer.
        B16 = "b16",
        /// A 32-bit integer, packed integers, or bits.
        B32 = "b32",
        /// A 64-bit integer, or bits.
        B64 = "b64",
        /// A signed 64-bit integer.
        I64 = "i64",
        /// Two 32-bit integers.
        B32x2 = "b32x2",
        /// A half-precision float.
        F16 = "f16",
        /// A bfloat16.
        Bf16 = "bf16",
        /// A single-precision float.
        F32 = "f32",
        /// A double-precision float.
        F64 = "f64",
        /// Two half-precision floats.
        F16x2 = "f16x2",
        /// Two bfloat16s.
        Bf16x2 = "bf16x2",
        /// Two single-precision floats.
        F32x2 = "f32x2",
        /// A bit for each lane.
        Mask = "mask",
    }
}

impl Type {
    /// Whether it is made of floats.
    pub const fn is_float(self) -> bool {
        use Type::*;
        matches!(self, F16 | Bf16 | F32 | F64 | F16x2 | Bf16x2 | F32x2)
    }

    /// Whether it fills half a register.
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Type::B16 | Type::F16 | Type::Bf16)
    }

    /// Whether it is one 64-bit number.
    pub const fn is_64_bit(self) -> bool {
        matches!(self, Type::B64 | Type::I64 | Type::F64)
    }
}

named_enum! {
    /// What an instruction does to an operand.
    Access {
        /// It is read.
        Read = "read",
        /// It is written.
        Write = "write",
        /// It is read, or kept in part, and written.
        Update = "update",
    }
}

impl Access {
    /// Whether the old value matters.
    pub const fn reads(self) -> bool {
        !matches!(self, Access::Write)
    }

    /// Whether it gets a new value.
    pub const fn writes(self) -> bool {
        !matches!(self, Access::Read)
    }
}

named_enum! {
    /// Something that is true of some operations, as the tables mark them.
    #[non_exhaustive]
    Trait {
        /// It reads memory.
        Load = "load",
        /// It writes memory.
        Store = "store",
        /// It changes memory in one step, and may return the old value.
        Atomic = "atomic",
        /// It loads into the LDS, at an address that comes from `m0`.
        ToLds = "to_lds",
        /// It copies between memory and the LDS while the wave goes on.
        AsyncLds = "async_lds",
        /// It loads into the low half of a register.
        LowHalf = "low_half",
        /// It loads into, or stores, the high half of a register.
        HighHalf = "high_half",
        /// Its sources are in the opposite order to its plain sibling's.
        Reversed = "reversed",
        /// It shifts 64 bits, which leaves room for one scalar source only.
        WideShift = "wide_shift",
        /// It runs on the transcendental unit.
        Transcendental = "transcendental",
        /// It reads or writes one chosen lane, whatever `exec` holds.
        OneLane = "one_lane",
        /// It is an older spelling of another operation's opcode, and is never decoded.
        Spelling = "spelling",
        /// Its image address starts with a texel offset.
        TexelOffset = "texel_offset",
        /// Its image address has a bias for the level of detail.
        Bias = "bias",
        /// Its image address has a depth to compare with.
        DepthCompare = "depth_compare",
        /// Its image address has gradients.
        Gradients = "gradients",
        /// The gradients are 16-bit floats.
        HalfGradients = "half_gradients",
        /// Its image address ends with a level of detail, or a limit for it.
        Level = "level",
        /// Its image address has no coordinates.
        NoCoordinates = "no_coordinates",
        /// It returns one channel of four texels.
        Gather = "gather",
        /// Its image has several samples for each texel.
        Multisampled = "multisampled",
        /// Its image data is a new value and one to compare with.
        CompareSwap = "compare_swap",
    }
}
