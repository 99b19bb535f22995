//! A code object's metadata, as a tree of maps, lists and strings.

use std::ffi::{c_char, c_uint, c_void};
use std::sync::Arc;

use rmpv::Value;
use wavesmith::obj::elf::{File, Note};

use super::data::{Data, amd_comgr_data_t};
use super::{AMD_COMGR_STATUS_SUCCESS, ERROR, Failure, INVALID, amd_comgr_status_t};
use super::{copy_string_out, guard, hand_back};
use crate::handles::Handles;
use crate::pointers;

static NODES: Handles<Node> = Handles::new();

/// The lists that a library has a part of in each of its notes.
const JOINED_LISTS: [&str; 2] = ["amdhsa.kernels", "amdhsa.printf"];

pub type amd_comgr_metadata_kind_t = c_uint;
pub const AMD_COMGR_METADATA_KIND_NULL: amd_comgr_metadata_kind_t = 0;
pub const AMD_COMGR_METADATA_KIND_STRING: amd_comgr_metadata_kind_t = 1;
pub const AMD_COMGR_METADATA_KIND_MAP: amd_comgr_metadata_kind_t = 2;
pub const AMD_COMGR_METADATA_KIND_LIST: amd_comgr_metadata_kind_t = 3;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct amd_comgr_metadata_node_t {
    pub handle: u64,
}

/// Its parts are shared, so that a node is cheap to copy and outlives its parent's handle.
#[derive(Clone)]
enum Node {
    Null,
    String(Arc<[u8]>),
    Map(Arc<[(Node, Node)]>),
    List(Arc<[Node]>),
}

impl Node {
    fn new(value: Value) -> Node {
        let pair = |(key, value)| (Node::new(key), Node::new(value));
        match value {
            Value::Nil => Node::Null,
            Value::Map(entries) => Node::Map(entries.into_iter().map(pair).collect()),
            Value::Array(items) => Node::List(items.into_iter().map(Node::new).collect()),
            Value::String(text) => Node::String(text.as_bytes().into()),
            Value::Boolean(truth) => Node::new(u8::from(truth).into()),
            number => Node::String(number.to_string().as_bytes().into()),
        }
    }

    fn hand_out(&self) -> amd_comgr_metadata_node_t {
        let handle = NODES.add(self.clone());
        amd_comgr_metadata_node_t { handle }
    }
}

fn entries(map: amd_comgr_metadata_node_t) -> Result<Arc<[(Node, Node)]>, Failure> {
    match NODES.get(map.handle)? {
        Node::Map(entries) => Ok(entries),
        _ => Err(INVALID),
    }
}

fn items(list: amd_comgr_metadata_node_t) -> Result<Arc<[Node]>, Failure> {
    match NODES.get(list.handle)? {
        Node::List(items) => Ok(items),
        _ => Err(INVALID),
    }
}

/// The metadata of all the notes of `file` as one map, or nil if there is none.
fn read(file: &[u8]) -> Result<Value, Failure> {
    let notes = File::parse(file).and_then(|file| file.notes());
    let mut whole: Vec<(Value, Value)> = Vec::new();
    for mut note in notes
        .map_err(|_| INVALID)?
        .into_iter()
        .filter(Note::is_metadata)
    {
        let Ok(Value::Map(part)) = rmpv::decode::read_value(&mut note.data) else {
            return Err(ERROR);
        };
        for (key, value) in part {
            let is_joined = JOINED_LISTS.contains(&key.as_str().unwrap_or(""));
            match (whole.iter_mut().find(|entry| entry.0 == key), value) {
                (None, value) => whole.push((key, value)),
                (Some((_, Value::Array(all))), Value::Array(more)) if is_joined => all.extend(more),
                _ => {}
            }
        }
    }
    Ok(match whole.is_empty() {
        true => Value::Nil,
        false => Value::Map(whole),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_data_metadata(
    data: amd_comgr_data_t,
    metadata: *mut amd_comgr_metadata_node_t,
) -> amd_comgr_status_t {
    hand_back(metadata, || {
        Ok(Node::new(read(Data::of(data)?.bytes())?).hand_out())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_comgr_destroy_metadata(
    metadata: amd_comgr_metadata_node_t,
) -> amd_comgr_status_t {
    guard(|| Ok(NODES.remove(metadata.handle).map(drop)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_metadata_kind(
    metadata: amd_comgr_metadata_node_t,
    kind: *mut amd_comgr_metadata_kind_t,
) -> amd_comgr_status_t {
    hand_back(kind, || {
        Ok(match NODES.get(metadata.handle)? {
            Node::Null => AMD_COMGR_METADATA_KIND_NULL,
            Node::String(_) => AMD_COMGR_METADATA_KIND_STRING,
            Node::Map(_) => AMD_COMGR_METADATA_KIND_MAP,
            Node::List(_) => AMD_COMGR_METADATA_KIND_LIST,
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_metadata_string(
    metadata: amd_comgr_metadata_node_t,
    size: *mut usize,
    string: *mut c_char,
) -> amd_comgr_status_t {
    guard(|| match NODES.get(metadata.handle)? {
        Node::String(text) => copy_string_out(&*text, size, string),
        _ => Err(INVALID),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_metadata_map_size(
    metadata: amd_comgr_metadata_node_t,
    size: *mut usize,
) -> amd_comgr_status_t {
    hand_back(size, || Ok(entries(metadata)?.len()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_iterate_map_metadata(
    metadata: amd_comgr_metadata_node_t,
    callback: Option<
        unsafe extern "C" fn(
            key: amd_comgr_metadata_node_t,
            value: amd_comgr_metadata_node_t,
            user_data: *mut c_void,
        ) -> amd_comgr_status_t,
    >,
    user_data: *mut c_void,
) -> amd_comgr_status_t {
    guard(|| {
        let callback = callback.ok_or(INVALID)?;
        for (key, value) in entries(metadata)?.iter() {
            let (key, value) = (key.hand_out(), value.hand_out());
            let status = callback(key, value, user_data);
            _ = (NODES.remove(key.handle), NODES.remove(value.handle));
            if status != AMD_COMGR_STATUS_SUCCESS {
                return Err(ERROR);
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_metadata_lookup(
    metadata: amd_comgr_metadata_node_t,
    key: *const c_char,
    value: *mut amd_comgr_metadata_node_t,
) -> amd_comgr_status_t {
    hand_back(value, || {
        let wanted = pointers::optional_bytes(key).ok_or(INVALID)?;
        let is_wanted = |key: &Node| matches!(key, Node::String(text) if **text == *wanted);
        let entries = entries(metadata)?;
        let (_, found) = entries
            .iter()
            .find(|(key, _)| is_wanted(key))
            .ok_or(ERROR)?;
        Ok(found.hand_out())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_metadata_list_size(
    metadata: amd_comgr_metadata_node_t,
    size: *mut usize,
) -> amd_comgr_status_t {
    hand_back(size, || Ok(items(metadata)?.len()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_index_list_metadata(
    metadata: amd_comgr_metadata_node_t,
    index: usize,
    value: *mut amd_comgr_metadata_node_t,
) -> amd_comgr_status_t {
    hand_back(value, || {
        Ok(items(metadata)?.get(index).ok_or(INVALID)?.hand_out())
    })
}
