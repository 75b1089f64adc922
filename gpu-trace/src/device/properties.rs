//! The layout of `cudaDeviceProp`, and the values that the emulated device has.

use Field::{Int, IntFrom13, IntUpTo12, Size};

use super::Device;
use crate::call::Release;

/// The attributes that the runtime itself goes by.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    BlockThreads = 1,
    BlockX = 2,
    BlockY = 3,
    BlockZ = 4,
    GridX = 5,
    GridY = 6,
    GridZ = 7,
    BlockSharedBytes = 8,
    Processors = 16,
    PciBus = 33,
    PciDevice = 34,
    ProcessorThreads = 39,
    PciDomain = 50,
    Major = 75,
    Minor = 76,
    ProcessorSharedBytes = 81,
    ProcessorRegisters = 82,
    BlockSharedBytesOnRequest = 97,
    ProcessorBlocks = 106,
    ReservedSharedBytes = 111,
}

#[derive(Clone, Copy)]
enum Field {
    Int,
    Size,
    IntUpTo12,
    IntFrom13,
}

/// The fields after `totalGlobalMem`, in order. Each has the number of its attribute, and its value in an H100 that
/// lacks the features that fold does not emulate.
#[rustfmt::skip]
const FIELDS: &[(Field, &[(u32, i32)])] = &[
    (Size, &[(8, 49152)]), // sharedMemPerBlock
    (Int, &[(12, 65536)]), // regsPerBlock
    (Int, &[(10, 32)]), // warpSize
    (Size, &[(11, i32::MAX)]), // memPitch
    (Int, &[(1, 1024)]), // maxThreadsPerBlock
    (Int, &[(2, 1024), (3, 1024), (4, 64)]), // maxThreadsDim
    (Int, &[(5, i32::MAX), (6, 65535), (7, 65535)]), // maxGridSize
    (IntUpTo12, &[(13, 1_980_000)]), // clockRate
    (Size, &[(9, 65536)]), // totalConstMem
    (Int, &[(75, 9), (76, 0)]), // major, minor
    (Size, &[(14, 512)]), // textureAlignment
    (Size, &[(51, 32)]), // texturePitchAlignment
    (IntUpTo12, &[(15, 1)]), // deviceOverlap
    (Int, &[(16, 132)]), // multiProcessorCount
    (IntUpTo12, &[(17, 0)]), // kernelExecTimeoutEnabled
    (Int, &[(18, 0)]), // integrated
    (Int, &[(19, 1)]), // canMapHostMemory
    (IntUpTo12, &[(20, 0)]), // computeMode
    (Int, &[(21, 131072), (77, 32768)]), // maxTexture1D, maxTexture1DMipmap
    (IntUpTo12, &[(69, 1 << 28)]), // maxTexture1DLinear
    (Int, &[(22, 131072), (23, 65536)]), // maxTexture2D
    (Int, &[(73, 32768), (74, 32768)]), // maxTexture2DMipmap
    (Int, &[(70, 131072), (71, 65000), (72, 2_097_120)]), // maxTexture2DLinear
    (Int, &[(45, 32768), (46, 32768)]), // maxTexture2DGather
    (Int, &[(24, 16384), (25, 16384), (26, 16384)]), // maxTexture3D
    (Int, &[(47, 8192), (48, 8192), (49, 32768)]), // maxTexture3DAlt
    (Int, &[(52, 32768)]), // maxTextureCubemap
    (Int, &[(42, 32768), (43, 2048)]), // maxTexture1DLayered
    (Int, &[(27, 32768), (28, 32768), (29, 2048)]), // maxTexture2DLayered
    (Int, &[(53, 32768), (54, 2046)]), // maxTextureCubemapLayered
    (Int, &[(55, 32768)]), // maxSurface1D
    (Int, &[(56, 131072), (57, 65536)]), // maxSurface2D
    (Int, &[(58, 16384), (59, 16384), (60, 16384)]), // maxSurface3D
    (Int, &[(61, 32768), (62, 2048)]), // maxSurface1DLayered
    (Int, &[(63, 32768), (64, 32768), (65, 2048)]), // maxSurface2DLayered
    (Int, &[(66, 32768)]), // maxSurfaceCubemap
    (Int, &[(67, 32768), (68, 2046)]), // maxSurfaceCubemapLayered
    (Size, &[(30, 512)]), // surfaceAlignment
    (Int, &[(31, 1)]), // concurrentKernels
    (Int, &[(32, 1)]), // ECCEnabled
    (Int, &[(33, 1), (34, 0), (50, 0)]), // pciBusID, pciDeviceID, pciDomainID
    (Int, &[(35, 0)]), // tccDriver
    (Int, &[(40, 3)]), // asyncEngineCount
    (Int, &[(41, 1)]), // unifiedAddressing
    (IntUpTo12, &[(36, 2_619_000)]), // memoryClockRate
    (Int, &[(37, 5120)]), // memoryBusWidth
    (Int, &[(38, 50 << 20), (108, 30 << 20)]), // l2CacheSize, persistingL2CacheMaxSize
    (Int, &[(39, 2048)]), // maxThreadsPerMultiProcessor
    (Int, &[(78, 1)]), // streamPrioritiesSupported
    (Int, &[(79, 1), (80, 1)]), // globalL1CacheSupported, localL1CacheSupported
    (Size, &[(81, 228 << 10)]), // sharedMemPerMultiprocessor
    (Int, &[(82, 65536)]), // regsPerMultiprocessor
    (Int, &[(83, 1)]), // managedMemory
    (Int, &[(84, 0), (85, 0)]), // isMultiGpuBoard, multiGpuBoardGroupID
    (Int, &[(86, 0)]), // hostNativeAtomicSupported
    (IntUpTo12, &[(87, 2)]), // singleToDoublePrecisionPerfRatio
    (Int, &[(88, 0)]), // pageableMemoryAccess
    (Int, &[(89, 1)]), // concurrentManagedAccess
    (Int, &[(90, 1)]), // computePreemptionSupported
    (Int, &[(91, 1)]), // canUseHostPointerForRegisteredMem
    (Int, &[(95, 1)]), // cooperativeLaunch
    (IntUpTo12, &[(96, 0)]), // cooperativeMultiDeviceLaunch
    (Size, &[(97, 227 << 10)]), // sharedMemPerBlockOptin
    (Int, &[(100, 0)]), // pageableMemoryAccessUsesHostPageTables
    (Int, &[(101, 0)]), // directManagedMemAccessFromHost
    (Int, &[(106, 32)]), // maxBlocksPerMultiProcessor
    (Int, &[(109, 128 << 20)]), // accessPolicyMaxWindowSize
    (Size, &[(111, 1024)]), // reservedSharedMemPerBlock
    (Int, &[(99, 1)]), // hostRegisterSupported
    (Int, &[(112, 0)]), // sparseCudaArraySupported
    (Int, &[(113, 1)]), // hostRegisterReadOnlySupported
    (Int, &[(114, 0)]), // timelineSemaphoreInteropSupported
    (Int, &[(115, 1)]), // memoryPoolsSupported
    (Int, &[(116, 0), (117, 0), (118, 0)]), // gpuDirectRDMASupported, its flush options and ordering
    (Int, &[(119, 0)]), // memoryPoolSupportedHandleTypes
    (Int, &[(121, 0)]), // deferredMappingCudaArraySupported
    (Int, &[(125, 0)]), // ipcEventSupported
    (Int, &[(120, 0)]), // clusterLaunch
    (Int, &[(129, 0)]), // unifiedFunctionPointers
    (IntFrom13, &[(130, 0), (131, -1)]), // deviceNumaConfig, deviceNumaId
    (IntFrom13, &[(133, 0), (134, 0)]), // mpsEnabled, hostNumaId
    (IntFrom13, &[(139, 0), (140, 0)]), // gpuPciDeviceID, gpuPciSubsystemID
    (IntFrom13, &[(143, 0)]), // hostNumaMultinodeIpcSupported
];

/// The end of `cudaDeviceAttr`, with room for later releases.
const MOST_ATTRIBUTE: u32 = 200;

/// An attribute that is no field asks about an optional feature, which the device then lacks.
pub fn of_h100(number: u32) -> Option<i32> {
    let listed = FIELDS.iter().flat_map(|(_, attributes)| *attributes).find(|(listed, _)| *listed == number);
    (1..=MOST_ATTRIBUTE).contains(&number).then(|| listed.map_or(0, |(_, value)| *value))
}

/// The bytes of a `cudaDeviceProp`.
pub fn encode(device: &dyn Device, release: Release) -> Vec<u8> {
    let mut bytes = device.name().into_bytes();
    bytes.truncate(255);
    // The name's end, and the identifiers that follow it.
    bytes.resize(288, 0);
    bytes.extend(device.memory_bytes().to_le_bytes());
    for (field, attributes) in FIELDS {
        let width = match (field, release) {
            (Size, _) => 8,
            (Int, _) | (IntUpTo12, Release::UpTo12) | (IntFrom13, Release::From13) => 4,
            (IntUpTo12 | IntFrom13, _) => continue,
        };
        bytes.resize(bytes.len().next_multiple_of(width), 0);
        for (number, _) in *attributes {
            bytes.extend(&i64::from(device.attribute(*number).unwrap_or(0)).to_le_bytes()[..width]);
        }
    }
    bytes.resize(if release == Release::UpTo12 { 1032 } else { 1008 }, 0);
    bytes
}
