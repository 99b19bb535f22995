//! What code calls that is compiled with a default stream for each thread.

use std::ffi::c_void;

use super::copies::*;
use super::graphs::hipGraphLaunch;
use super::launches::{hipLaunchCooperativeKernel, hipLaunchKernel};
use super::streams::*;
use crate::error::Status;
use crate::launch::Sizes;
use crate::pointers::{In, Out};
use crate::streams::{Handle, with_own_default};

/// Exports each function again with `_spt` after its name.
macro_rules! per_thread {
    ($($function:ident($($name:ident: $kind:ty),*);)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($function), "_spt"))]
            extern "C" fn per_thread($($name: $kind),*) -> Status {
                with_own_default(|| $function($($name),*))
            }
        };
    )*};
}

per_thread! {
    hipEventRecord(event: u64, stream: Handle);
    hipGraphLaunch(executable: u64, stream: Handle);
    hipLaunchCooperativeKernel(
        function: u64, groups: Sizes, group_size: Sizes, arguments: In<In<u8>>, lds: u32,
        stream: Handle
    );
    hipLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(*mut c_void)>, data: usize);
    hipLaunchKernel(
        function: u64, groups: Sizes, group_size: Sizes, arguments: In<In<u8>>, lds: u64,
        stream: Handle
    );
    hipMemcpy(to: u64, from: u64, size: u64, direction: u32);
    hipMemcpy2D(
        to: u64, to_pitch: u64, from: u64, from_pitch: u64, width: u64, rows: u64, direction: u32
    );
    hipMemcpy2DAsync(
        to: u64, to_pitch: u64, from: u64, from_pitch: u64, width: u64, rows: u64, direction: u32,
        stream: Handle
    );
    hipMemcpy3D(copy: In<Copy3d>);
    hipMemcpy3DAsync(copy: In<Copy3d>, stream: Handle);
    hipMemcpyAsync(to: u64, from: u64, size: u64, direction: u32, stream: Handle);
    hipMemcpyFromSymbol(to: u64, symbol: u64, size: u64, offset: u64, direction: u32);
    hipMemcpyFromSymbolAsync(
        to: u64, symbol: u64, size: u64, offset: u64, direction: u32, stream: Handle
    );
    hipMemcpyToSymbol(symbol: u64, from: u64, size: u64, offset: u64, direction: u32);
    hipMemcpyToSymbolAsync(
        symbol: u64, from: u64, size: u64, offset: u64, direction: u32, stream: Handle
    );
    hipMemset(to: u64, value: i32, size: u64);
    hipMemset2D(to: u64, pitch: u64, value: i32, width: u64, rows: u64);
    hipMemset2DAsync(to: u64, pitch: u64, value: i32, width: u64, rows: u64, stream: Handle);
    hipMemset3D(to: Pitched, value: i32, extent: Extent);
    hipMemset3DAsync(to: Pitched, value: i32, extent: Extent, stream: Handle);
    hipMemsetAsync(to: u64, value: i32, size: u64, stream: Handle);
    hipStreamAddCallback(
        stream: Handle, function: Option<extern "C" fn(u64, Status, *mut c_void)>, data: usize,
        flags: u32
    );
    hipStreamBeginCapture(stream: Handle, mode: u32);
    hipStreamEndCapture(stream: Handle, graph: Out<u64>);
    hipStreamGetCaptureInfo(stream: Handle, state: Out<u32>, id: Out<u64>);
    hipStreamGetCaptureInfo_v2(
        stream: Handle, state: Out<u32>, id: Out<u64>, graph: Out<u64>, nodes: Out<*const u64>,
        count: Out<usize>
    );
    hipStreamGetFlags(stream: Handle, flags: Out<u32>);
    hipStreamGetPriority(stream: Handle, priority: Out<i32>);
    hipStreamIsCapturing(stream: Handle, state: Out<u32>);
    hipStreamQuery(stream: Handle);
    hipStreamSynchronize(stream: Handle);
    hipStreamWaitEvent(stream: Handle, event: u64, flags: u32);
}
