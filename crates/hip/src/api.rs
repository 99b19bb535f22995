//! The exported functions. Each has the name and the parameters of HIP's own, and only translates.
//!
//! Memory is given by its address as a number, since most of it is not for the host to touch.

#![expect(unsafe_code, reason = "exports functions by their C names")]
#![allow(non_snake_case)]

mod contexts;
mod copies;
mod devices;
mod errors;
mod functions;
mod graph_nodes;
mod graphs;
mod launches;
mod library;
mod memory;
mod modules;
mod per_thread;
mod pointers;
mod pools;
mod streams;
mod textures;

use crate::error::Result;
use crate::pointers::Out;

/// Gives a list as HIP does: its length if there is no room for items, or else as many as `count`
/// says that there is room for, with zeros after the last.
fn give_list(items: &[u64], room: &Out<u64>, count: &Out<usize>) -> Result {
    if room.is_null() {
        return count.set(items.len());
    }
    let wanted = count.get()?;
    (0..wanted).try_for_each(|index| room.set_at(index, items.get(index).copied().unwrap_or(0)))?;
    count.set(wanted.min(items.len()))
}
