//! Adding nodes to a graph, and changing what they do.

use std::ffi::c_void;

use super::copies::{self, Copy3d, Planned, in_variable};
use super::pools::{self, PoolProperties};
use crate::error::{Result, Status, require};
use crate::graph::{self, Step};
use crate::launch::{Grid, KernelLaunch, Passed, Sizes};
use crate::memory::{Kind, Request};
use crate::pointers::{In, Out};
use crate::runtime::{CURRENT_DEVICE, call, device_index};
use crate::transfer::Side;
use crate::work::{HostCall, Work};

/// A `hipKernelNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelNode {
    group_size: Sizes,
    extra: In<In<u8>>,
    function: u64,
    groups: Sizes,
    list: In<In<u8>>,
    lds: u32,
}

/// A `hipMemsetParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FillNode {
    to: u64,
    element_size: u32,
    rows: u64,
    pitch: u64,
    value: u32,
    count: u64,
}

/// A `hipHostNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostNode {
    function: Option<extern "C" fn(*mut c_void)>,
    data: usize,
}

/// A `hipMemAllocNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AllocationNode {
    pool: PoolProperties,
    of_no_effect: [u64; 11],
    size: u64,
    address: u64,
}

fn kernel(node: In<KernelNode>) -> Result<Step> {
    let KernelNode {
        group_size,
        extra,
        function,
        groups,
        list,
        lds,
    } = node.get()?;
    let grid = Grid::new(groups.0, group_size.0, lds.into());
    let launch = KernelLaunch::new(function, CURRENT_DEVICE.get(), grid, Passed { list, extra })?;
    Ok(Step::Work(Work::Kernel(launch)))
}

fn transfer(planned: Planned) -> Result<Step> {
    Ok(Step::Work(planned?.map_or(Work::Nothing, Work::Transfer)))
}

fn copy_3d(node: In<Copy3d>) -> Result<Step> {
    transfer(node.get()?.plan())
}

fn copy(to: u64, from: u64, size: u64, direction: u32) -> Result<Step> {
    transfer(copies::copy(to, from, size, direction))
}

fn fill(node: In<FillNode>) -> Result<Step> {
    let node = node.get()?;
    require(matches!(node.element_size, 1 | 2 | 4))?;
    let pattern = &node.value.to_le_bytes()[..node.element_size as usize];
    transfer(copies::fill_rows(
        Side::rows(node.to, node.pitch),
        pattern,
        node.count,
        node.rows,
    ))
}

fn host(node: In<HostNode>) -> Result<Step> {
    let HostNode { function, data } = node.get()?;
    Ok(Step::Work(Work::Host(HostCall::Plain(
        function.ok_or(Status::INVALID_VALUE)?,
        data,
    ))))
}

fn child(graph: u64) -> Result<Step> {
    graph::copy_of(graph).map(Step::Child)
}

fn add(node: Out<u64>, graph: u64, after: In<u64>, count: usize, step: Step) -> Result {
    require(!node.is_null())?;
    node.set(graph::add_node(graph, step, &after.first(count)?)?)
}

/// For a node of an executable graph.
fn replace_in(graph: u64, node: u64, step: Step) -> Result {
    let replaced = graph::with(graph, |graph| {
        let old = &mut graph.node(node)?.step;
        require(old.node_type() == step.node_type())?;
        Ok(std::mem::replace(old, step))
    });
    replaced.map(drop)
}

fn replace(node: u64, step: Step) -> Result {
    replace_in(graph::owner_of(node)?, node, step)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddEmptyNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
) -> Status {
    call(|| add(node, graph, after, count, Step::Work(Work::Nothing)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddKernelNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    what: In<KernelNode>,
) -> Status {
    call(|| add(node, graph, after, count, kernel(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphKernelNodeSetParams(node: u64, what: In<KernelNode>) -> Status {
    call(|| replace(node, kernel(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecKernelNodeSetParams(
    graph: u64,
    node: u64,
    what: In<KernelNode>,
) -> Status {
    call(|| replace_in(graph, node, kernel(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddMemcpyNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    what: In<Copy3d>,
) -> Status {
    call(|| add(node, graph, after, count, copy_3d(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemcpyNodeSetParams(node: u64, what: In<Copy3d>) -> Status {
    call(|| replace(node, copy_3d(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemcpyNodeSetParams(
    graph: u64,
    node: u64,
    what: In<Copy3d>,
) -> Status {
    call(|| replace_in(graph, node, copy_3d(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddMemcpyNode1D(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    to: u64,
    from: u64,
    size: u64,
    direction: u32,
) -> Status {
    call(|| add(node, graph, after, count, copy(to, from, size, direction)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemcpyNodeSetParams1D(
    node: u64,
    to: u64,
    from: u64,
    size: u64,
    direction: u32,
) -> Status {
    call(|| replace(node, copy(to, from, size, direction)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemcpyNodeSetParams1D(
    graph: u64,
    node: u64,
    to: u64,
    from: u64,
    size: u64,
    direction: u32,
) -> Status {
    call(|| replace_in(graph, node, copy(to, from, size, direction)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddMemcpyNodeToSymbol(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    symbol: u64,
    from: u64,
    size: u64,
    offset: u64,
    direction: u32,
) -> Status {
    call(|| {
        let step = copy(in_variable(symbol, offset, size)?, from, size, direction)?;
        add(node, graph, after, count, step)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddMemcpyNodeFromSymbol(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    to: u64,
    symbol: u64,
    size: u64,
    offset: u64,
    direction: u32,
) -> Status {
    call(|| {
        let step = copy(to, in_variable(symbol, offset, size)?, size, direction)?;
        add(node, graph, after, count, step)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddMemsetNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    what: In<FillNode>,
) -> Status {
    call(|| add(node, graph, after, count, fill(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemsetNodeSetParams(node: u64, what: In<FillNode>) -> Status {
    call(|| replace(node, fill(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemsetNodeSetParams(
    graph: u64,
    node: u64,
    what: In<FillNode>,
) -> Status {
    call(|| replace_in(graph, node, fill(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddHostNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    what: In<HostNode>,
) -> Status {
    call(|| add(node, graph, after, count, host(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphHostNodeSetParams(node: u64, what: In<HostNode>) -> Status {
    call(|| replace(node, host(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecHostNodeSetParams(
    graph: u64,
    node: u64,
    what: In<HostNode>,
) -> Status {
    call(|| replace_in(graph, node, host(what)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddChildGraphNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    inner: u64,
) -> Status {
    call(|| add(node, graph, after, count, child(inner)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecChildGraphNodeSetParams(graph: u64, node: u64, inner: u64) -> Status {
    call(|| replace_in(graph, node, child(inner)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddEventRecordNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    event: u64,
) -> Status {
    call(|| add(node, graph, after, count, Step::Record(event)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphEventRecordNodeSetEvent(node: u64, event: u64) -> Status {
    call(|| replace(node, Step::Record(event)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecEventRecordNodeSetEvent(graph: u64, node: u64, event: u64) -> Status {
    call(|| replace_in(graph, node, Step::Record(event)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddEventWaitNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    event: u64,
) -> Status {
    call(|| add(node, graph, after, count, Step::WaitFor(event)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphEventWaitNodeSetEvent(node: u64, event: u64) -> Status {
    call(|| replace(node, Step::WaitFor(event)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecEventWaitNodeSetEvent(graph: u64, node: u64, event: u64) -> Status {
    call(|| replace_in(graph, node, Step::WaitFor(event)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddMemAllocNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    what: Out<AllocationNode>,
) -> Status {
    call(|| {
        let wanted = what.get()?;
        let request = Request {
            device: device_index(wanted.pool.device)?,
            ..Request::new(Kind::Device, wanted.size)
        };
        add(node, graph, after, count, Step::Allocate)?;
        what.set(AllocationNode {
            address: crate::memory::allocate(request)?,
            ..wanted
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddMemFreeNode(
    node: Out<u64>,
    graph: u64,
    after: In<u64>,
    count: usize,
    address: u64,
) -> Status {
    call(|| add(node, graph, after, count, pools::free_step(address)?))
}
