//! Data objects, which count their references, and sets of them.

use std::ffi::{c_char, c_uint};
use std::sync::Arc;

use wavesmith::obj::elf::File;

use super::{ERROR, Failure, INVALID, amd_comgr_status_t};
use super::{copy_out, copy_string_out, guard, hand_back};
use crate::handles::Handles;
use crate::pointers;

static DATA: Handles<Data> = Handles::new();
/// Each set holds one reference to each of its members. Its lock is taken before that of `DATA`.
static SETS: Handles<Vec<u64>> = Handles::new();

pub type amd_comgr_data_kind_t = c_uint;
pub const AMD_COMGR_DATA_KIND_UNDEF: amd_comgr_data_kind_t = 0;
pub const AMD_COMGR_DATA_KIND_SOURCE: amd_comgr_data_kind_t = 1;
pub const AMD_COMGR_DATA_KIND_INCLUDE: amd_comgr_data_kind_t = 2;
pub const AMD_COMGR_DATA_KIND_LOG: amd_comgr_data_kind_t = 5;
pub const AMD_COMGR_DATA_KIND_BC: amd_comgr_data_kind_t = 6;
pub const AMD_COMGR_DATA_KIND_RELOCATABLE: amd_comgr_data_kind_t = 7;
pub const AMD_COMGR_DATA_KIND_EXECUTABLE: amd_comgr_data_kind_t = 8;
pub const AMD_COMGR_DATA_KIND_LAST: amd_comgr_data_kind_t = 0x15;

#[repr(C)]
pub struct amd_comgr_data_t {
    pub handle: u64,
}

#[repr(C)]
pub struct amd_comgr_data_set_t {
    pub handle: u64,
}

#[derive(Clone)]
pub(super) struct Data {
    pub kind: amd_comgr_data_kind_t,
    pub name: Option<Vec<u8>>,
    /// Shared, so that an action can work on them with no lock held.
    bytes: Option<Arc<Vec<u8>>>,
    references: usize,
}

impl Data {
    pub fn new(kind: amd_comgr_data_kind_t, name: impl Into<Vec<u8>>, bytes: Vec<u8>) -> Data {
        Data {
            kind,
            name: Some(name.into()),
            bytes: Some(Arc::new(bytes)),
            references: 1,
        }
    }

    pub fn of(data: amd_comgr_data_t) -> Result<Data, Failure> {
        Ok(DATA.get(data.handle)?)
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn name(&self) -> &[u8] {
        self.name.as_deref().unwrap_or_default()
    }

    pub fn display_name(&self) -> String {
        String::from_utf8_lossy(self.name()).into_owned()
    }

    /// What the object that is assembled from it is called.
    pub fn object_name(&self) -> Vec<u8> {
        [self.name(), b".o"].concat()
    }
}

pub(super) fn of_kind(all: &[Data], kind: amd_comgr_data_kind_t) -> impl Iterator<Item = &Data> {
    all.iter().filter(move |data| data.kind == kind)
}

impl amd_comgr_data_set_t {
    pub(super) fn members(&self) -> Result<Vec<Data>, Failure> {
        let copies = |set: &mut Vec<u64>| set.iter().map(|&handle| DATA.get(handle)).collect();
        let copies: Result<_, _> = SETS.with(self.handle, copies)?;
        Ok(copies?)
    }

    pub(super) fn add(&self, members: Vec<Data>) -> Result<(), Failure> {
        let handles = members.into_iter().map(|data| DATA.add(data));
        Ok(SETS.with(self.handle, |set| set.extend(handles))?)
    }

    fn handles_of(&self, kind: amd_comgr_data_kind_t) -> Result<Vec<u64>, Failure> {
        check_kind(kind)?;
        let mut handles = SETS.get(self.handle)?;
        handles.retain(|&handle| is_of_kind(handle, kind));
        Ok(handles)
    }
}

fn check_kind(kind: amd_comgr_data_kind_t) -> Result<(), Failure> {
    let is_valid = kind != AMD_COMGR_DATA_KIND_UNDEF && kind <= AMD_COMGR_DATA_KIND_LAST;
    is_valid.then_some(()).ok_or(INVALID)
}

fn is_of_kind(handle: u64, kind: amd_comgr_data_kind_t) -> bool {
    DATA.with(handle, |data| data.kind == kind).unwrap_or(false)
}

fn release(handle: u64) -> Result<(), Failure> {
    let left = DATA.with(handle, |data| {
        data.references = data.references.saturating_sub(1);
        data.references
    })?;
    if left == 0 {
        DATA.remove(handle)?;
    }
    Ok(())
}

/// A member may be gone already, if the caller released it too often.
fn release_all(handles: impl IntoIterator<Item = u64>) {
    for handle in handles {
        _ = release(handle);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_create_data(
    kind: amd_comgr_data_kind_t,
    data: *mut amd_comgr_data_t,
) -> amd_comgr_status_t {
    hand_back(data, || {
        check_kind(kind)?;
        let handle = DATA.add(Data {
            kind,
            name: None,
            bytes: None,
            references: 1,
        });
        Ok(amd_comgr_data_t { handle })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_comgr_release_data(data: amd_comgr_data_t) -> amd_comgr_status_t {
    guard(|| release(data.handle))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_data_kind(
    data: amd_comgr_data_t,
    kind: *mut amd_comgr_data_kind_t,
) -> amd_comgr_status_t {
    hand_back(kind, || Ok(Data::of(data)?.kind))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_set_data(
    data: amd_comgr_data_t,
    size: usize,
    bytes: *const c_char,
) -> amd_comgr_status_t {
    guard(|| {
        if size == 0 {
            return Err(INVALID);
        }
        let bytes = Arc::new(pointers::array(bytes.cast::<u8>(), size)?.to_vec());
        Ok(DATA.with(data.handle, |data| data.bytes = Some(bytes))?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_data(
    data: amd_comgr_data_t,
    size: *mut usize,
    bytes: *mut c_char,
) -> amd_comgr_status_t {
    guard(|| copy_out(&Data::of(data)?.bytes.ok_or(INVALID)?, size, bytes))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_set_data_name(
    data: amd_comgr_data_t,
    name: *const c_char,
) -> amd_comgr_status_t {
    guard(|| {
        let name = pointers::optional_bytes(name).unwrap_or_default();
        Ok(DATA.with(data.handle, |data| data.name = Some(name.into()))?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_data_name(
    data: amd_comgr_data_t,
    size: *mut usize,
    name: *mut c_char,
) -> amd_comgr_status_t {
    guard(|| copy_string_out(Data::of(data)?.name.unwrap_or_default(), size, name))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_data_isa_name(
    data: amd_comgr_data_t,
    size: *mut usize,
    isa_name: *mut c_char,
) -> amd_comgr_status_t {
    guard(|| {
        let data = Data::of(data)?;
        if ![
            AMD_COMGR_DATA_KIND_RELOCATABLE,
            AMD_COMGR_DATA_KIND_EXECUTABLE,
        ]
        .contains(&data.kind)
        {
            return Err(INVALID);
        }
        let target = File::parse(data.bytes()).map_err(|_| INVALID)?.target();
        copy_string_out(target.map_err(|_| ERROR)?.isa_name(), size, isa_name)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_create_data_set(
    data_set: *mut amd_comgr_data_set_t,
) -> amd_comgr_status_t {
    hand_back(data_set, || {
        let handle = SETS.add(Vec::new());
        Ok(amd_comgr_data_set_t { handle })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_comgr_destroy_data_set(data_set: amd_comgr_data_set_t) -> amd_comgr_status_t {
    guard(|| Ok(SETS.remove(data_set.handle).map(release_all)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_comgr_data_set_add(
    data_set: amd_comgr_data_set_t,
    data: amd_comgr_data_t,
) -> amd_comgr_status_t {
    guard(|| {
        SETS.with(data_set.handle, |set| {
            DATA.with(data.handle, |member| {
                member.name.as_ref().ok_or(INVALID)?;
                if !set.contains(&data.handle) {
                    member.references += 1;
                    set.push(data.handle);
                }
                Ok(())
            })?
        })?
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_comgr_data_set_remove(
    data_set: amd_comgr_data_set_t,
    data_kind: amd_comgr_data_kind_t,
) -> amd_comgr_status_t {
    guard(|| {
        if data_kind == AMD_COMGR_DATA_KIND_UNDEF {
            return Ok(SETS.with(data_set.handle, |set| release_all(set.drain(..)))?);
        }
        check_kind(data_kind)?;
        Ok(SETS.with(data_set.handle, |set| {
            release_all(set.extract_if(.., |handle| is_of_kind(*handle, data_kind)));
        })?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_action_data_count(
    data_set: amd_comgr_data_set_t,
    data_kind: amd_comgr_data_kind_t,
    count: *mut usize,
) -> amd_comgr_status_t {
    hand_back(count, || Ok(data_set.handles_of(data_kind)?.len()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_action_data_get_data(
    data_set: amd_comgr_data_set_t,
    data_kind: amd_comgr_data_kind_t,
    index: usize,
    data: *mut amd_comgr_data_t,
) -> amd_comgr_status_t {
    hand_back(data, || {
        let handle = *data_set.handles_of(data_kind)?.get(index).ok_or(INVALID)?;
        DATA.with(handle, |member| member.references += 1)?;
        Ok(amd_comgr_data_t { handle })
    })
}
