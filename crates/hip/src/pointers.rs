//! The pointers that a program passes. Only C makes values of these types, and HIP's interface has
//! it promise that each is null or valid. So their methods are safe, and `api` needs no `unsafe`.

#![expect(unsafe_code, reason = "reads and writes the program's memory")]

use std::ffi::{CStr, c_char};

use crate::error::{Result, Status, require};

/// Where a function puts a result.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const NULL: Out<T> = Out(std::ptr::null_mut());

    pub fn address(&self) -> u64 {
        self.0 as u64
    }

    /// For a structure that has another of the type after it.
    pub fn next(&self) -> Out<T> {
        Out(self.0.wrapping_add(1))
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set(&self, value: T) -> Result {
        self.set_at(0, value)
    }

    /// For an array that the program says has more than `index` elements.
    pub fn set_at(&self, index: usize, value: T) -> Result {
        require(!self.is_null())?;
        // SAFETY: see the module.
        unsafe { self.0.add(index).write_unaligned(value) };
        Ok(())
    }

    /// For a result that the program need not ask for.
    pub fn set_if_wanted(&self, value: T) {
        _ = self.set(value);
    }

    /// For an argument that goes in and comes out.
    pub fn get(&self) -> Result<T>
    where
        T: Copy,
    {
        In(self.0.cast_const()).get()
    }

    /// For a `void *` whose type another argument tells.
    pub fn cast<Other>(&self) -> Out<Other> {
        Out(self.0.cast())
    }
}

impl Out<u8> {
    /// Writes as much of `text` as `room` bytes hold with a zero after it.
    pub fn set_text(&self, text: &str, room: i32) -> Result {
        require(room > 0)?;
        let bytes = text.bytes().take(room as usize - 1).chain([0]);
        (0..)
            .zip(bytes)
            .try_for_each(|(index, byte)| self.set_at(index, byte))
    }
}

/// A value or an array that a function reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: In<T> = In(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn get(self) -> Result<T> {
        self.at(0)
    }

    /// For an array that the program says has more than `index` elements.
    pub fn at(self, index: usize) -> Result<T> {
        require(!self.is_null())?;
        // SAFETY: see the module.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    /// For an array that the program says has `count` elements.
    pub fn first(self, count: usize) -> Result<Vec<T>> {
        (0..count).map(|index| self.at(index)).collect()
    }

    /// For a `void *` whose type something else tells.
    pub fn cast<Other>(self) -> In<Other> {
        In(self.0.cast())
    }
}

impl In<u8> {
    /// `size` bytes that the program keeps as they are for as long as they are used.
    pub fn bytes<'a>(self, size: usize) -> Result<&'a [u8]> {
        require(!self.is_null() && size < 1 << 47)?;
        // SAFETY: see the module.
        Ok(unsafe { std::slice::from_raw_parts(self.0, size) })
    }
}

/// Reads from the pointer on, for data whose own header tells how long it is.
impl std::io::Read for In<u8> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let bytes = In::bytes(*self, buffer.len()).map_err(|_| std::io::ErrorKind::InvalidInput)?;
        buffer.copy_from_slice(bytes);
        self.0 = self.0.wrapping_add(buffer.len());
        Ok(buffer.len())
    }
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn as_c_str<'a>(self) -> Result<&'a CStr> {
        Status::INVALID_VALUE.unless(!self.0.is_null())?;
        // SAFETY: see the module.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }

    pub fn get(self) -> Result<String> {
        Ok(self.as_c_str()?.to_string_lossy().into_owned())
    }
}
