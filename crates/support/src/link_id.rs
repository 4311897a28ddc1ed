/// A transport is the way in which a client's messages travel, with or without TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Tcp,
    WebSocket,
}

/// A `LinkId` names one connection. A closed connection's id never names a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId {
    pub lane: u16,
    pub index: u32,
    pub generation: u32,
}

impl LinkId {
    /// Returns which of the event loops holds the connection, counted from zero.
    pub fn lane(self) -> usize {
        self.lane.into()
    }
}
