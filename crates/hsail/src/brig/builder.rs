//! Writing the sections of a module.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::layout::{Layout, SECTION_NAMES, empty_section};
use super::wire::{Kinded, Wire, pad};
use super::{Brig, CodeOffset, DataOffset, Entry, Operand, OperandOffset};

/// A reference to an entry that is written before the entry is known.
#[derive(Clone, Copy)]
pub enum Slot {
    /// That of a name or an address.
    Operand(OperandOffset),
    /// An element of a list.
    Element(DataOffset, usize),
}

/// The sections so far. As in HSAILasm, equal strings and constants share their bytes, while lists
/// and operands are never shared.
pub struct Builder {
    data: Vec<u8>,
    code: Vec<u8>,
    operands: Vec<u8>,
    shared: HashTable<DataOffset>,
    hasher: DefaultHashBuilder,
}

impl Builder {
    /// A builder with room for what so many bytes of text usually make.
    pub fn new(text_size: usize) -> Builder {
        let room = text_size.min(16 << 20);
        let [data, code, operands] = SECTION_NAMES.map(|name| empty_section(name, room));
        Builder {
            data,
            code,
            operands,
            shared: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
        }
    }

    /// What has been written.
    pub fn view(&self) -> Brig<'_> {
        Brig {
            data: &self.data,
            code: &self.code,
            operands: &self.operands,
        }
    }

    /// The size of all three sections.
    pub fn size(&self) -> usize {
        self.data.len() + self.code.len() + self.operands.len()
    }

    /// Where the next entry will be.
    pub fn next_entry(&self) -> CodeOffset {
        CodeOffset(self.code.len() as u32)
    }

    #[inline]
    pub fn add_entry(&mut self, entry: &Entry) -> CodeOffset {
        let offset = self.next_entry();
        entry.append_to(&mut self.code);
        offset
    }

    /// Overwrites the entry at `offset` with one of the same kind.
    pub fn replace_entry(&mut self, offset: CodeOffset, entry: &Entry) {
        let end = self.code.len();
        entry.append_to(&mut self.code);
        self.code.copy_within(end.., offset.0 as usize);
        self.code.truncate(end);
    }

    #[inline(always)]
    pub fn add_operand(&mut self, operand: Operand) -> OperandOffset {
        let offset = OperandOffset(self.operands.len() as u32);
        operand.append_to(&mut self.operands);
        offset
    }

    /// Adds a string or the bytes of a constant, unless they are there already.
    pub fn add_bytes(&mut self, bytes: &[u8]) -> DataOffset {
        let hash = self.hasher.hash_one(bytes);
        let brig = self.view();
        if let Some(&offset) = self.shared.find(hash, |&old| brig.bytes(old) == bytes) {
            return offset;
        }
        let offset = DataOffset(self.data.len() as u32);
        (bytes.len() as u32).write(&mut self.data);
        self.data.extend_from_slice(bytes);
        pad(&mut self.data, 4);
        let brig = Brig {
            data: &self.data,
            code: &[],
            operands: &[],
        };
        let rehash = |&old: &DataOffset| self.hasher.hash_one(brig.bytes(old));
        self.shared.insert_unique(hash, offset, rehash);
        offset
    }

    /// Adds a list of offsets.
    #[inline]
    pub fn add_list(&mut self, elements: &[impl Wire]) -> DataOffset {
        let offset = DataOffset(self.data.len() as u32);
        (4 * elements.len() as u32).write(&mut self.data);
        for element in elements {
            element.write(&mut self.data);
        }
        offset
    }

    /// Makes `slot` refer to `entry`.
    pub fn fill(&mut self, slot: Slot, entry: CodeOffset) {
        let bytes = match slot {
            Slot::Operand(operand) => &mut self.operands[operand.0 as usize + 4..],
            Slot::Element(list, index) => &mut self.data[list.0 as usize + 4 + 4 * index..],
        };
        bytes[..4].copy_from_slice(&entry.0.to_le_bytes());
    }

    /// The module.
    pub fn finish(self) -> (Vec<u8>, Layout) {
        Layout::join(vec![self.data, self.code, self.operands])
    }
}
