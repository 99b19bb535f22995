//! What a wait waits for.

use crate::tables::counters::Counter;

/// For each counter, how many instructions may stay unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Counts([u8; Counter::COUNT]);

impl Counts {
    const UNLIMITED: u8 = u8::MAX;
    /// Waits for nothing.
    pub const NO_WAIT: Counts = Counts([Counts::UNLIMITED; Counter::COUNT]);
    /// Waits for everything.
    pub const IDLE: Counts = Counts([0; Counter::COUNT]);

    pub fn get(&self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != Counts::UNLIMITED)
    }

    /// Whether an instruction with `later` ones behind it in its queue has finished.
    #[inline]
    pub fn covers(&self, counter: Counter, later: u8) -> bool {
        later >= self.0[counter as usize]
    }

    /// Makes it wait for at least as much as `count` does.
    pub fn limit(&mut self, counter: Counter, count: u8) {
        let own = &mut self.0[counter as usize];
        *own = count.min(*own);
    }

    pub fn limit_all(&mut self, other: &Counts) {
        self.0 = std::array::from_fn(|index| self.0[index].min(other.0[index]));
    }

    pub fn take(&mut self, counter: Counter) -> Option<u8> {
        let count = self.get(counter);
        self.0[counter as usize] = Counts::UNLIMITED;
        count
    }
}
