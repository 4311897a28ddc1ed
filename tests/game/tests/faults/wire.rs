//! A bare connection. A real client would hide the moves between nodes, and would not try a token that is spent.

use std::{io, net::SocketAddr, time::Duration};

use sightgrid::{protocol::Transfer, view::View};
use sightgrid_test_kit::peer::{Peer, Reply, Request, follow};

/// Longer than any fault, so that a client is still there to hear what its node says afterwards.
const SILENCE: Duration = Duration::from_secs(30);

/// Why a connection is over.
pub enum End {
    Moved(Box<Transfer>),
    Lost(String),
}

impl From<io::Error> for End {
    fn from(error: io::Error) -> Self {
        Self::Lost(if error.kind() == io::ErrorKind::WouldBlock { "silence" } else { "a closed socket" }.into())
    }
}

pub struct Wire {
    peer: Peer,
    pub view: Option<View>,
}

impl Wire {
    pub fn connect(address: SocketAddr) -> Result<Self, End> {
        let peer = Peer::connect(address)?;
        peer.socket.set_read_timeout(Some(SILENCE))?;
        Ok(Self { peer, view: None })
    }

    pub fn ask(&mut self, request: Request) -> Result<Reply, End> {
        self.peer.send([request])?;
        loop {
            let (request_id, reply) = self.hear()?;
            if request_id == self.peer.last_request_id {
                return Ok(reply);
            }
        }
    }

    pub fn hear(&mut self) -> Result<(u32, Reply), End> {
        match self.peer.hear()? {
            (_, Reply::Disconnect(disconnect)) => Err(End::Lost(disconnect.reason().as_str_name().into())),
            (_, Reply::Transfer(transfer)) if !transfer.address.is_empty() => Err(End::Moved(transfer.into())),
            (request_id, reply) => {
                follow(&mut self.view, &reply);
                Ok((request_id, reply))
            }
        }
    }
}
