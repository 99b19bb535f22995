//! What describes a section: its index, type and flags.

use std::ops::{BitOr, BitOrAssign};

use object::elf;

/// An index into the sections of an object or a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub u32);

impl SectionId {
    /// The index, for use with a slice.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A section's `sh_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionKind(pub u32);

#[allow(missing_docs, reason = "each is the SHT_ constant of the same name")]
impl SectionKind {
    pub const NULL: Self = Self(elf::SHT_NULL);
    pub const PROGBITS: Self = Self(elf::SHT_PROGBITS);
    pub const SYMTAB: Self = Self(elf::SHT_SYMTAB);
    pub const STRTAB: Self = Self(elf::SHT_STRTAB);
    pub const RELA: Self = Self(elf::SHT_RELA);
    pub const HASH: Self = Self(elf::SHT_HASH);
    pub const DYNAMIC: Self = Self(elf::SHT_DYNAMIC);
    pub const NOTE: Self = Self(elf::SHT_NOTE);
    pub const NOBITS: Self = Self(elf::SHT_NOBITS);
    pub const REL: Self = Self(elf::SHT_REL);
    pub const DYNSYM: Self = Self(elf::SHT_DYNSYM);
    pub const INIT_ARRAY: Self = Self(elf::SHT_INIT_ARRAY);
    pub const FINI_ARRAY: Self = Self(elf::SHT_FINI_ARRAY);
    pub const PREINIT_ARRAY: Self = Self(elf::SHT_PREINIT_ARRAY);
    pub const GROUP: Self = Self(elf::SHT_GROUP);
    pub const SYMTAB_SHNDX: Self = Self(elf::SHT_SYMTAB_SHNDX);
    pub const GNU_HASH: Self = Self(elf::SHT_GNU_HASH);
    pub const LLVM_ADDRSIG: Self = Self(0x6fff_4c03);
}

/// A section's `sh_flags`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SectionFlags(pub u64);

#[allow(missing_docs, reason = "each is the SHF_ constant of the same name")]
impl SectionFlags {
    pub const NONE: Self = Self(0);
    pub const WRITE: Self = Self(elf::SHF_WRITE as u64);
    pub const ALLOC: Self = Self(elf::SHF_ALLOC as u64);
    pub const EXECINSTR: Self = Self(elf::SHF_EXECINSTR as u64);
    pub const MERGE: Self = Self(elf::SHF_MERGE as u64);
    pub const STRINGS: Self = Self(elf::SHF_STRINGS as u64);
    pub const INFO_LINK: Self = Self(elf::SHF_INFO_LINK as u64);
    pub const LINK_ORDER: Self = Self(elf::SHF_LINK_ORDER as u64);
    pub const GROUP: Self = Self(elf::SHF_GROUP as u64);
    pub const TLS: Self = Self(elf::SHF_TLS as u64);
    pub const COMPRESSED: Self = Self(elf::SHF_COMPRESSED as u64);
    pub const GNU_RETAIN: Self = Self(elf::SHF_GNU_RETAIN as u64);
    pub const EXCLUDE: Self = Self(elf::SHF_EXCLUDE as u64);
}

impl SectionFlags {
    /// Whether all of `flags` are set.
    #[inline]
    pub fn contains(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// These flags, less `flags`.
    #[inline]
    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }
}

impl BitOr for SectionFlags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for SectionFlags {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
