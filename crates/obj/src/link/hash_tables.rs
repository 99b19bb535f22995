//! `.gnu.hash` and `.hash`, by which a loader finds a dynamic symbol from its name.

use object::elf;

const BLOOM_SHIFT: u32 = 26;
const BLOOM_BITS_PER_SYMBOL: usize = 12;

/// The shape of a `.gnu.hash`, which covers the defined symbols at the end of `.dynsym`.
#[derive(Clone, Copy, Default)]
pub(super) struct GnuHash {
    symbol_count: usize,
}

impl GnuHash {
    pub fn new(symbol_count: usize) -> Self {
        GnuHash { symbol_count }
    }

    fn bucket_count(self) -> usize {
        (self.symbol_count / 4).max(1)
    }

    fn bloom_words(self) -> usize {
        (self.symbol_count * BLOOM_BITS_PER_SYMBOL / 64 + 1).next_power_of_two()
    }

    /// The symbols must be sorted by this.
    pub fn bucket(self, name: &[u8]) -> usize {
        elf::gnu_hash(name) as usize % self.bucket_count()
    }

    pub fn size(self) -> u64 {
        (16 + 8 * self.bloom_words() + 4 * (self.bucket_count() + self.symbol_count)) as u64
    }

    /// `names` are those of all dynamic symbols but the null one.
    pub fn write(self, names: &[&[u8]], out: &mut Vec<u8>) {
        let unhashed = names.len() - self.symbol_count;
        let hashes: Vec<u32> = names[unhashed..]
            .iter()
            .map(|name| elf::gnu_hash(name))
            .collect();
        let bucket = |hash: u32| hash as usize % self.bucket_count();
        let mut bloom = vec![0u64; self.bloom_words()];
        for &hash in &hashes {
            bloom[hash as usize / 64 % self.bloom_words()] |=
                1 << (hash % 64) | 1 << ((hash >> BLOOM_SHIFT) % 64);
        }
        let mut buckets = vec![0; self.bucket_count()];
        let mut chains = Vec::with_capacity(hashes.len());
        for chain in hashes.chunk_by(|&a, &b| bucket(a) == bucket(b)) {
            buckets[bucket(chain[0])] = (1 + unhashed + chains.len()) as u32;
            // The lowest bit marks the end of a chain.
            chains.extend(
                chain
                    .iter()
                    .enumerate()
                    .map(|(index, hash)| hash & !1 | u32::from(index + 1 == chain.len())),
            );
        }
        let header = [
            buckets.len() as u32,
            1 + unhashed as u32,
            bloom.len() as u32,
            BLOOM_SHIFT,
        ];
        out.extend(header.into_iter().flat_map(u32::to_le_bytes));
        out.extend(bloom.into_iter().flat_map(u64::to_le_bytes));
        out.extend(buckets.into_iter().chain(chains).flat_map(u32::to_le_bytes));
    }
}

/// The words of a `.hash` for `count` symbols, the null one included: it has a bucket for each.
pub(super) fn sysv_word_count(count: usize) -> usize {
    2 + 2 * count
}

/// `names` are those of all dynamic symbols but the null one.
pub(super) fn write_sysv(names: &[&[u8]], out: &mut Vec<u8>) {
    let count = names.len() + 1;
    let mut buckets = vec![0; count];
    let mut chains = vec![0; count];
    for (index, name) in (1..).zip(names) {
        chains[index as usize] =
            std::mem::replace(&mut buckets[elf::hash(name) as usize % count], index);
    }
    let words = [count as u32; 2].into_iter().chain(buckets).chain(chains);
    out.extend(words.flat_map(u32::to_le_bytes));
}
