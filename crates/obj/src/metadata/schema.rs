//! The keys that AMD defines, and what each must hold. Other keys may hold anything.

use std::mem;

use super::value::{Entry, Node, Value};
use super::{MetadataError, Result, scalar};

enum Shape {
    Text,
    Integer,
    Boolean,
    OneOf(&'static [&'static str]),
    /// A list of just this many integers.
    Integers(usize),
    List(&'static Shape),
    /// A map, with what a message calls it.
    Map(&'static str, &'static [Key]),
}

struct Key {
    name: &'static str,
    shape: Shape,
    required: bool,
}

const fn required(name: &'static str, shape: Shape) -> Key {
    Key {
        name,
        shape,
        required: true,
    }
}

const fn optional(name: &'static str, shape: Shape) -> Key {
    Key {
        name,
        shape,
        required: false,
    }
}

const ROOT: &[Key] = &[
    required("amdhsa.version", Shape::Integers(2)),
    required(
        "amdhsa.kernels",
        Shape::List(&Shape::Map("a kernel", KERNEL)),
    ),
    optional("amdhsa.printf", Shape::List(&Shape::Text)),
];

const KERNEL: &[Key] = &[
    required(".name", Shape::Text),
    required(".symbol", Shape::Text),
    required(".kernarg_segment_size", Shape::Integer),
    required(".kernarg_segment_align", Shape::Integer),
    required(".group_segment_fixed_size", Shape::Integer),
    required(".private_segment_fixed_size", Shape::Integer),
    required(".wavefront_size", Shape::Integer),
    required(".sgpr_count", Shape::Integer),
    required(".vgpr_count", Shape::Integer),
    required(".max_flat_workgroup_size", Shape::Integer),
    optional(".args", Shape::List(&Shape::Map("an argument", ARGUMENT))),
    optional(".language", Shape::OneOf(LANGUAGES)),
    optional(".language_version", Shape::Integers(2)),
    optional(".reqd_workgroup_size", Shape::Integers(3)),
    optional(".workgroup_size_hint", Shape::Integers(3)),
    optional(".cluster_dims", Shape::Integers(3)),
    optional(".vec_type_hint", Shape::Text),
    optional(".device_enqueue_symbol", Shape::Text),
    optional(".uses_dynamic_stack", Shape::Boolean),
    optional(".workgroup_processor_mode", Shape::Integer),
    optional(".sgpr_spill_count", Shape::Integer),
    optional(".vgpr_spill_count", Shape::Integer),
    optional(".uniform_work_group_size", Shape::Integer),
];

const ARGUMENT: &[Key] = &[
    required(".size", Shape::Integer),
    required(".offset", Shape::Integer),
    required(".value_kind", Shape::OneOf(VALUE_KINDS)),
    optional(".name", Shape::Text),
    optional(".type_name", Shape::Text),
    optional(".pointee_align", Shape::Integer),
    optional(".address_space", Shape::OneOf(ADDRESS_SPACES)),
    optional(".access", Shape::OneOf(ACCESSES)),
    optional(".actual_access", Shape::OneOf(ACCESSES)),
    optional(".is_const", Shape::Boolean),
    optional(".is_restrict", Shape::Boolean),
    optional(".is_volatile", Shape::Boolean),
    optional(".is_pipe", Shape::Boolean),
];

const LANGUAGES: &[&str] = &[
    "OpenCL C",
    "OpenCL C++",
    "HCC",
    "HIP",
    "OpenMP",
    "Assembler",
];
const ADDRESS_SPACES: &[&str] = &[
    "private", "global", "constant", "local", "generic", "region",
];
const ACCESSES: &[&str] = &["read_only", "write_only", "read_write"];

#[rustfmt::skip]
const VALUE_KINDS: &[&str] = &[
    "by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue",
    "hidden_block_count_x", "hidden_block_count_y", "hidden_block_count_z",
    "hidden_group_size_x", "hidden_group_size_y", "hidden_group_size_z",
    "hidden_remainder_x", "hidden_remainder_y", "hidden_remainder_z",
    "hidden_global_offset_x", "hidden_global_offset_y", "hidden_global_offset_z",
    "hidden_grid_dims", "hidden_none", "hidden_printf_buffer", "hidden_hostcall_buffer",
    "hidden_heap_v1", "hidden_default_queue", "hidden_completion_action",
    "hidden_multigrid_sync_arg", "hidden_dynamic_lds_size", "hidden_private_base",
    "hidden_shared_base", "hidden_queue_ptr",
];

/// Checks the tree. As in LLVM, a string where a number or boolean belongs becomes one.
pub(super) fn verify(root: &mut Node<'_>) -> Result<()> {
    verify_node(root, &Shape::Map("the metadata", ROOT), "amdgpu_metadata")
}

fn verify_node(node: &mut Node<'_>, shape: &Shape, name: &str) -> Result<()> {
    if let (Shape::Integer | Shape::Boolean, Value::String(text)) = (shape, &mut node.value) {
        node.value = scalar::untagged(mem::take(text));
    }
    match (shape, &mut node.value) {
        (Shape::Text, Value::String(_))
        | (Shape::Integer, Value::Signed(_) | Value::Unsigned(_))
        | (Shape::Boolean, Value::Boolean(_)) => Ok(()),
        (Shape::OneOf(words), Value::String(text))
            if words.iter().any(|word| word.as_bytes() == &text[..]) =>
        {
            Ok(())
        }
        (Shape::Integers(count), Value::List(items)) if items.len() == *count => items
            .iter_mut()
            .try_for_each(|item| verify_node(item, &Shape::Integer, name)),
        (Shape::List(shape), Value::List(items)) => items
            .iter_mut()
            .try_for_each(|item| verify_node(item, shape, name)),
        (Shape::Map(what, keys), Value::Map(entries)) => {
            verify_map(entries, keys, what, node.offset)
        }
        _ => Err(mismatch(node, shape, name)),
    }
}

fn verify_map(entries: &mut [Entry<'_>], keys: &[Key], what: &str, offset: usize) -> Result<()> {
    let mut seen = 0u64;
    for entry in entries {
        let name = entry.key.as_bytes();
        if let Some(index) = keys
            .iter()
            .position(|key| name == Some(key.name.as_bytes()))
        {
            seen |= 1 << index;
            verify_node(&mut entry.value, &keys[index].shape, keys[index].name)?;
        }
    }
    let is_missing = |(index, key): &(usize, &Key)| key.required && seen >> index & 1 == 0;
    let missing = keys.iter().enumerate().filter(is_missing);
    let names: Vec<String> = missing.map(|(_, key)| format!("`{}`", key.name)).collect();
    match names.is_empty() {
        true => Ok(()),
        false => Err(MetadataError::new(
            offset,
            format!("{what} needs {}", names.join(", ")),
        )),
    }
}

#[cold]
fn mismatch(node: &Node<'_>, shape: &Shape, name: &str) -> MetadataError {
    let wanted = match shape {
        Shape::Text => "a string".into(),
        Shape::Integer => "an integer".into(),
        Shape::Boolean => "true or false".into(),
        Shape::OneOf(words) => format!("one of {}", words.join(", ")),
        Shape::Integers(count) => format!("a list of {count} integers"),
        Shape::List(_) => "a list".into(),
        Shape::Map(what, _) => format!("a map that describes {what}"),
    };
    let hint = match (shape, &node.value) {
        (_, Value::List(_) | Value::Map(_)) => "",
        (Shape::Text, _) => "; quotes do not make a string of it, but `!str` before it does",
        _ => "",
    };
    let found = node.value.describe();
    MetadataError::new(
        node.offset,
        format!("`{name}` needs {wanted}, but this is {found}{hint}"),
    )
}
