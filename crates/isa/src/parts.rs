//! The layout of a buffer resource, and the sizes of a GPU's parts.

use crate::Gpu;

include!(concat!(env!("OUT_DIR"), "/resources.rs"));
include!(concat!(env!("OUT_DIR"), "/sizes.rs"));

impl ResourceField {
    /// Its lowest bit and its width, which is 0 if `gpu` lacks it.
    #[inline]
    pub fn bits(self, gpu: Gpu) -> (u32, u32) {
        let [low, width, _] = FIELDS[gpu.index()][self as usize];
        (low.into(), width.into())
    }

    /// Its value in `resource`.
    #[inline]
    pub fn get(self, gpu: Gpu, resource: u128) -> u64 {
        let (low, width) = self.bits(gpu);
        (resource >> low) as u64 & !(u64::MAX << width)
    }

    /// The bits of a resource that has the low bits of `value` here, and nothing else.
    pub fn holding(self, gpu: Gpu, value: u64) -> u128 {
        let (low, width) = self.bits(gpu);
        u128::from(value & !(u64::MAX << width)) << low
    }
}

impl Gpu {
    /// The resource for a plain array of dwords, without its base and its size.
    pub fn plain_resource(self) -> u128 {
        let fields = FIELDS[self.index()].iter();
        fields.fold(0, |bits, &[low, _, usual]| bits | u128::from(usual) << low)
    }
}
