//! The lists of names for numbers in `tables/names/`.

use wavesmith_isa_layout::Modifier;

use crate::Gpu;

include!(concat!(env!("OUT_DIR"), "/names.rs"));

/// What the names in [`Names::Dimension`] start with in full.
pub(crate) const DIMENSION_PREFIX: &str = "SQ_RSRC_IMG_";
pub(crate) const DATA_FORMAT_PREFIX: &str = "BUF_DATA_FORMAT_";
pub(crate) const NUMBER_FORMAT_PREFIX: &str = "BUF_NUM_FORMAT_";
pub(crate) const UNIFIED_FORMAT_PREFIX: &str = "BUF_FMT_";

/// The GPUs that have a name, its value, and where it starts and ends in `TEXT`.
type Entry = (u64, u32, u16, u16);

impl Names {
    fn entries(self) -> &'static [Entry] {
        let list = self as usize;
        &ENTRIES[LIST_STARTS[list].into()..LIST_STARTS[list + 1].into()]
    }

    fn rows(self) -> impl Iterator<Item = (u64, &'static str, u32)> {
        (self.entries().iter())
            .map(|&(gpus, value, start, end)| (gpus, &TEXT[start.into()..end.into()], value))
    }

    /// The names and values that `gpu` has.
    pub fn on(self, gpu: Gpu) -> impl Iterator<Item = (&'static str, u32)> {
        self.rows()
            .filter(move |row| gpu.is_in(row.0))
            .map(|(_, name, value)| (name, value))
    }

    pub fn value_of(self, name: &[u8], gpu: Gpu) -> Option<u32> {
        let is_named = |&&(gpus, _, start, end): &&Entry| {
            gpu.is_in(gpus) && TEXT.as_bytes()[start.into()..end.into()] == *name
        };
        self.entries().iter().find(is_named).map(|entry| entry.1)
    }

    pub fn name_of(self, value: u32, gpu: Gpu) -> Option<&'static str> {
        self.on(gpu)
            .find(|&(_, known)| known == value)
            .map(|(name, _)| name)
    }

    /// Whether some GPU has the name.
    pub fn knows(self, name: &[u8]) -> bool {
        self.rows().any(|(_, known, _)| known.as_bytes() == name)
    }

    /// The list from which a modifier of `Notation::Choice` takes its value.
    pub fn of_modifier(modifier: Modifier) -> Names {
        use Modifier::*;
        match modifier {
            MatrixAFmt | MatrixBFmt => Names::MatrixFormat,
            MatrixAScale | MatrixBScale => Names::MatrixScale,
            MatrixAScaleFmt | MatrixBScaleFmt => Names::MatrixScaleFormat,
            DstUnused => Names::UnusedBits,
            Scope => Names::Scope,
            Dim => Names::Dimension,
            _ => Names::Selection,
        }
    }
}

/// The data format and number format of each unified format, from 1 up.
pub(crate) fn unified_formats(gpu: Gpu) -> impl Iterator<Item = (&'static str, &'static str)> {
    Names::UnifiedFormat.on(gpu).flat_map(move |(data, set)| {
        let numbers = Names::NumberFormat
            .on(gpu)
            .filter(move |(_, number)| set >> number & 1 != 0);
        numbers.map(move |(number, _)| (data, number))
    })
}

impl Gpu {
    /// The data format and the number format that the `format` of a typed buffer stands for, such
    /// as `("16_16", "FLOAT")`.
    pub fn buffer_format(self, format: u32) -> Option<(&'static str, &'static str)> {
        if self.has(crate::Capability::UnifiedFormats) {
            return unified_formats(self).nth(format.checked_sub(1)? as usize);
        }
        let data = Names::DataFormat.name_of(format & 0xf, self)?;
        Some((data, Names::NumberFormat.name_of(format >> 4, self)?))
    }
}
