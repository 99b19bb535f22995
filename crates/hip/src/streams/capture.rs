//! Streams whose work goes into a graph and is not done.

use super::{Handle, STATE, State};
use crate::error::{Result, Status};
use crate::graph::{self, Step};
use crate::runtime::new_handle;

pub(super) struct Capture {
    origin: Handle,
    graph: u64,
    /// Whether something was asked for that a graph cannot hold.
    is_spoilt: bool,
}

/// A stream's part in a capture.
pub(super) struct Member {
    pub capture: u64,
    /// What its next node depends on.
    pub last_nodes: Vec<u64>,
}

/// What `hipStreamGetCaptureInfo` tells of a stream that is capturing.
pub struct CaptureState {
    pub id: u64,
    pub graph: u64,
    pub is_spoilt: bool,
    pub last_nodes: Vec<u64>,
}

pub fn begin_capture(stream: Handle) -> Result {
    let mut state = STATE.lock();
    let origin = state.resolve(stream)?;
    let stream = state.stream(origin);
    Status::CAPTURE_UNSUPPORTED.unless(!stream.is_null_stream)?;
    Status::ILLEGAL_STATE.unless(stream.capture.is_none())?;
    let capture = new_handle();
    stream.capture = Some(Member {
        capture,
        last_nodes: Vec::new(),
    });
    let graph = graph::create();
    state.captures.insert(
        capture,
        Capture {
            origin,
            graph,
            is_spoilt: false,
        },
    );
    Ok(())
}

/// Gives the graph.
pub fn end_capture(stream: Handle) -> Result<u64> {
    let mut state = STATE.lock();
    let stream = state.resolve(stream)?;
    let member = state.streams[&stream]
        .capture
        .as_ref()
        .ok_or(Status::ILLEGAL_STATE)?;
    let (id, last_nodes) = (member.capture, member.last_nodes.clone());
    Status::CAPTURE_UNMATCHED.unless(state.captures[&id].origin == stream)?;
    let Capture {
        graph, is_spoilt, ..
    } = state.captures.remove(&id).expect("it has members");
    let mut loose_ends = Vec::new();
    for stream in state.streams.values_mut() {
        let member = stream.capture.take_if(|member| member.capture == id);
        loose_ends.extend(member.into_iter().flat_map(|member| member.last_nodes));
    }
    drop(state);
    let joined = graph::with(graph, |graph| Ok(graph.ancestors_of(&last_nodes)))?;
    let outcome = Status::CAPTURE_INVALIDATED
        .unless(!is_spoilt)
        .and(Status::CAPTURE_UNJOINED.unless(loose_ends.iter().all(|node| joined.contains(node))));
    outcome
        .map(|()| graph)
        .inspect_err(|_| _ = graph::destroy(graph))
}

pub fn capture_state(stream: Handle) -> Result<Option<CaptureState>> {
    let mut state = STATE.lock();
    let stream = state.resolve(stream)?;
    Ok(state.streams[&stream].capture.as_ref().map(|member| {
        let capture = &state.captures[&member.capture];
        CaptureState {
            id: member.capture,
            graph: capture.graph,
            is_spoilt: capture.is_spoilt,
            last_nodes: member.last_nodes.clone(),
        }
    }))
}

/// Adds a node to the graph that `stream` is capturing.
pub fn record_step(stream: Handle, step: Step) -> Result {
    let mut state = STATE.lock();
    let stream = state.resolve(stream)?;
    state.capture_step(stream, step)
}

impl State {
    pub(super) fn capture_step(&mut self, stream: Handle, step: Step) -> Result {
        let stream = self.streams.get_mut(&stream);
        let member = stream
            .and_then(|it| it.capture.as_mut())
            .ok_or(Status::ILLEGAL_STATE)?;
        let capture = &self.captures[&member.capture];
        Status::CAPTURE_INVALIDATED.unless(!capture.is_spoilt)?;
        member.last_nodes = vec![graph::add_node(capture.graph, step, &member.last_nodes)?];
        Ok(())
    }

    /// Has `stream` go on after `nodes` of a capture, unless that has ended.
    pub(super) fn join_capture(&mut self, stream: Handle, capture: u64, nodes: Vec<u64>) -> Result {
        if !self.captures.contains_key(&capture) {
            return Ok(());
        }
        let stream = self.stream(stream);
        Status::CAPTURE_IMPLICIT.unless(!stream.is_null_stream)?;
        let member = stream.capture.get_or_insert(Member {
            capture,
            last_nodes: Vec::new(),
        });
        Status::CAPTURE_MERGE.unless(member.capture == capture)?;
        member.last_nodes.extend(nodes);
        member.last_nodes.sort_unstable();
        member.last_nodes.dedup();
        Ok(())
    }

    /// Nothing can wait for work that is only being recorded.
    pub(super) fn refuse_if_capturing(&mut self, stream: Handle) -> Result {
        let capture = self.streams[&stream].capture.as_ref().map(|it| it.capture);
        self.spoil(capture, Status::CAPTURE_UNSUPPORTED)
    }

    /// Work in the null stream would have to wait for the blocking streams.
    pub(super) fn refuse_to_join_captures(&mut self, stream: Handle) -> Result {
        let own = &self.streams[&stream];
        let mut tied = self
            .streams
            .values()
            .filter(|it| own.is_null_stream && own.is_tied_to(it));
        let capture = tied.find_map(|it| it.capture.as_ref()).map(|it| it.capture);
        self.spoil(capture, Status::CAPTURE_IMPLICIT)
    }

    fn spoil(&mut self, capture: Option<u64>, why: Status) -> Result {
        match capture.and_then(|id| self.captures.get_mut(&id)) {
            Some(capture) => {
                capture.is_spoilt = true;
                Err(why)
            }
            None => Ok(()),
        }
    }
}
