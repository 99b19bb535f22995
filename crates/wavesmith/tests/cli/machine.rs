//! Finding GPUs and ROCm, with mocks for the kernel's topology and the HIP runtime.

use std::process::Command;

use crate::sandbox::{Sandbox, finish};

fn with_gpus(nodes: &[(u32, u32)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (node, version) in nodes {
        let properties = format!(
            "gfx_target_version {version}\nvendor_id 4098\nunique_id {}\n",
            0xab00_0000_0000_0000 | u64::from(*node) << 52
        );
        sandbox.write(&format!("topology/nodes/{node}/properties"), properties);
    }
    sandbox
}

#[test]
fn no_gpu_is_an_empty_list() {
    for sandbox in [with_gpus(&[]), with_gpus(&[(0, 0)])] {
        assert_eq!(sandbox.run("devices").succeeds(), "");
        assert_eq!(sandbox.run("amdgpu-arch").succeeds(), "");
        sandbox
            .run("as -mcpu=native - -o k.o")
            .ends_with(1, "no AMD GPU");
    }
}

#[test]
fn gpus_come_in_the_order_of_their_nodes() {
    let sandbox = with_gpus(&[(0, 0), (10, 110_501), (2, 90_010), (3, 990_000)]);
    assert_eq!(
        sandbox.run("amdgpu-arch").succeeds(),
        "gfx90a\ngfx9900\ngfx1151\n"
    );
    assert_eq!(
        sandbox.run("devices").succeeds(),
        "node 2: gfx90a\nnode 3: gfx9900 (not supported)\nnode 10: gfx1151\n"
    );
}

#[test]
fn native_is_the_first_gpu() {
    let sandbox = with_gpus(&[(0, 0), (1, 90_402)]);
    sandbox.write("k.s", "s_endpgm");
    for command in ["as", "clang -target amdgcn-amd-amdhsa -c"] {
        for gpu in ["gfx942", "native"] {
            let line = format!("{command} -mcpu={gpu} k.s -o {gpu}.o");
            sandbox.run(&line).succeeds();
        }
        assert_eq!(sandbox.read("native.o"), sandbox.read("gfx942.o"));
    }
}

/// The rules are those in the source of ROCr and of HIP.
#[test]
fn the_environment_chooses_and_orders_the_gpus() {
    const ROCR: &str = "ROCR_VISIBLE_DEVICES";
    const HIP: &str = "HIP_VISIBLE_DEVICES";
    const CUDA: &str = "CUDA_VISIBLE_DEVICES";
    let sandbox = with_gpus(&[(0, 0), (1, 90_010), (2, 90_402), (3, 110_000)]);
    for (settings, expected) in [
        (&[(ROCR, "2, 0")][..], "gfx1100 gfx90a"),
        (&[(ROCR, "")], ""),
        (&[(ROCR, "1,7,0")], "gfx942"),
        (&[(ROCR, "1,1,0")], "gfx942"),
        (
            &[(ROCR, "GPU-AB30000000000000,gpu-ab2,GPU-ab")],
            "gfx1100 gfx942",
        ),
        (&[(HIP, "1,1,0")], "gfx942 gfx90a"),
        (&[(HIP, "GPU-ab3,01")], "gfx1100"),
        (&[(HIP, "-1")], ""),
        (&[(HIP, ""), (CUDA, "2")], "gfx1100"),
        (&[(ROCR, "1,2"), (HIP, "1"), (CUDA, "0")], "gfx1100"),
    ] {
        let run = |line| finish(sandbox.command(line).envs(settings.iter().copied())).succeeds();
        assert_eq!(
            run("amdgpu-arch").trim().replace('\n', " "),
            expected,
            "{settings:?}"
        );
        assert_eq!(
            run("devices").lines().count(),
            expected.split_whitespace().count()
        );
    }
    sandbox.write("k.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"\n");
    finish(sandbox.command("as -mcpu=native k.s").env(HIP, "2")).succeeds();
}

/// Builds a HIP runtime with the C compiler that Rust links with.
fn with_hip_runtime(function: &str, name_offset: usize, count_status: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    let source = format!(
        r#"
        #include <string.h>
        static const char *names[] = {{"gfx942:sramecc+:xnack-", "gfx1100"}};
        int hipGetDeviceCount(int *count) {{ *count = 2; return {count_status}; }}
        int {function}(char *properties, int device) {{
            if (device < 0 || device > 1) return 101;
            strcpy(properties + {name_offset}, names[device]);
            return 0;
        }}"#
    );
    let source = sandbox.write("rocm/lib/hip.c", source);
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o"]);
    finish(
        compile
            .arg(sandbox.path("rocm/lib/libamdhip64.so"))
            .arg(source),
    )
    .succeeds();
    sandbox
}

#[test]
fn hip_numbers_devices_in_both_of_its_layouts() {
    for (function, offset) in [
        ("hipGetDevicePropertiesR0600", 1160),
        ("hipGetDeviceProperties", 396),
    ] {
        let sandbox = with_hip_runtime(function, offset, 0);
        assert_eq!(
            sandbox.run("devices --hip").succeeds(),
            "device 0: gfx942:sramecc+:xnack-\ndevice 1: gfx1100\n"
        );
        assert_eq!(
            sandbox.run("devices --hip 1").succeeds(),
            "device 1: gfx1100\n"
        );
        sandbox.run("devices --hip 2").ends_with(1, "no device 2");
    }
}

#[test]
fn hip_without_a_gpu_is_an_empty_list() {
    let sandbox = with_hip_runtime("hipGetDeviceProperties", 396, 100);
    assert_eq!(sandbox.run("devices --hip").succeeds(), "");
}

#[test]
fn the_rocm_version_comes_from_the_setting_or_the_installation() {
    let sandbox = Sandbox::new();
    let with_setting = |version| {
        finish(
            sandbox
                .command("hipconfig --version")
                .env("WAVESMITH_ROCM_VERSION", version),
        )
    };
    sandbox.run("links links").succeeds();
    sandbox
        .run("hipconfig --version")
        .ends_with(1, "WAVESMITH_ROCM_VERSION");
    assert_eq!(with_setting("6.4.43482-0f2d").succeeds(), "6.4.43482-0f2d");
    assert_eq!(with_setting("7.1").succeeds(), "7.1.0");
    with_setting("new").ends_with(1, "`new`");

    sandbox.script(
        "rocm/bin/hipconfig",
        r#"[ $1 = --version ] && echo 6.2.1-a || echo amd"#,
    );
    assert_eq!(sandbox.run("hipconfig --version").succeeds(), "6.2.1-a");
    assert_eq!(sandbox.run("hipconfig --platform").succeeds(), "amd\n");
}

/// The library finds the runtime through the environment, so this runs itself again in a sandbox.
#[test]
fn a_builder_starts_for_a_hip_device() {
    use wavesmith::kernel::{Options, builder_for_device};

    if std::env::var_os("IN_SANDBOX").is_none() {
        let sandbox = with_hip_runtime("hipGetDevicePropertiesR0600", 1160, 0);
        let mut again = sandbox.command_for(std::env::current_exe().unwrap());
        again
            .arg("a_builder_starts_for_a_hip_device")
            .env("IN_SANDBOX", "1");
        assert!(finish(&mut again).succeeds().contains("1 passed"));
        return;
    }
    let start = |device| builder_for_device("k", device, Options::default());
    for (device, number, target) in [(None, 0, "gfx942:sramecc+:xnack-"), (Some(1), 1, "gfx1100")] {
        let builder = start(device).unwrap();
        assert_eq!(builder.target().to_string(), target);
        assert_eq!(builder.options().device, Some(number));
    }
    assert!(start(Some(2)).is_err_and(|cause| cause.to_string().contains("no device 2")));
}
