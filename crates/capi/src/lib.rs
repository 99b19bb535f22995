//! `libwavesmith_c`. It only translates: the work is done by the `wavesmith` crate.
//!
//! `include/wavesmith.h` is generated from this source, comments included, and so is the list of
//! functions in `include/wavesmith_comgr.h`.

#![allow(unsafe_code, reason = "every function is called from C")]
#![allow(non_camel_case_types, reason = "types have the names that C sees")]
#![allow(
    clippy::missing_safety_doc,
    clippy::undocumented_unsafe_blocks,
    unsafe_op_in_unsafe_fn,
    reason = "all that is unsafe here is to follow the caller's pointers, under the rule in `pointers`"
)]

mod comgr;
mod handles;
mod own;
mod pointers;

/// Diagnostics as the program prints them.
fn log(diagnostics: &[wavesmith::Diagnostic]) -> String {
    diagnostics.iter().map(|one| format!("{one}\n")).collect()
}
