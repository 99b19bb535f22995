//! Which action a number stands for.
//!
//! comgr 3 dropped two actions and numbers the later ones two lower. A client is compiled with
//! either header, so the kinds of its inputs have to tell which numbering it uses.

use std::collections::BTreeSet;
use std::ffi::c_uint;

use super::data::{
    AMD_COMGR_DATA_KIND_BC, AMD_COMGR_DATA_KIND_EXECUTABLE, AMD_COMGR_DATA_KIND_RELOCATABLE,
    AMD_COMGR_DATA_KIND_SOURCE, Data, of_kind,
};

pub type amd_comgr_action_kind_t = c_uint;
pub const AMD_COMGR_ACTION_LAST: amd_comgr_action_kind_t = 0x14;

/// The actions that wavesmith has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Assemble,
    LinkToRelocatable,
    LinkToExecutable,
}

impl Step {
    /// | Number | comgr 2 | comgr 3 |
    /// | --- | --- | --- |
    /// | 6, 7 | generate code from bitcode | link to a relocatable, to an executable |
    /// | 8 | link to a relocatable | assemble |
    /// | 9 | link to an executable | disassemble a relocatable, which is deprecated |
    /// | 10 | assemble | disassemble an executable |
    pub fn of(kind: amd_comgr_action_kind_t, inputs: &[Data]) -> Option<Step> {
        let has = |kind| of_kind(inputs, kind).next().is_some();
        let has_only_objects = has(AMD_COMGR_DATA_KIND_RELOCATABLE) && !has(AMD_COMGR_DATA_KIND_BC);
        let has_sources = has(AMD_COMGR_DATA_KIND_SOURCE);
        match kind {
            6 if has_only_objects => Some(Step::LinkToRelocatable),
            7 if has_only_objects => Some(Step::LinkToExecutable),
            8 if has_source_to_assemble(inputs) => Some(Step::Assemble),
            8 => Some(Step::LinkToRelocatable),
            9 => Some(Step::LinkToExecutable),
            10 if has_sources || !has(AMD_COMGR_DATA_KIND_EXECUTABLE) => Some(Step::Assemble),
            _ => None,
        }
    }
}

/// A client may keep sources and their objects in one set.
fn has_source_to_assemble(inputs: &[Data]) -> bool {
    let objects = of_kind(inputs, AMD_COMGR_DATA_KIND_RELOCATABLE).map(Data::name);
    let objects = BTreeSet::from_iter(objects);
    of_kind(inputs, AMD_COMGR_DATA_KIND_SOURCE)
        .any(|source| !objects.contains(&source.object_name()[..]))
}
