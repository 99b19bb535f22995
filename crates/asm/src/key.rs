//! Hashing and comparing short texts in the same few steps, whatever their length.
//!
//! The lengths of names and lines follow no pattern, so a loop over their bytes ends in a
//! mispredicted branch. Instead a fixed number of bytes is read, and the excess is masked off.

use std::hash::BuildHasher;
use std::ops::Range;

const WORD: usize = 8;
/// The most bytes that a key reads in one step.
const WIDEST: usize = 64;

/// A window into this keeps as many bytes as it starts before the middle.
static MASKS: [[u8; WIDEST]; 2] = [[u8::MAX; WIDEST], [0; WIDEST]];

/// Arbitrary numbers with well-mixed bits: the fraction of pi.
const SEEDS: [u64; WIDEST / WORD] = [
    0x243f_6a88_85a3_08d3,
    0x1319_8a2e_0370_7344,
    0xa409_3822_299f_31d0,
    0x082e_fa98_ec4e_6c89,
    0x4528_21e6_38d0_1377,
    0xbe54_66cf_34e9_0c6c,
    0xc0ac_29b7_c97c_50dd,
    0x3f84_d5b5_b547_0917,
];

/// A text to look up. It is quickest if it has at most `WORDS` times eight bytes.
#[derive(Clone, Copy)]
pub(crate) struct Key<'t, const WORDS: usize> {
    pub text: &'t [u8],
    head: [u64; WORDS],
}

impl<'t, const WORDS: usize> Key<'t, WORDS> {
    const HEAD: usize = WORDS * WORD;

    /// The first `length` bytes of `rest`.
    #[inline(always)]
    pub fn new(rest: &'t [u8], length: usize) -> Self {
        let window = match rest.get(..Self::HEAD) {
            Some(window) => words::<WORDS>(window),
            None => words(&padded(rest)),
        };
        let mask = words::<WORDS>(&MASKS.as_flattened()[WIDEST - length.min(WIDEST)..]);
        Key {
            text: &rest[..length],
            head: std::array::from_fn(|index| window[index] & mask[index]),
        }
    }

    #[inline(always)]
    pub fn hash(&self) -> u64 {
        let mut hash = 0;
        for index in (0..WORDS).step_by(2) {
            let factor = |index: usize| u128::from(self.head[index] ^ SEEDS[index]);
            let product = factor(index) * factor(index + 1);
            hash ^= product as u64 ^ (product >> 64) as u64;
        }
        if self.text.len() > Self::HEAD {
            hash ^= hash_tail(&self.text[Self::HEAD..]);
        }
        // The table needs good low bits, which one product does not give for similar texts.
        hash.wrapping_mul(SEEDS[0]).rotate_left(26)
    }

    /// Whether `store` has this text at `range`.
    #[inline(always)]
    pub fn is_at(&self, store: &Store, range: Range<usize>) -> bool {
        let stored = Key::<WORDS>::new(&store.0[range.start..], self.text.len().min(range.len()));
        let difference =
            (0..WORDS).fold(0, |all, index| all | self.head[index] ^ stored.head[index]);
        difference == 0
            && self.text.len() == range.len()
            && (self.text.len() <= Self::HEAD || self.text == stored.text)
    }
}

#[inline(always)]
fn words<const WORDS: usize>(bytes: &[u8]) -> [u64; WORDS] {
    let (chunks, _) = bytes[..WORDS * WORD].as_chunks();
    std::array::from_fn(|index| u64::from_le_bytes(chunks[index]))
}

#[inline(never)]
fn padded(short: &[u8]) -> [u8; WIDEST] {
    let mut window = [0; WIDEST];
    window[..short.len()].copy_from_slice(short);
    window
}

#[inline(never)]
fn hash_tail(tail: &[u8]) -> u64 {
    foldhash::fast::FixedState::default().hash_one(tail)
}

/// Texts one after another, with enough spare bytes at the end for a key to read past the last.
pub(crate) struct Store(Vec<u8>);

impl Store {
    pub fn with_capacity(capacity: usize) -> Store {
        let mut bytes = Vec::with_capacity(capacity + WIDEST);
        bytes.resize(WIDEST, 0);
        Store(bytes)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len() - WIDEST
    }

    pub fn clear(&mut self) {
        self.0.truncate(WIDEST);
    }

    #[inline]
    pub fn push(&mut self, parts: &[&[u8]]) {
        self.0.truncate(self.len());
        for part in parts {
            self.0.extend_from_slice(part);
        }
        self.0.extend_from_slice(&[0; WIDEST]);
    }

    /// The bytes from `start` on, spare ones included.
    #[inline]
    pub fn from(&self, start: usize) -> &[u8] {
        &self.0[start..]
    }

    pub fn overwrite(&mut self, start: usize, bytes: &[u8]) {
        self.0[start..][..bytes.len()].copy_from_slice(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_counts_and_no_byte_after_the_text() {
        let text = [b'a'; 80];
        for length in 1..70 {
            let mut store = Store::with_capacity(0);
            store.push(&[&text[..length], b"more"]);
            let key = Key::<4>::new(&text, length);
            assert_eq!(key.hash(), Key::<4>::new(&text[..length], length).hash());
            assert!(key.is_at(&store, 0..length));
            assert!(!key.is_at(&store, 0..length - 1) && !key.is_at(&store, 0..length + 1));
            for changed in 0..length {
                let mut other = text;
                other[changed] = b'b';
                let other = Key::<4>::new(&other, length);
                assert!(!other.is_at(&store, 0..length) && other.hash() != key.hash());
            }
        }
    }
}
