//! The ways of launching a kernel.

use std::cell::RefCell;

use crate::error::{Result, Status};
use crate::faults;
use crate::launch::{Grid, KernelLaunch, Passed, Sizes};
use crate::pointers::{In, Out};
use crate::runtime::call;
use crate::streams::{self, Handle};
use crate::work::Work;

type Arguments = In<In<u8>>;

/// A `hipLaunchConfig_t`, or where `Lds` is `u32` a `HIP_LAUNCH_CONFIG`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Configuration<Lds> {
    groups: Sizes,
    group_size: Sizes,
    lds: Lds,
    stream: Handle,
    attributes: In<Attribute>,
    attribute_count: u32,
}

/// A `hipLaunchAttribute`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

thread_local! {
    /// What stands between `<<<` and `>>>`. An argument of one launch may make another.
    static PENDING: RefCell<Vec<(Sizes, Sizes, u64, Handle)>> = const { RefCell::new(Vec::new()) };
}

/// The events, if they are not 0, are recorded before and after it.
fn launch_between(
    [start, stop]: [u64; 2],
    function: u64,
    grid: Grid,
    passed: Passed,
    stream: Handle,
) -> Result {
    let launch = KernelLaunch::new(function, streams::describe(stream)?.1.device, grid, passed)?;
    let record = |event| {
        if event == 0 {
            Ok(())
        } else {
            streams::record_event(event, stream)
        }
    };
    record(start)?;
    streams::enqueue(stream, Work::Kernel(launch))?;
    record(stop)
}

fn launch(function: u64, grid: Grid, passed: Passed, stream: Handle) -> Result {
    launch_between([0; 2], function, grid, passed, stream)
}

/// The functions for modules have another code for a grid that cannot be.
fn as_module_status(status: Status) -> Status {
    match status {
        Status::INVALID_CONFIGURATION => Status::INVALID_VALUE,
        Status::INVALID_FUNCTION => Status::INVALID_HANDLE,
        other => other,
    }
}

impl<Lds: Into<u64> + Copy> Configuration<Lds> {
    fn launch(self, function: u64, passed: Passed) -> Result {
        const COOPERATIVE: u32 = 2;
        const CLUSTER_SIZE: u32 = 4;
        let mut grid = Grid::new(self.groups.0, self.group_size.0, self.lds.into());
        // The others are hints.
        for Attribute {
            id,
            value: [x, y, z, ..],
            ..
        } in self.attributes.first(self.attribute_count as usize)?
        {
            match id {
                COOPERATIVE => grid.is_cooperative = x != 0,
                CLUSTER_SIZE => grid.cluster_size = Some([x, y, z]).filter(|&size| size != [1; 3]),
                _ => {}
            }
        }
        launch(function, grid, passed, self.stream)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipPushCallConfiguration(
    groups: Sizes,
    group_size: Sizes,
    lds: u64,
    stream: Handle,
) -> Status {
    PENDING.with_borrow_mut(|pending| pending.push((groups, group_size, lds, stream)));
    Status::SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipPopCallConfiguration(
    groups: Out<Sizes>,
    group_size: Out<Sizes>,
    lds: Out<u64>,
    stream: Out<Handle>,
) -> Status {
    call(|| {
        let pending = PENDING
            .with_borrow_mut(Vec::pop)
            .ok_or(Status::MISSING_CONFIGURATION)?;
        groups.set(pending.0)?;
        group_size.set(pending.1)?;
        lds.set(pending.2)?;
        stream.set(pending.3)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLaunchKernel(
    function: u64,
    groups: Sizes,
    group_size: Sizes,
    arguments: Arguments,
    lds: u64,
    stream: Handle,
) -> Status {
    hipExtLaunchKernel(function, groups, group_size, arguments, lds, stream, 0, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipExtLaunchKernel(
    function: u64,
    groups: Sizes,
    group_size: Sizes,
    arguments: Arguments,
    lds: u64,
    stream: Handle,
    start: u64,
    stop: u64,
) -> Status {
    call(|| {
        let grid = Grid::new(groups.0, group_size.0, lds);
        launch_between(
            [start, stop],
            function,
            grid,
            Passed::list(arguments),
            stream,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLaunchCooperativeKernel(
    function: u64,
    groups: Sizes,
    group_size: Sizes,
    arguments: Arguments,
    lds: u32,
    stream: Handle,
) -> Status {
    call(|| {
        let grid = Grid {
            is_cooperative: true,
            ..Grid::new(groups.0, group_size.0, lds.into())
        };
        launch(function, grid, Passed::list(arguments), stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipLaunchKernelExC(
    configuration: In<Configuration<u64>>,
    function: u64,
    arguments: Arguments,
) -> Status {
    call(|| {
        configuration
            .get()?
            .launch(function, Passed::list(arguments))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDrvLaunchKernelEx(
    configuration: In<Configuration<u32>>,
    function: u64,
    list: Arguments,
    extra: Arguments,
) -> Status {
    call(|| {
        configuration
            .get()?
            .launch(function, Passed { list, extra })
            .map_err(as_module_status)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleLaunchKernel(
    function: u64,
    x: u32,
    y: u32,
    z: u32,
    width: u32,
    height: u32,
    depth: u32,
    lds: u32,
    stream: Handle,
    list: Arguments,
    extra: Arguments,
) -> Status {
    call(|| {
        let grid = Grid::new([x, y, z], [width, height, depth], lds.into());
        launch(function, grid, Passed { list, extra }, stream).map_err(as_module_status)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleLaunchCooperativeKernel(
    function: u64,
    x: u32,
    y: u32,
    z: u32,
    width: u32,
    height: u32,
    depth: u32,
    lds: u32,
    stream: Handle,
    list: Arguments,
) -> Status {
    call(|| {
        let grid = Grid {
            is_cooperative: true,
            ..Grid::new([x, y, z], [width, height, depth], lds.into())
        };
        launch(function, grid, Passed::list(list), stream).map_err(as_module_status)
    })
}

/// Its grid is in work-items. It has several names, since it was once a function of C++.
macro_rules! launch_by_work_items {
    ($($name:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = $name)]
            extern "C" fn launch_by_work_items(
                function: u64, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, lds: u64,
                stream: Handle, list: Arguments, extra: Arguments, start: u64, stop: u64,
            ) -> Status {
                call(|| {
                    let grid = grid_of([x, y, z], [width, height, depth], lds)?;
                    let passed = Passed { list, extra };
                    launch_between([start, stop], function, grid, passed, stream).map_err(as_module_status)
                })
            }
        };
    )*};
}

launch_by_work_items! {
    "hipExtModuleLaunchKernel"
    "hipHccModuleLaunchKernel"
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j"
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"
}

fn grid_of(work_items: [u32; 3], group_size: [u32; 3], lds: u64) -> Result<Grid> {
    let group_size = [0, 1, 2].map(|axis| group_size[axis].min(work_items[axis]));
    Status::INVALID_VALUE.unless(!group_size.contains(&0))?;
    if (0..3).any(|axis| !work_items[axis].is_multiple_of(group_size[axis])) {
        return Err(faults::not_implemented(
            "a grid whose last workgroups are smaller",
        ));
    }
    Ok(Grid::new(
        [0, 1, 2].map(|axis| work_items[axis] / group_size[axis]),
        group_size,
        lds,
    ))
}
