//! The counters in the operands of `s_waitcnt` and `s_waitcnt_depctr`.

use crate::Gpu;
use crate::names::Names;

/// The bits of one counter in a wait's operand. They need not be adjacent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterField {
    name: &'static str,
    mask: u32,
}

impl CounterField {
    /// `vmcnt`, `expcnt` and `lgkmcnt`, as `s_waitcnt` holds them on `gpu`.
    pub fn of_waitcnt(gpu: Gpu) -> impl Iterator<Item = CounterField> {
        Self::listed(Names::WaitCounter, gpu)
    }

    /// The `depctr_` counters, as `s_waitcnt_depctr` holds them on `gpu`.
    pub fn of_depctr(gpu: Gpu) -> impl Iterator<Item = CounterField> {
        Self::listed(Names::DependencyCounter, gpu)
    }

    pub(crate) fn listed(list: Names, gpu: Gpu) -> impl Iterator<Item = CounterField> {
        list.on(gpu).map(|(name, mask)| CounterField { name, mask })
    }

    /// The operand that waits for nothing.
    pub(crate) fn no_wait(list: Names, gpu: Gpu) -> u32 {
        list.on(gpu).fold(0, |all, (_, mask)| all | mask)
    }

    /// Its name in assembly.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its highest count, which does not wait.
    pub fn highest(self) -> u32 {
        (1 << self.mask.count_ones()) - 1
    }

    fn bits(self) -> impl Iterator<Item = u32> {
        let lowest_removed = |mask: &u32| Some(mask & (mask - 1)).filter(|&rest| rest != 0);
        std::iter::successors(Some(self.mask), lowest_removed).map(u32::trailing_zeros)
    }

    /// Its count in `operand`.
    pub fn get(self, operand: u32) -> u32 {
        self.bits().enumerate().fold(0, |count, (place, bit)| {
            count | (operand >> bit & 1) << place
        })
    }

    /// `operand` with the low bits of `count` in this field.
    pub fn set(self, operand: u32, count: u32) -> u32 {
        let cleared = operand & !self.mask;
        self.bits().enumerate().fold(cleared, |all, (place, bit)| {
            all | (count >> place & 1) << bit
        })
    }
}
