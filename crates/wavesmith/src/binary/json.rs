//! An inspection as JSON.

use serde_json::{Map, Value, json};
use wavesmith_obj::descriptor::Field;
use wavesmith_obj::metadata::Argument;

use super::{FileReport, Inspection, KernelReport};

impl Inspection {
    /// The same facts as JSON, with `null` for what a file does not say.
    pub fn to_json(&self) -> String {
        format!(
            "{:#}",
            json!({ "files": Value::from_iter(self.files.iter().map(file)) })
        )
    }
}

fn file(file: &FileReport) -> Value {
    json!({
        "entry": file.entry,
        "kind": file.kind(),
        "size": file.size,
        "target": file.target.map(|target| target.to_string()),
        "code_object_version": file.target.map(|target| target.code_object_version),
        "build_id": file.build_id,
        "kernels": Value::from_iter(file.kernels.iter().map(kernel)),
    })
}

fn kernel(kernel: &KernelReport) -> Value {
    let (descriptor, metadata) = (&kernel.descriptor, kernel.metadata.as_ref());
    let stored = |field: Field| {
        let name = field.directive().trim_start_matches(".amdhsa_");
        Some((name.to_owned(), descriptor.get(field)?.into()))
    };
    json!({
        "name": kernel.name,
        "wave_size": descriptor.wave_size().lanes(),
        "workgroup_size": kernel.workgroup_size,
        "vgprs": metadata.map(|stated| stated.vgpr_count),
        "agprs": metadata.and_then(|stated| stated.agpr_count),
        "sgprs": metadata.map(|stated| stated.sgpr_count),
        "allocated_vgprs": descriptor.vgpr_count(),
        "allocated_sgprs": descriptor.sgpr_count(),
        "accum_offset": descriptor.accum_offset(),
        "spilled_vgprs": metadata.and_then(|stated| stated.vgpr_spill_count),
        "spilled_sgprs": metadata.and_then(|stated| stated.sgpr_spill_count),
        "lds_size": descriptor.lds_size(),
        "scratch_size": descriptor.scratch_size(),
        "kernarg_size": kernel.kernarg_size(),
        "occupancy": {
            "waves": kernel.occupancy.waves,
            "max_waves": kernel.occupancy.max_waves,
            "limit": kernel.occupancy.limit.map(|limit| limit.to_string()),
        },
        "descriptor": Map::from_iter(Field::all().filter_map(stored)),
        "arguments": metadata.map(|stated| Value::from_iter(stated.arguments.iter().map(argument))),
    })
}

fn argument(argument: &Argument) -> Value {
    json!({
        "name": argument.name,
        "offset": argument.offset,
        "size": argument.size,
        "kind": argument.kind,
        "type": argument.type_name.as_ref().or(argument.value_type.as_ref()),
        "address_space": argument.address_space,
        "access": argument.access,
    })
}
