//! Code: what compiled programs register as they start, and modules.

use crate::error::{Status, require};
use crate::image::Image;
use crate::memory::{self, Kind, Request};
use crate::pointers::{In, Out, Text};
use crate::runtime::{RUNTIME, call};
use crate::{abi, code};

/// What clang puts before a fat binary.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wrapper {
    magic: u32,
    version: u32,
    binary: In<u8>,
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipRegisterFatBinary(wrapper: In<Wrapper>) -> u64 {
    const MAGIC: u32 = u32::from_be_bytes(*b"HIPF");
    std::sync::LazyLock::force(&RUNTIME);
    abi::detect();
    let wrapper = wrapper
        .get()
        .ok()
        .filter(|it| (it.magic, it.version) == (MAGIC, 1));
    code::add_unit(wrapper.and_then(|it| Image::at(it.binary).ok()))
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipUnregisterFatBinary(unit: u64) {
    _ = code::remove_unit(unit);
}

/// The further parameters of this and the next mean nothing to AMD's runtime either.
#[unsafe(no_mangle)]
pub extern "C" fn __hipRegisterFunction(unit: u64, on_host: u64, _: Text, name: Text) {
    code::add_symbol(on_host, unit, &name.get().unwrap_or_default());
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipRegisterVar(unit: u64, on_host: u64, _: Text, name: Text) {
    code::add_symbol(on_host, unit, &name.get().unwrap_or_default());
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipRegisterManagedVar(
    unit: u64,
    pointer: Out<u64>,
    initial: In<u8>,
    name: Text,
    size: u64,
) {
    call(|| {
        let request = Request {
            is_static: true,
            ..Request::new(Kind::Managed, size.max(1))
        };
        let (address, name) = (memory::allocate(request)?, name.get()?);
        let buffer = memory::find_to_free(address)?.buffer;
        RUNTIME
            .emulator
            .write(buffer, initial.bytes(size as usize)?)
            .or(Err(Status::UNKNOWN))?;
        // Programs name it by either.
        code::add_symbol(pointer.address(), unit, &name);
        code::add_symbol(address, unit, &name);
        code::unit(unit)?.add_managed(name, address);
        pointer.set(address)
    });
}

/// Every use of such a reference says that it is not implemented.
#[unsafe(no_mangle)]
pub extern "C" fn __hipRegisterTexture() {}

#[unsafe(no_mangle)]
pub extern "C" fn __hipRegisterSurface() {}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetSymbolAddress(address: Out<u64>, symbol: u64) -> Status {
    call(|| address.set(code::variable(symbol)?.address()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetSymbolSize(size: Out<u64>, symbol: u64) -> Status {
    call(|| size.set(code::variable(symbol)?.size()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetFuncBySymbol(function: Out<u64>, symbol: u64) -> Status {
    call(|| {
        code::symbol(symbol)
            .ok_or(Status::INVALID_FUNCTION)
            .and_then(|_| function.set(symbol))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleLoad(module: Out<u64>, path: Text) -> Status {
    call(|| {
        use std::os::unix::ffi::OsStrExt;
        require(!module.is_null())?;
        let path = std::ffi::OsStr::from_bytes(path.as_c_str()?.to_bytes());
        let bytes = std::fs::read(path).or(Err(Status::FILE_NOT_FOUND))?;
        module.set(code::add_module(Image::new(bytes))?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleLoadData(module: Out<u64>, image: In<u8>) -> Status {
    call(|| {
        require(!module.is_null())?;
        module.set(code::add_module(Image::at(image)?)?)
    })
}

/// The options are those of a compiler, and AMD's runtime ignores them too.
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleLoadDataEx(module: Out<u64>, image: In<u8>) -> Status {
    hipModuleLoadData(module, image)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleLoadFatBinary(module: Out<u64>, image: In<u8>) -> Status {
    hipModuleLoadData(module, image)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleUnload(module: u64) -> Status {
    call(|| code::remove_unit(module))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleGetFunction(function: Out<u64>, module: u64, name: Text) -> Status {
    call(|| function.set(code::function(module, &name.get()?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleGetFunctionCount(count: Out<u32>, module: u64) -> Status {
    call(|| {
        let loaded = code::unit(module)?.load(crate::runtime::CURRENT_DEVICE.get())?;
        count.set(loaded.module.kernels().len() as u32)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleGetGlobal(
    address: Out<u64>,
    size: Out<u64>,
    module: u64,
    name: Text,
) -> Status {
    call(|| {
        let variable = code::unit(module)?.variable(&name.get()?)?;
        address.set_if_wanted(variable.address());
        size.set_if_wanted(variable.size());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLibraryLoadData(library: Out<u64>, image: In<u8>) -> Status {
    hipModuleLoadData(library, image)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLibraryLoadFromFile(library: Out<u64>, path: Text) -> Status {
    hipModuleLoad(library, path)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLibraryUnload(library: u64) -> Status {
    hipModuleUnload(library)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLibraryGetKernel(kernel: Out<u64>, library: u64, name: Text) -> Status {
    hipModuleGetFunction(kernel, library, name)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLibraryGetKernelCount(count: Out<u32>, library: u64) -> Status {
    hipModuleGetFunctionCount(count, library)
}
