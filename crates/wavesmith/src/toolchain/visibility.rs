//! Which GPUs the environment shows to a program, by the rules of ROCr's `RvdFilter` and of
//! `Device::init` in HIP's ROCclr.
//!
//! Each variable lists numbers or UUIDs, and ends at the first that names no GPU. HIP counts among
//! the GPUs that ROCr has left.

use super::Device;

/// Those of `all` that a HIP program sees, in its order.
pub(super) fn visible(all: Vec<Device>) -> Vec<Device> {
    let setting = |name| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
    let left = match setting("ROCR_VISIBLE_DEVICES") {
        Some(list) => chosen_by_rocr(&all, &list),
        None => all,
    };
    let mut lists = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"]
        .into_iter()
        .filter_map(setting);
    match lists.find(|list| !list.is_empty()) {
        Some(list) => chosen_by_hip(&left, &list),
        None => left,
    }
}

/// Blanks and letter case do not count. A UUID that fits two GPUs, or a repeat, ends the list.
fn chosen_by_rocr(all: &[Device], list: &str) -> Vec<Device> {
    let mut chosen = Vec::new();
    for word in list.to_ascii_lowercase().split(',').map(str::trim) {
        let named = match word.strip_prefix("gpu-") {
            Some(digits) => {
                let mut fitting = all.iter().filter(|gpu| has_uuid(gpu, digits));
                fitting
                    .next()
                    .filter(|_| !digits.is_empty() && fitting.next().is_none())
            }
            None => word.parse().ok().and_then(|number: usize| all.get(number)),
        };
        match named {
            Some(gpu) if !chosen.contains(gpu) => chosen.push(gpu.clone()),
            _ => break,
        }
    }
    chosen
}

/// A number must be spelt plainly, and a repeat is passed over.
fn chosen_by_hip(all: &[Device], list: &str) -> Vec<Device> {
    let named = |word: &str| match word.strip_prefix("GPU-") {
        Some(digits) => all.iter().find(|gpu| has_uuid(gpu, digits)),
        None => all.get((0..all.len()).find(|number| number.to_string() == word)?),
    };
    let mut chosen = Vec::new();
    for gpu in list.split(',').map_while(named) {
        if !chosen.contains(gpu) {
            chosen.push(gpu.clone());
        }
    }
    chosen
}

/// Whether the UUID of `gpu` starts with these hexadecimal digits.
fn has_uuid(gpu: &Device, digits: &str) -> bool {
    gpu.unique_id != 0 && format!("{:016x}", gpu.unique_id).starts_with(digits)
}
