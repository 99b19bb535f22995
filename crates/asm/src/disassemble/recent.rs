//! What was lately worked out for an instruction's words. Most words in a kernel come again.

use wavesmith_isa::{Capability, Instruction, Target};

/// A table in which each new entry replaces whichever had its slot.
pub(super) struct Recent<T> {
    slots: Vec<Option<(u64, T)>>,
}

impl<T: Copy> Recent<T> {
    const SLOT_BITS: u32 = 12;

    pub fn new() -> Self {
        Recent {
            slots: vec![None; 1 << Self::SLOT_BITS],
        }
    }

    #[inline]
    fn slot(key: u64) -> usize {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        (key.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - Self::SLOT_BITS)) as usize
    }

    #[inline]
    pub fn get(&self, words: &[u32]) -> Option<T> {
        let key = key(words)?;
        let (known, value) = self.slots[Self::slot(key)]?;
        (known == key).then_some(value)
    }

    #[inline]
    pub fn insert(&mut self, words: &[u32], value: T) {
        if let Some(key) = key(words) {
            self.slots[Self::slot(key)] = Some((key, value));
        }
    }
}

/// Longer instructions are rare, and are not kept. The first word tells whether there is a second.
#[inline]
fn key(words: &[u32]) -> Option<u64> {
    match *words {
        [only] => Some(only.into()),
        [first, second] => Some(u64::from(first) | u64::from(second) << 32),
        _ => None,
    }
}

pub(super) struct Decoder {
    target: Target,
    recent: Recent<Instruction>,
}

impl Decoder {
    pub fn new(target: Target) -> Decoder {
        Decoder {
            target,
            recent: Recent::new(),
        }
    }

    /// As [`Instruction::decode`].
    #[inline]
    pub fn decode(&mut self, bytes: &[u8]) -> Option<Instruction> {
        if let [first, second, ..] = *bytes.as_chunks().0 {
            let words = [first, second].map(u32::from_le_bytes);
            let known = |count: usize| {
                self.recent
                    .get(&words[..count])
                    .filter(|it| it.words().len() == count)
            };
            if let Some(known) = known(2).or_else(|| known(1)) {
                return Some(known);
            }
        }
        let instruction = Instruction::decode(&self.target, bytes).or_else(|| {
            // Later compilers name halves of registers on GPUs where LLVM 22 needs a flag for it.
            let mut with_halves = self.target;
            with_halves.true16 = self.target.gpu.has(Capability::True16);
            Instruction::decode(&with_halves, bytes)
        })?;
        self.recent.insert(instruction.words(), instruction);
        Some(instruction)
    }
}
