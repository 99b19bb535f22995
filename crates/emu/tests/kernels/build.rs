//! From a few lines of assembly to a loaded kernel.

use std::fs;
use std::path::Path;

use wavesmith_emu::{Device, Kernel, Module};
use wavesmith_isa::{Capability, Generation, Target, WaveSize};
use wavesmith_obj::{elf, link};

/// A GPU's name, and after it `+wave64` or `+true16`.
pub fn target(text: &str) -> Target {
    let mut target: Target = text.split('+').next().unwrap().parse().unwrap();
    if text.contains("+wave64") {
        target.wave_size = WaveSize::Wave64;
    }
    target.true16 = text.contains("+true16");
    target
}

pub fn wait_for_all(target: Target) -> &'static str {
    if target.gpu.generation() >= Generation::Gfx12 {
        "s_wait_idle"
    } else {
        "s_waitcnt 0"
    }
}

/// The kernel `k`, whose arguments are at `s[0:1]`. It has 128 registers of each kind and 512
/// bytes of LDS. `body` keeps its line numbers, but its `.amdhsa_` lines go to the descriptor.
pub fn source(target: Target, body: &str) -> String {
    let is_setting = |line: &str| line.starts_with(".amdhsa_");
    let code = body
        .lines()
        .map(|line| if is_setting(line) { "" } else { line });
    let code = code.collect::<Vec<_>>().join("\n");
    let mut settings: Vec<_> = body.lines().filter(|line| is_setting(line)).collect();
    let registers: &[&str] = match target.gpu.has(Capability::UnifiedVgprFile) {
        true => &[".amdhsa_next_free_vgpr 256", ".amdhsa_accum_offset 128"],
        false => &[".amdhsa_next_free_vgpr 128"],
    };
    let usual = [
        ".amdhsa_next_free_sgpr 96",
        ".amdhsa_user_sgpr_kernarg_segment_ptr 1",
        ".amdhsa_group_segment_fixed_size 512",
        ".amdhsa_private_segment_fixed_size 64",
        ".amdhsa_float_denorm_mode_32 3",
    ];
    for setting in registers.iter().chain(&usual) {
        if !body.contains(setting.split(' ').next().unwrap()) {
            settings.push(setting);
        }
    }
    let settings = settings.join("\n");
    format!(
        "k: {code}\ns_endpgm\n.globl k\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{settings}\n.end_amdhsa_kernel\n"
    )
}

pub fn linked(object: &[u8]) -> Vec<u8> {
    let (inputs, options) = ([link::Input::new("k.s", object)], link::Options::default());
    link::link(&inputs, &options).unwrap().to_vec()
}

/// A code object whose faults name lines of `k.s`.
pub fn module(device: &Device, target: Target, source: &str) -> Module {
    let mut options = wavesmith_asm::Options::new(target);
    options.address_table = true;
    let assembly = wavesmith_asm::assemble("k.s", source.as_bytes(), &options);
    let assembly = assembly.unwrap_or_else(|errors| panic!("{target}: {errors}"));
    let code_object = linked(&assembly.object);
    let file = elf::File::parse(&code_object).unwrap();
    let text = file
        .sections()
        .iter()
        .find(|section| section.name == b".text");
    let (start, table) = (text.unwrap().address, assembly.address_table.unwrap());
    let locate =
        move |address: u64| Some(table.locate(table.find(".text", address.checked_sub(start)?)?));
    device.load(&code_object).unwrap().with_sources(locate)
}

pub fn kernel(device: &Device, target: Target, body: &str) -> Kernel {
    module(device, target, &source(target, body))
        .only_kernel()
        .unwrap()
}

/// The name and the text of each file in a folder, by its path from the crate's.
pub fn files(folder: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &Path| {
        (
            path.file_name().unwrap().display().to_string(),
            fs::read_to_string(path).unwrap(),
        )
    };
    paths.iter().map(|path| read(path)).collect()
}
