//! The function `occupancy`. Its arguments describe the GPU, whatever the target is.

/// LLVM's numbers for these generations.
const GFX8: u32 = 7;
const GFX10: u32 = 9;

/// The waves that fit on a SIMD. LLVM 22 gives seven arguments, which name a generation for the
/// SGPRs. Later versions give nine, which describe the SGPR file.
pub(super) fn of(arguments: &[i64]) -> Option<i64> {
    let arguments: Vec<u32> = arguments.iter().map(|&argument| argument as u32).collect();
    let [
        most_waves,
        vgpr_granule,
        all_vgprs,
        ref middle @ ..,
        sgprs,
        vgprs,
    ] = arguments[..]
    else {
        return None;
    };
    let waves = |all: u32, each: u32| Some(all.checked_div(each)?.max(1).min(most_waves));
    let (initial, by_sgprs) = match *middle {
        [_, initial] | [initial, _, _, _] if sgprs == 0 => (initial, initial),
        [generation, initial] => (
            initial,
            by_generation(generation, sgprs).unwrap_or(most_waves),
        ),
        [initial, all_sgprs, granule, reserved] => {
            let each = sgprs.checked_next_multiple_of(granule)?;
            (initial, waves(all_sgprs, each.checked_add(reserved)?)?)
        }
        _ => return None,
    };
    let by_vgprs = match vgprs {
        0 => initial,
        _ if vgprs < vgpr_granule => most_waves,
        _ => waves(all_vgprs, vgprs.checked_next_multiple_of(vgpr_granule)?)?,
    };
    Some(initial.min(by_sgprs).min(by_vgprs).into())
}

/// `None` where every wave has all SGPRs.
fn by_generation(generation: u32, sgprs: u32) -> Option<u32> {
    let steps: &[u32] = match generation {
        GFX10.. => return None,
        GFX8.. => &[80, 88, 100],
        _ => &[48, 56, 64, 72, 80],
    };
    Some(10 - steps.iter().filter(|&&step| sgprs > step).count() as u32)
}
