//! Memory, and launches.

use bytemuck::{NoUninit, Pod};
use wavesmith_base::Diagnostic;

use crate::dispatch::Dispatch;
use crate::memory::space::{Global, Region};
use crate::{Argument, Kernel, Launch, Module, Report};

/// An emulated GPU. It runs code for any target, and frees its memory when it is dropped.
#[derive(Default)]
pub struct Device {
    global: Global,
}

/// A range of a [`Device`]'s memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    address: u64,
    size: u64,
}

impl Buffer {
    pub(crate) fn new(address: u64, size: u64) -> Buffer {
        Buffer { address, size }
    }

    /// Where kernels see it.
    pub fn address(self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    pub fn size(self) -> u64 {
        self.size
    }

    /// Where it starts in `region`, if it lies inside.
    fn offset_in(self, region: &Region) -> Option<usize> {
        let offset = self.address - region.address;
        (offset + self.size <= region.size).then_some(offset as usize)
    }
}

fn misused(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("bad-buffer", message)
}

fn gone() -> Diagnostic {
    misused("the buffer was freed, or belongs to another device")
}

pub(crate) fn out_of_memory(size: u64) -> Diagnostic {
    Diagnostic::error("out-of-memory", format!("cannot allocate {size} bytes"))
}

impl Device {
    /// A device with nothing in its memory.
    pub fn new() -> Device {
        Device::default()
    }

    /// Loads a code object and applies its relocations.
    pub fn load(&mut self, code_object: &[u8]) -> Result<Module, Diagnostic> {
        Module::load(code_object, &mut self.global)
    }

    /// A buffer of `size` zero bytes.
    pub fn allocate(&mut self, size: u64) -> Result<Buffer, Diagnostic> {
        let region = self
            .global
            .allocate(size, "a buffer")
            .ok_or_else(|| out_of_memory(size))?;
        Ok(Buffer::new(region.address, size))
    }

    /// A buffer with a copy of `values`.
    pub fn upload<T: NoUninit>(&mut self, values: &[T]) -> Result<Buffer, Diagnostic> {
        let buffer = self.allocate(size_of_val(values) as u64)?;
        self.write(buffer, values)?;
        Ok(buffer)
    }

    /// Copies `values` to the start of `buffer`.
    pub fn write<T: NoUninit>(&mut self, buffer: Buffer, values: &[T]) -> Result<(), Diagnostic> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        if bytes.len() as u64 > buffer.size {
            return Err(misused(format!(
                "{} bytes do not fit a buffer of {}",
                bytes.len(),
                buffer.size
            )));
        }
        let region = self.global.before_mut(buffer.address).ok_or_else(gone)?;
        region.write(buffer.offset_in(region).ok_or_else(gone)?, bytes);
        Ok(())
    }

    /// The whole of `buffer`.
    pub fn read<T: Pod>(&self, buffer: Buffer) -> Result<Vec<T>, Diagnostic> {
        let region = self.global.before(buffer.address).ok_or_else(gone)?;
        let offset = buffer.offset_in(region).ok_or_else(gone)?;
        let (size, each) = (buffer.size as usize, size_of::<T>());
        if size.checked_rem(each) != Some(0) {
            return Err(misused(format!(
                "{size} bytes are not a whole number of values of {each} bytes"
            )));
        }
        let mut values =
            bytemuck::try_zeroed_vec(size / each).map_err(|()| out_of_memory(buffer.size))?;
        region.read(offset, bytemuck::cast_slice_mut(&mut values));
        Ok(values)
    }

    /// Gives a buffer's memory back. A kernel that still uses it faults.
    pub fn free(&mut self, buffer: Buffer) {
        self.global.free(buffer.address);
    }

    /// Runs `kernel` to its end. `arguments` leave out the hidden ones.
    ///
    /// # Errors
    /// If the launch or the arguments do not suit the kernel, or if it faults. Memory then holds
    /// what the kernel had written so far.
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        arguments: &[Argument],
    ) -> Result<Report, Diagnostic> {
        self.launch_tracing(kernel, launch, arguments, &mut |_| {})
    }

    /// Like [`Device::launch`], and gives `trace` a line for each instruction of the waves that
    /// [`Launch::trace`] names.
    pub fn launch_tracing(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        arguments: &[Argument],
        trace: &mut dyn FnMut(&str),
    ) -> Result<Report, Diagnostic> {
        let dispatch = Dispatch::prepare(kernel, launch, arguments, &mut self.global)?;
        let outcome = dispatch.run(&self.global, trace);
        dispatch.release(&mut self.global);
        outcome
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Device").finish_non_exhaustive()
    }
}
