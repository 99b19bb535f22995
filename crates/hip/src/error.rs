//! HIP's error codes.

use std::ffi::CStr;

/// A `hipError_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub i32);

pub type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! statuses {
    ($($number:literal $($constant:ident)?: $name:literal $text:literal,)*) => {
        impl Status {
            $($(pub const $constant: Status = Status($number);)?)*
        }

        const STATUSES: &[(i32, &CStr, &CStr)] = &[$(($number, $name, $text)),*];
    };
}

// Only those that this runtime gives have a constant.
statuses! {
    0 SUCCESS: c"hipSuccess" c"no error",
    1 INVALID_VALUE: c"hipErrorInvalidValue" c"invalid argument",
    2 OUT_OF_MEMORY: c"hipErrorOutOfMemory" c"out of memory",
    3: c"hipErrorNotInitialized" c"initialization error",
    4: c"hipErrorDeinitialized" c"driver shutting down",
    5: c"hipErrorProfilerDisabled" c"profiler disabled while using external profiling tool",
    6: c"hipErrorProfilerNotInitialized" c"profiler is not initialized",
    7: c"hipErrorProfilerAlreadyStarted" c"profiler already started",
    8: c"hipErrorProfilerAlreadyStopped" c"profiler already stopped",
    9 INVALID_CONFIGURATION: c"hipErrorInvalidConfiguration" c"invalid configuration argument",
    12 INVALID_PITCH: c"hipErrorInvalidPitchValue" c"invalid pitch argument",
    13 INVALID_SYMBOL: c"hipErrorInvalidSymbol" c"invalid device symbol",
    17: c"hipErrorInvalidDevicePointer" c"invalid device pointer",
    21 INVALID_DIRECTION: c"hipErrorInvalidMemcpyDirection" c"invalid copy direction for memcpy",
    35: c"hipErrorInsufficientDriver" c"driver version is insufficient for runtime version",
    52 MISSING_CONFIGURATION: c"hipErrorMissingConfiguration" c"__global__ function call is not configured",
    53: c"hipErrorPriorLaunchFailure" c"unspecified launch failure in prior launch",
    98 INVALID_FUNCTION: c"hipErrorInvalidDeviceFunction" c"invalid device function",
    100 NO_DEVICE: c"hipErrorNoDevice" c"no ROCm-capable device is detected",
    101 INVALID_DEVICE: c"hipErrorInvalidDevice" c"invalid device ordinal",
    200 INVALID_IMAGE: c"hipErrorInvalidImage" c"device kernel image is invalid",
    201 INVALID_CONTEXT: c"hipErrorInvalidContext" c"invalid device context",
    202: c"hipErrorContextAlreadyCurrent" c"context is already current context",
    205: c"hipErrorMapFailed" c"mapping of buffer object failed",
    206: c"hipErrorUnmapFailed" c"unmapping of buffer object failed",
    207: c"hipErrorArrayIsMapped" c"array is mapped",
    208: c"hipErrorAlreadyMapped" c"resource already mapped",
    209 NO_BINARY: c"hipErrorNoBinaryForGpu" c"no kernel image is available for execution on the device",
    210: c"hipErrorAlreadyAcquired" c"resource already acquired",
    211: c"hipErrorNotMapped" c"resource not mapped",
    212: c"hipErrorNotMappedAsArray" c"resource not mapped as array",
    213: c"hipErrorNotMappedAsPointer" c"resource not mapped as pointer",
    214: c"hipErrorECCNotCorrectable" c"uncorrectable ECC error encountered",
    215 UNSUPPORTED_LIMIT: c"hipErrorUnsupportedLimit" c"limit is not supported on this architecture",
    216: c"hipErrorContextAlreadyInUse" c"exclusive-thread device already in use by a different thread",
    217: c"hipErrorPeerAccessUnsupported" c"peer access is not supported between these two devices",
    218: c"hipErrorInvalidKernelFile" c"invalid kernel file",
    219: c"hipErrorInvalidGraphicsContext" c"invalid OpenGL or DirectX context",
    300: c"hipErrorInvalidSource" c"device kernel image is invalid",
    301 FILE_NOT_FOUND: c"hipErrorFileNotFound" c"file not found",
    302: c"hipErrorSharedObjectSymbolNotFound" c"shared object symbol not found",
    303: c"hipErrorSharedObjectInitFailed" c"shared object initialization failed",
    304: c"hipErrorOperatingSystem" c"OS call failed or operation not supported on this OS",
    400 INVALID_HANDLE: c"hipErrorInvalidHandle" c"invalid resource handle",
    401 ILLEGAL_STATE: c"hipErrorIllegalState" c"the operation cannot be performed in the present state",
    500 NOT_FOUND: c"hipErrorNotFound" c"named symbol not found",
    600 NOT_READY: c"hipErrorNotReady" c"device not ready",
    700 ILLEGAL_ADDRESS: c"hipErrorIllegalAddress" c"an illegal memory access was encountered",
    701: c"hipErrorLaunchOutOfResources" c"too many resources requested for launch",
    702 LAUNCH_TIME_OUT: c"hipErrorLaunchTimeOut" c"the launch timed out and was terminated",
    704 PEER_ALREADY_ENABLED: c"hipErrorPeerAccessAlreadyEnabled" c"peer access is already enabled",
    705 PEER_NOT_ENABLED: c"hipErrorPeerAccessNotEnabled" c"peer access has not been enabled",
    708: c"hipErrorSetOnActiveProcess" c"cannot set while device is active in this process",
    709 CONTEXT_IS_DESTROYED: c"hipErrorContextIsDestroyed" c"context is destroyed",
    710 ASSERT: c"hipErrorAssert" c"device-side assert triggered",
    712 ALREADY_REGISTERED: c"hipErrorHostMemoryAlreadyRegistered" c"part or all of the requested memory range is already mapped",
    713 NOT_REGISTERED: c"hipErrorHostMemoryNotRegistered" c"pointer does not correspond to a registered memory region",
    719 LAUNCH_FAILURE: c"hipErrorLaunchFailure" c"unspecified launch failure",
    720 COOPERATIVE_TOO_LARGE: c"hipErrorCooperativeLaunchTooLarge" c"too many blocks in cooperative launch",
    801 NOT_SUPPORTED: c"hipErrorNotSupported" c"operation not supported",
    900 CAPTURE_UNSUPPORTED: c"hipErrorStreamCaptureUnsupported" c"operation not permitted when stream is capturing",
    901 CAPTURE_INVALIDATED: c"hipErrorStreamCaptureInvalidated" c"operation failed due to a previous error during capture",
    902 CAPTURE_MERGE: c"hipErrorStreamCaptureMerge" c"operation would result in a merge of separate capture sequences",
    903 CAPTURE_UNMATCHED: c"hipErrorStreamCaptureUnmatched" c"capture was not ended in the same stream as it began",
    904 CAPTURE_UNJOINED: c"hipErrorStreamCaptureUnjoined" c"capturing stream has unjoined work",
    905: c"hipErrorStreamCaptureIsolation" c"dependency created on uncaptured work in another stream",
    906 CAPTURE_IMPLICIT: c"hipErrorStreamCaptureImplicit" c"operation would make the legacy stream depend on a capturing blocking stream",
    907 CAPTURED_EVENT: c"hipErrorCapturedEvent" c"operation not permitted on an event last recorded in a capturing stream",
    908: c"hipErrorStreamCaptureWrongThread" c"attempt to terminate a thread-local capture sequence from another thread",
    910 GRAPH_UPDATE_FAILURE: c"hipErrorGraphExecUpdateFailure" c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update",
    911: c"hipErrorInvalidChannelDescriptor" c"invalid channel descriptor",
    912: c"hipErrorInvalidTexture" c"invalid texture",
    999 UNKNOWN: c"hipErrorUnknown" c"unknown error",
    1052: c"hipErrorRuntimeMemory" c"runtime memory call returned error",
    1053: c"hipErrorRuntimeOther" c"runtime call other than memory returned error",
}

impl Status {
    /// Its name and its description, if HIP has such a status.
    pub fn words(self) -> Option<(&'static CStr, &'static CStr)> {
        let &(_, name, text) = STATUSES.iter().find(|row| row.0 == self.0)?;
        Some((name, text))
    }

    /// Fails with this status unless `holds`.
    pub fn unless(self, holds: bool) -> Result {
        if holds { Ok(()) } else { Err(self) }
    }
}

/// Refuses a bad argument.
pub fn require(holds: bool) -> Result {
    Status::INVALID_VALUE.unless(holds)
}
