//! The enumerations of BRIG, each value beside the word that HSAIL text has for it.
//!
//! They are open: a file may hold any number, and [`name`](Segment::name) says whether it is known.

/// Declares a byte whose values have names. A row is `VALUE "word"`, with a constant's name after
/// it if code needs one.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($value:literal $word:literal $($constant:ident)?),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name(pub u8);

        impl $name {
            $($(pub const $constant: $name = $name($value);)?)+
        }

        impl $crate::vocabulary::Vocabulary for $name {
            fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($value => Some($word),)+
                    _ => None,
                }
            }

            fn from_name(word: &[u8]) -> Option<$name> {
                $(if word == $word.as_bytes() { return Some($name($value)); })+
                None
            }
        }

        impl From<u8> for $name {
            fn from(value: u8) -> $name {
                $name(value)
            }
        }

        impl From<$name> for u8 {
            fn from(value: $name) -> u8 {
                value.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str($crate::vocabulary::Vocabulary::word(*self))
            }
        }
    };
}
pub(crate) use vocabulary;

/// A byte whose values have names.
pub trait Vocabulary: Copy + From<u8> + Into<u8> {
    /// The word for this value, if it has one.
    fn name(self) -> Option<&'static str>;

    /// The value that `word` stands for.
    fn from_name(word: &[u8]) -> Option<Self>;

    /// The word for this value, or `none`.
    fn word(self) -> &'static str {
        self.name().unwrap_or("none")
    }

    /// Every word, for a message.
    fn choices() -> String {
        let words = (0..=u8::MAX).filter_map(|value| Self::from(value).name());
        words.collect::<Vec<_>>().join(", ")
    }
}

vocabulary! {
    /// Which features a module may use.
    Profile { 0 "base" BASE, 1 "full" FULL }
}

vocabulary! {
    /// How wide a flat address is.
    Model { 0 "small" SMALL, 1 "large" LARGE }
}

vocabulary! {
    /// A kind of memory. `region` is AMD's global data share.
    Segment {
        1 "flat" FLAT, 2 "global" GLOBAL, 3 "readonly" READONLY, 4 "kernarg" KERNARG, 5 "group",
        6 "private", 7 "spill" SPILL, 8 "arg" ARG, 128 "region" REGION,
    }
}

impl Segment {
    /// How many bits an address in this segment has.
    pub fn address_bits(self, model: Model) -> u32 {
        let follows_model = matches!(
            self,
            Segment::FLAT | Segment::GLOBAL | Segment::READONLY | Segment::KERNARG
        );
        match follows_model && model == Model::LARGE {
            true => 64,
            false => 32,
        }
    }

    /// Who has a copy of a variable in it, unless the variable says otherwise.
    pub fn usual_allocation(self) -> Allocation {
        match self {
            Segment::GLOBAL => Allocation::PROGRAM,
            Segment::READONLY => Allocation::AGENT,
            _ => Allocation::AUTOMATIC,
        }
    }

    /// Whether variables can be defined in it.
    pub fn holds_variables(self) -> bool {
        self.name().is_some() && !matches!(self, Segment::FLAT | Segment::REGION)
    }
}

vocabulary! {
    /// A power of two of bytes.
    Alignment { 1 "1", 2 "2", 3 "4", 4 "8", 5 "16", 6 "32", 7 "64", 8 "128", 9 "256" }
}

impl Alignment {
    /// The alignment to `bytes`, if BRIG has one.
    pub fn of(bytes: u64) -> Option<Alignment> {
        (bytes.is_power_of_two() && bytes <= 256).then(|| Alignment(bytes.ilog2() as u8 + 1))
    }

    /// Its size.
    pub fn bytes(self) -> u64 {
        1 << (self.0.clamp(1, 9) - 1)
    }
}

vocabulary! {
    /// How many neighbouring work-items are known to act alike.
    Width {
        1 "1", 2 "2", 3 "4", 4 "8", 5 "16", 6 "32", 7 "64", 8 "128", 9 "256", 10 "512", 11 "1024",
        12 "2048", 13 "4096", 14 "8192", 15 "16384", 16 "32768", 17 "65536", 18 "131072",
        19 "262144", 20 "524288", 21 "1048576", 22 "2097152", 23 "4194304", 24 "8388608",
        25 "16777216", 26 "33554432", 27 "67108864", 28 "134217728", 29 "268435456",
        30 "536870912", 31 "1073741824", 32 "2147483648", 33 "WAVESIZE", 34 "all",
    }
}

impl Width {
    /// The width of `work_items`, if BRIG has one.
    pub fn of(work_items: u64) -> Option<Width> {
        let fits = work_items.is_power_of_two() && work_items <= 1 << 31;
        fits.then(|| Width(work_items.ilog2() as u8 + 1))
    }
}

vocabulary! {
    /// Where a name can be seen.
    Linkage { 0 "no" NONE, 1 "program" PROGRAM, 2 "module" MODULE, 3 "function" FUNCTION, 4 "arg" ARG }
}

vocabulary! {
    /// Who has a copy of a variable.
    Allocation { 1 "program" PROGRAM, 2 "agent" AGENT, 3 "automatic" AUTOMATIC }
}

vocabulary! {
    /// How a result is rounded: to a float, or with an `i` to an integer.
    Round {
        1 "default" DEFAULT, 2 "near" NEAR, 3 "zero" ZERO, 4 "up", 5 "down",
        6 "neari", 7 "zeroi" ZEROI, 8 "upi", 9 "downi",
        10 "neari_sat", 11 "zeroi_sat" ZEROI_SAT, 12 "upi_sat", 13 "downi_sat",
        14 "sneari", 15 "szeroi" SZEROI, 16 "supi", 17 "sdowni",
        18 "sneari_sat", 19 "szeroi_sat" SZEROI_SAT, 20 "supi_sat", 21 "sdowni_sat",
    }
}

impl Round {
    /// The instruction does not round.
    pub const NONE: Round = Round(0);
    /// Not stated: whichever of [`Round::UNWRITTEN`] the instruction takes. It is never stored.
    pub const IMPLIED: Round = Round(u8::MAX);
    /// What an instruction with no rounding suffix can mean.
    pub const UNWRITTEN: [Round; 3] = [Round::NONE, Round::DEFAULT, Round::ZEROI];

    /// Whether a module's header may make this its default.
    pub fn can_be_default(self) -> bool {
        matches!(self, Round::DEFAULT | Round::NEAR | Round::ZERO)
    }
}

vocabulary! {
    /// Whether each source of a packed instruction is packed or a scalar.
    Pack {
        1 "pp", 2 "ps", 3 "sp", 4 "ss", 5 "s", 6 "p",
        7 "pp_sat", 8 "ps_sat", 9 "sp_sat", 10 "ss_sat", 11 "s_sat", 12 "p_sat",
    }
}

vocabulary! {
    /// The relation that `cmp` tests.
    Compare {
        0 "eq", 1 "ne", 2 "lt", 3 "le", 4 "gt", 5 "ge", 6 "equ", 7 "neu", 8 "ltu", 9 "leu",
        10 "gtu", 11 "geu", 12 "num", 13 "nan", 14 "seq", 15 "sne", 16 "slt", 17 "sle", 18 "sgt",
        19 "sge", 20 "sgeu", 21 "sequ", 22 "sneu", 23 "sltu", 24 "sleu", 25 "snum", 26 "snan",
        27 "sgtu",
    }
}

vocabulary! {
    /// What an atomic or a signal instruction does.
    Operation {
        0 "add", 1 "and", 2 "cas", 3 "exch", 4 "ld", 5 "max", 6 "min", 7 "or", 8 "st", 9 "sub",
        10 "wrapdec", 11 "wrapinc", 12 "xor", 13 "wait_eq", 14 "wait_ne", 15 "wait_lt",
        16 "wait_gte", 17 "waittimeout_eq", 18 "waittimeout_ne", 19 "waittimeout_lt",
        20 "waittimeout_gte",
    }
}

vocabulary! {
    /// How an access is ordered with others.
    MemoryOrder { 1 "rlx", 2 "scacq", 3 "screl", 4 "scar" }
}

vocabulary! {
    /// Whose accesses it is ordered with.
    MemoryScope { 2 "wave", 3 "wg", 4 "agent", 5 "system" }
}

vocabulary! {
    /// How many elements an instruction's vector operand has.
    Vector { 2 "v2", 3 "v3", 4 "v4" }
}

vocabulary! {
    /// Subnormal numbers are flushed to zero.
    Ftz { 1 "ftz" }
}

vocabulary! {
    /// The memory that is loaded does not change.
    Const { 1 "const" }
}

vocabulary! {
    /// The address is not null.
    NoNull { 1 "nonull" }
}

vocabulary! {
    /// The shape of an image.
    Geometry {
        0 "1d", 1 "2d" PLANE, 2 "3d" VOLUME, 3 "1da" LINES, 4 "2da" PLANES, 5 "1db",
        6 "2ddepth" DEPTH_PLANE, 7 "2dadepth" DEPTH_PLANES,
    }
}

impl Geometry {
    /// Whether it has a width, a height, a depth and an array size.
    pub fn extents(self) -> [bool; 4] {
        match self {
            Geometry::PLANE | Geometry::DEPTH_PLANE => [true, true, false, false],
            Geometry::VOLUME => [true, true, true, false],
            Geometry::LINES => [true, false, false, true],
            Geometry::PLANES | Geometry::DEPTH_PLANES => [true, true, false, true],
            _ => [true, false, false, false],
        }
    }
}

vocabulary! {
    /// The channels of an image's elements.
    ChannelOrder {
        0 "a", 1 "r", 2 "rx", 3 "rg", 4 "rgx", 5 "ra", 6 "rgb", 7 "rgbx", 8 "rgba", 9 "bgra",
        10 "argb", 11 "abgr", 12 "srgb", 13 "srgbx", 14 "srgba", 15 "sbgra", 16 "intensity",
        17 "luminance", 18 "depth" DEPTH, 19 "depth_stencil" DEPTH_STENCIL,
    }
}

vocabulary! {
    /// How a channel is stored.
    ChannelType {
        0 "snorm_int8", 1 "snorm_int16", 2 "unorm_int8", 3 "unorm_int16", 4 "unorm_int24",
        5 "unorm_short_555", 6 "unorm_short_565", 7 "unorm_int_101010", 8 "signed_int8",
        9 "signed_int16", 10 "signed_int32", 11 "unsigned_int8", 12 "unsigned_int16",
        13 "unsigned_int32", 14 "half_float", 15 "float",
    }
}

vocabulary! {
    /// What can be asked of an image. `nummiplevels` is AMD's.
    ImageQuery {
        0 "width", 1 "height", 2 "depth", 3 "array", 4 "channelorder", 5 "channeltype",
        6 "nummiplevels",
    }
}

vocabulary! {
    /// What can be asked of a sampler.
    SamplerQuery { 0 "addressing", 1 "coord", 2 "filter" }
}

vocabulary! {
    /// Whether a sampler's coordinates run from 0 to 1.
    Coordinates { 0 "unnormalized" UNNORMALIZED, 1 "normalized" }
}

vocabulary! {
    /// How a sampler mixes neighbouring elements.
    Filter { 0 "nearest", 1 "linear" }
}

vocabulary! {
    /// What a sampler reads outside the image.
    Addressing {
        0 "undefined", 1 "clamp_to_edge", 2 "clamp_to_border", 3 "repeat" REPEAT,
        4 "mirrored_repeat" MIRRORED_REPEAT,
    }
}

vocabulary! {
    /// The size of a register.
    RegisterKind { 0 "c" CONTROL, 1 "s" SINGLE, 2 "d" DOUBLE, 3 "q" QUAD }
}

impl RegisterKind {
    pub fn bits(self) -> u32 {
        match self {
            RegisterKind::CONTROL => 1,
            _ => 16 << self.0,
        }
    }

    /// The kind that holds a value of so many bits.
    pub fn holding(bits: u32) -> RegisterKind {
        match bits {
            1 => RegisterKind::CONTROL,
            64 => RegisterKind::DOUBLE,
            128 => RegisterKind::QUAD,
            _ => RegisterKind::SINGLE,
        }
    }
}

vocabulary! {
    /// A control directive.
    ControlKind {
        1 "enablebreakexceptions", 2 "enabledetectexceptions", 3 "maxdynamicgroupsize",
        4 "maxflatgridsize" MAX_GRID, 5 "maxflatworkgroupsize" MAX_GROUP,
        6 "requireddim" DIMENSIONS, 7 "requiredgridsize" GRID, 8 "requiredworkgroupsize" GROUP,
        9 "requirenopartialworkgroups" WHOLE_GROUPS,
    }
}
