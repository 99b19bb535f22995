//! The registers that a wave starts with, and the code that makes ids of them.

use wavesmith_isa::{Capability, Operation, RegisterFile, Registers};

use super::shape::AXES;
use crate::error::{Result, error};
use crate::expr::Builtin;
use crate::{Builder, Comments, Expr, Loading, Request, Type, Var, operands};

/// Bits for each work-item id in the packed word.
const PACKED_ID_BITS: u32 = 10;
/// For each dimension: the trap temporary that has the workgroup's id, its first bit and its width.
const ARCHITECTED_IDS: [(u16, u32, u32); 3] = [(9, 0, 32), (7, 0, 16), (7, 16, 16)];
/// It has the workgroup's position in its cluster and then the last position, four bits each.
const CLUSTER_TTMP: u16 = 6;
/// Not zero if the launch has clusters.
const CLUSTER_ID: &str = "s_getreg_b32 {}, hwreg(HW_REG_IB_STS2, 6, 4)";
const SET_REPLAY_MODE: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1";

impl Builder {
    /// Whether the body has begun, so that nothing more can be declared.
    pub fn has_started(&self) -> bool {
        self.entry.started
    }

    /// Frees the registers of the workgroup and work-item ids, which cannot be used after this.
    pub fn release_ids(&mut self) -> Result {
        self.start()?;
        self.entry.workgroup_ids = Default::default();
        self.entry.workitem_ids = Default::default();
        Ok(())
    }

    /// Writes the prolog, unless that has been done.
    #[inline]
    pub(crate) fn start(&mut self) -> Result {
        if self.entry.started {
            Ok(())
        } else {
            self.prolog()
        }
    }

    #[cold]
    fn prolog(&mut self) -> Result {
        self.entry.started = true;
        let options = self.options.clone();
        self.remark(Comments::Verbose, || format!("{options:?}"))?;
        let dimensions = self.description.dimensions as usize;
        let user_sgprs = self.claim_user_sgprs()?;
        let is_architected = self.target.gpu.has(Capability::ArchitectedSgprs);
        for dimension in (0..dimensions).filter(|_| !is_architected) {
            let request = id_request(Request::scalar(Type::U32), "workgroup", dimension);
            let id = self.allocate(request.at(user_sgprs + dimension as u32))?;
            self.entry.workgroup_ids[dimension] = Some(id);
        }
        if self.machine.sets_replay_mode {
            self.asm(SET_REPLAY_MODE, &[])?;
        }
        if self.options.loading != Loading::Lazy {
            self.load_all_arguments()?;
        }
        for dimension in (0..dimensions).filter(|_| is_architected) {
            let id = self.architected_id(dimension)?;
            let request = id_request(Request::scalar(Type::U32), "workgroup", dimension);
            self.entry.workgroup_ids[dimension] = Some(self.define(request, id)?);
        }
        self.claim_workitem_ids()
    }

    fn trap_temporary(&mut self, first: u16) -> Result<Var> {
        let (file, count) = (RegisterFile::Ttmp, 1);
        let copy = self.allocate(Request::scalar(Type::U32))?;
        self.op(
            Operation::SMovB32,
            &operands![&copy, Registers { file, first, count }],
        )?;
        Ok(copy)
    }

    fn architected_id(&mut self, dimension: usize) -> Result<Expr> {
        let (register, first, width) = ARCHITECTED_IDS[dimension];
        let id = self.trap_temporary(register)?.extract(first, width);
        if !self.machine.clusters {
            return Ok(id);
        }
        // In a launch with clusters, the id is the cluster's.
        let cluster = self.trap_temporary(CLUSTER_TTMP)?;
        let [position, last] =
            [0, 12].map(|first| cluster.extract(first + 4 * dimension as u32, 4));
        let has_clusters = self.allocate(Request::scalar(Type::U32))?;
        self.asm(CLUSTER_ID, &operands![&has_clusters])?;
        Ok(has_clusters
            .equals(0)
            .select(&id, &id * last + &id + position))
    }

    fn claim_workitem_ids(&mut self) -> Result {
        let size = self.description.workgroup_size;
        let varying = (0..3).filter(|&dimension| size[dimension] > 1);
        let request = |dimension| id_request(Request::vector(Type::U32), "workitem", dimension);
        let is_packed = self.target.gpu.has(Capability::PackedWorkitemIds);
        if is_packed && size[1..] != [1, 1] {
            let packed = self.allocate(Request::vector(Type::U32).at(0))?;
            for dimension in varying {
                let id = packed.extract(PACKED_ID_BITS * dimension as u32, PACKED_ID_BITS);
                self.entry.workitem_ids[dimension] = Some(self.define(request(dimension), id)?);
            }
            return Ok(());
        }
        for dimension in varying {
            let id = self.allocate(request(dimension).at(dimension as u32))?;
            self.entry.workitem_ids[dimension] = Some(id);
        }
        Ok(())
    }

    /// The constant or the register that an id stands for. A lane's id is computed where it is used.
    pub(crate) fn resolve_builtin(&self, builtin: Builtin) -> Result<Expr> {
        let (description, entry) = (&self.description, &self.entry);
        let size = |dimension: u8| description.workgroup_size[usize::from(dimension)];
        let id = match builtin {
            Builtin::Lane => return Ok(Expr::builtin(builtin)),
            Builtin::WorkgroupSize(along) => return Ok(Expr::constant(size(along))),
            Builtin::WorkitemId(along) if size(along) == 1 => return Ok(Expr::constant(0u32)),
            Builtin::WorkgroupId(along) if u32::from(along) >= description.dimensions => {
                return Ok(Expr::constant(0u32));
            }
            Builtin::WorkitemId(along) => &entry.workitem_ids[usize::from(along)],
            Builtin::WorkgroupId(along) => &entry.workgroup_ids[usize::from(along)],
        };
        let released = || error!(Usage, "`{}` has been released", Expr::builtin(builtin));
        id.as_ref().map(Expr::from).ok_or_else(released)
    }
}

fn id_request(request: Request, kind: &str, dimension: usize) -> Request {
    request
        .named(format!("{kind}.{}", AXES[dimension]))
        .read_only()
}
