//! `data/launch.c` as clang compiles it, which holds the launch against LLVM's reading of the ABI.

use wavesmith_emu::{Argument, Device, Launch};
use wavesmith_isa::Capability;

use crate::build;

const GROUPS: [u32; 3] = [2, 3, 2];
const GROUP_SIZE: [u32; 3] = [7, 5, 3];
const ITEMS: u32 = 105;

/// The first quotient is denormal, so that the helpers of division have work to do.
const DIVISOR: f32 = 3e38;

fn expected() -> Vec<f32> {
    let mirrored = |index: u32| index / ITEMS * ITEMS + (ITEMS - 1 - index % ITEMS);
    (0..12 * ITEMS)
        .map(|index| (3 * mirrored(index) + 2 + 1) as f32 / DIVISOR)
        .collect()
}

#[test]
fn compiled_kernels_find_what_the_abi_promises() {
    for (name, source) in build::files("tests/kernels/data/compiled") {
        let target = build::target(name.trim_end_matches(".s"));
        let device = Device::new();
        let module = build::module(&device, target, &source);
        device
            .write(module.variable("variable").unwrap(), &[1_u32])
            .unwrap();
        let cluster = target.gpu.has(Capability::Clusters).then_some([2, 3, 1]);
        for (strict, cluster) in [(false, None), (true, cluster)] {
            let out = device.allocate((4 * 12 * ITEMS).into()).unwrap();
            let arguments = [
                out.into(),
                2_u16.into(),
                DIVISOR.into(),
                Argument::Lds(4 * ITEMS),
            ];
            let mut launch = Launch::new(GROUPS, GROUP_SIZE);
            (launch.strict, launch.cluster_size) = (strict, cluster);
            let outcome = device.launch(&module.kernel("launch").unwrap(), &launch, &arguments);
            outcome.unwrap_or_else(|fault| panic!("{name}: {fault}"));
            assert_eq!(device.read::<f32>(out).unwrap(), expected(), "{name}");
        }
    }
}
