//! Making arrays: blocks of the LDS, and buffers.

use wavesmith_isa::ResourceField;

use super::address::Space;
use crate::error::{Result, bail};
use crate::registers::Allocation;
use crate::{Array, Builder, Class, Expr, Request, Stage, Type};

/// What the widest access to the LDS needs.
const LDS_ALIGNMENT: u32 = 16;

impl Builder {
    /// A block of the LDS for `count` elements, aligned to 16 bytes.
    #[track_caller]
    pub fn lds(&mut self, element: Type, count: u32) -> Result<Array> {
        self.lds_aligned(element, count, LDS_ALIGNMENT)
    }

    /// A block of the LDS at the lowest free multiple of `alignment`, a power of two.
    #[track_caller]
    pub fn lds_aligned(&mut self, element: Type, count: u32, alignment: u32) -> Result<Array> {
        let bits = element.bits().saturating_mul(count);
        if bits == 0 || !alignment.is_power_of_two() {
            bail!(
                Usage,
                "the LDS can have no block of {count} {element} aligned to {alignment}"
            );
        }
        // A stream may run beside code that is done with a block by the time that it is recorded.
        if self.recording.is_on() {
            bail!(Usage, "blocks of the LDS cannot be allocated in a stream");
        }
        self.lds_block(
            Request::new(Class::Lds, element).aligned(alignment, 0),
            bits,
        )
    }

    /// The LDS that a launch adds after the kernel's own: `count` elements, a `u32` that the host
    /// computes. No other block can go past those that have been allocated so far.
    pub fn dynamic_lds(&mut self, element: Type, count: impl Into<Expr>) -> Result<Array> {
        let count = count.into().expect_type(Type::U32)?;
        if self.dynamic_lds.is_some() || count.stage() > Stage::Launch {
            bail!(
                Usage,
                "a kernel has one dynamic block of the LDS, whose size the host must know"
            );
        }
        let start = self.usage(Class::Lds).peak.next_multiple_of(LDS_ALIGNMENT);
        let rest = self
            .pools
            .of(Class::Lds)
            .capacity()
            .saturating_sub(start)
            .max(1);
        let request = Request::new(Class::Lds, element).named("dynamic_lds");
        let array = self.lds_block(request.at(start), 8 * rest)?;
        if let Space::Lds(block, _) = &array.space {
            self.dynamic_lds = Some(block.clone());
        }
        let bytes = count.over_parameters() * element.bytes();
        self.require(count.le(rest / element.bytes()))?;
        self.description.dynamic_lds = bytes;
        Ok(array)
    }

    fn lds_block(&mut self, request: Request, bits: u32) -> Result<Array> {
        let element = request.ty;
        let block: std::sync::Arc<Allocation> = self.new_allocation(request, bits);
        let start = self.claim(&block)?;
        let space = Space::Lds(block, start);
        Ok(Array { space, element })
    }

    /// A buffer of `bytes` bytes, a `u32`, from `pointer` on. Past its end, loads give zero and
    /// stores do nothing.
    #[track_caller]
    pub fn buffer(
        &mut self,
        pointer: impl Into<Expr>,
        bytes: impl Into<Expr>,
        element: Type,
    ) -> Result<Array> {
        let space = Space::Buffer(self.allocate(Request::scalar(Type::U32).count(4))?);
        let buffer = Array { space, element };
        self.set_buffer(&buffer, pointer, bytes)?;
        Ok(buffer)
    }

    /// Gives a buffer another base and size, and the usual options.
    pub fn set_buffer(
        &mut self,
        buffer: &Array,
        pointer: impl Into<Expr>,
        bytes: impl Into<Expr>,
    ) -> Result {
        let Some(descriptor) = buffer.descriptor() else {
            bail!(Usage, "this array is no buffer");
        };
        let pointer = pointer.into().expect_type(Type::Pointer)?.cast(Type::U64);
        let bytes = bytes.into().expect_type(Type::U32)?;
        let (low, high) = (pointer.cast(Type::U32), (pointer >> 32u32).cast(Type::U32));
        let gpu = self.target().gpu;
        let high = high.extract(0, ResourceField::Base.bits(gpu).1 - 32);
        let options = ((gpu.plain_resource() >> 96) as u32).into();
        let dwords = match ResourceField::Records.bits(gpu).0 {
            64 => [low, high, bytes, options],
            // The size starts in the base's last dword.
            start => [
                low,
                high | &bytes << (start - 32),
                bytes >> (64 - start),
                options,
            ],
        };
        self.pack_into(descriptor, &dwords)
    }

    /// Moves a buffer's start on by `bytes`, a `u32`. Its end stays where it is.
    pub fn advance_buffer(&mut self, buffer: &Array, bytes: impl Into<Expr>) -> Result {
        let Some(descriptor) = buffer.descriptor() else {
            bail!(Usage, "this array is no buffer");
        };
        let bytes = bytes.into().expect_type(Type::U32)?;
        let (head, third) = (
            descriptor.view_as(Type::U64)?.element(0)?,
            descriptor.element(2)?,
        );
        let gpu = self.target().gpu;
        let base = head.extract(0, ResourceField::Base.bits(gpu).1);
        let size = match ResourceField::Records.bits(gpu).0 {
            64 => third.into(),
            start => (&head >> start).cast(Type::U32) | third << (64 - start),
        };
        let base = self.compute(base.cast(Type::Pointer) + &bytes)?;
        let size = self.compute(&size - size.min(bytes))?;
        let options = self.compute(descriptor.element(3)?)?;
        self.set_buffer(buffer, base, size)?;
        self.assign(&descriptor.element(3)?, options)
    }
}
