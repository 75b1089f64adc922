//! Special registers.

use super::Special;
use super::builder::Builder;
use crate::lanes::per_lane;
use crate::rows::Slot;
use crate::run::PROCESSORS;

impl Builder<'_> {
    pub fn special(&mut self, name: &str) -> Option<Slot> {
        let by_lane: fn(u32) -> u32 = match name {
            "laneid" => |lane| lane,
            "lanemask_eq" => |lane| 1 << lane,
            "lanemask_lt" => |lane| (1 << lane) - 1,
            "lanemask_ge" => |lane| u32::MAX << lane,
            "lanemask_le" => |lane| u32::MAX >> (31 - lane),
            "lanemask_gt" => |lane| u32::MAX << lane << 1,
            "nsmid" => |_| PROCESSORS,
            "nwarpid" => |_| 64,
            // Each block is a cluster of its own.
            "is_explicit_cluster" | "cluster_ctarank" | "gridid" | "envreg0" => |_| 0,
            "cluster_nctarank" => |_| 1,
            _ if name.starts_with("cluster_ctaid.") => |_| 0,
            _ if name.starts_with("cluster_nctaid.") => |_| 1,
            _ => return Some(self.read(varying(name)?)),
        };
        Some(Slot::narrow(self.constants.row(per_lane(|lane| by_lane(lane as u32)))))
    }
}

/// Those that depend on the launch, the thread or the time.
pub fn varying(name: &str) -> Option<Special> {
    if let Some((vector, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|it| *it == axis)?;
        return match vector {
            "tid" => Some(Special::Thread(axis)),
            "ntid" => Some(Special::BlockSize(axis)),
            "ctaid" | "clusterid" => Some(Special::Block(axis)),
            "nctaid" | "nclusterid" => Some(Special::GridSize(axis)),
            _ => None,
        };
    }
    Some(match name {
        "warpid" => Special::Warp,
        "smid" => Special::Processor,
        "clock" | "clock64" | "globaltimer" | "globaltimer_lo" => Special::Clock { shift: 0 },
        "clock_hi" | "globaltimer_hi" => Special::Clock { shift: 32 },
        "dynamic_smem_size" => Special::DynamicSharedBytes,
        "total_smem_size" | "aggr_smem_size" => Special::SharedBytes,
        "reserved_smem_offset_1" => Special::ReservedShared,
        "envreg1" => Special::Workspace { shift: 32 },
        "envreg2" => Special::Workspace { shift: 0 },
        _ => return None,
    })
}
