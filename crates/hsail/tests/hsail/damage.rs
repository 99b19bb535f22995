//! Damaged BRIG is an error that names its place, and never a panic.

use wavesmith_base::Limit;
use wavesmith_hsail::{Module, Options};

use crate::{HEADER, file, kernel};

const DATA: usize = 0;
const CODE: usize = 1;
const OPERANDS: usize = 2;
/// Where the first entry of `hsa_operand` is.
const FIRST_OPERAND: usize = 0x24;

fn word(bytes: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(bytes[offset..][..4].try_into().unwrap()) as usize
}

fn start_of(module: &[u8], section: usize) -> usize {
    word(module, 104 + 8 * section)
}

/// `module` with another word at `offset` of `section`.
fn patched(module: &[u8], section: usize, offset: usize, value: usize) -> Vec<u8> {
    let mut bytes = module.to_vec();
    let start = start_of(module, section) + offset;
    bytes[start..][..4].copy_from_slice(&(value as u32).to_le_bytes());
    bytes
}

fn brig(text: String) -> Vec<u8> {
    Module::assemble(text).unwrap().brig().to_vec()
}

#[track_caller]
fn assert_refused(bytes: Vec<u8>, place: &str, cause: &str) {
    let checked = Module::load(bytes, &Options::default()).and_then(|module| module.validate());
    let message = checked.unwrap_err().to_string();
    assert!(
        message.starts_with(&format!("<input>:({place}")) && message.contains(cause),
        "{message}"
    );
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    for name in ["saxpy.brig", "saxpy.bif32", "saxpy.bif64"] {
        let bytes = file(name);
        for length in 0..bytes.len() {
            let errors = Module::load(&bytes[..length], &Options::default()).unwrap_err();
            assert_eq!(errors[0].code, "damaged-brig");
        }
    }
    assert_refused(
        file("saxpy.brig")[..300].to_vec(),
        "module+0x12c",
        "cut short",
    );
}

#[test]
fn wrong_sizes_and_offsets_are_named() {
    let module = file("saxpy.brig");
    let header = 0x20;
    for (section, offset, value, place, cause) in [
        (
            DATA,
            0,
            1 << 30,
            "module+0x80",
            "runs past the end of the module",
        ),
        (
            DATA,
            0x20,
            1 << 30,
            "hsa_data+0x20",
            "runs past the end of its section",
        ),
        (
            CODE,
            header,
            0x100b_0000,
            "hsa_code+0x20",
            "an entry's size",
        ),
        (
            CODE,
            header,
            0x1234_0014,
            "hsa_code+0x20",
            "kind 0x1234 is unknown",
        ),
        (
            CODE,
            header + 4,
            0x22,
            "hsa_code+0x20",
            "0x22 is not the start of an entry of hsa_data",
        ),
        (
            OPERANDS,
            FIRST_OPERAND + 4,
            9,
            "hsa_operand+0x24",
            "9 is no kind of register",
        ),
    ] {
        assert_refused(patched(&module, section, offset, value), place, cause);
    }
}

#[test]
fn a_kernel_cannot_end_before_it_starts() {
    let (kernel_start, end_field) = (0x34, 20);
    let damaged = patched(
        &brig(kernel("ret;")),
        CODE,
        kernel_start + end_field,
        kernel_start,
    );
    assert_refused(damaged, "hsa_code+0x34", "the body does not end");
}

#[test]
fn an_operand_cannot_hold_itself() {
    let address = brig(kernel("atomicnoret_st_rlx_wg_b32 [0], 0;"));
    let damaged = patched(&address, OPERANDS, FIRST_OPERAND + 8, FIRST_OPERAND);
    assert_refused(damaged, "hsa_operand+0x24", "cannot stand here");

    let aggregate = brig(format!("{HEADER}pragma {{u8(1)}};"));
    let itself = FIRST_OPERAND + 12;
    let list = word(&aggregate, start_of(&aggregate, OPERANDS) + itself + 8);
    assert_refused(
        patched(&aggregate, DATA, list + 4, itself),
        "hsa_operand+0x30",
        "cannot stand here",
    );
}

#[test]
fn a_name_of_another_function_is_out_of_scope() {
    let body = "{ private_u32 %p; ld_private_u32 $s0, [%p]; };";
    let module = brig(format!("{HEADER}kernel &a() {body} kernel &b() {body}"));
    let (first, second) = (FIRST_OPERAND + 8, FIRST_OPERAND + 36);
    let variable = word(&module, start_of(&module, OPERANDS) + first + 4);
    assert_refused(
        patched(&module, OPERANDS, second + 4, variable),
        "hsa_operand+0x48",
        "not in scope",
    );
}

#[test]
fn shared_data_cannot_stand_for_an_endless_text() {
    let comments = format!("// {}\n", "x".repeat(1000)).repeat(100);
    let module = brig(format!("{HEADER}{comments}"));
    let mut options = Options::default();
    options
        .limits
        .set(Limit::Expansion, 10 * module.len() as u64);
    assert_eq!(Module::load(module, &options).unwrap_err()[0].code, "limit");
}

#[test]
fn any_one_changed_word_is_survived() {
    let (module, mut random) = (file("tour.brig"), fastrand::Rng::with_seed(1));
    let mut valid = 0;
    for offset in (0..module.len()).step_by(4) {
        let mut bytes = module.clone();
        let other = 4 * random.usize(..module.len() / 4);
        match random.bool() {
            true => bytes[offset + random.usize(..4)] ^= 1 << random.u8(..8),
            false => bytes.copy_within(other..other + 4, offset),
        }
        let Ok(loaded) = Module::load(bytes, &Options::default()) else {
            continue;
        };
        let listing = loaded.disassemble();
        if loaded.validate().is_ok() {
            // What we call valid must be something that HSAIL text can say.
            assert_eq!(
                Module::assemble(listing.as_str()).unwrap().disassemble(),
                listing
            );
            valid += 1;
        }
    }
    assert!(valid > 0);
}
