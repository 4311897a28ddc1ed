//! Follows a `Transfer` to another node, and repeats a `Join` while its zone is between nodes.

use sightgrid_protocol as protocol;
use sightgrid_protocol::{
    ClientMessage, Transfer, client_message::Body as Request, error::Code, login::Credential, server_message::Body,
};

use super::{Session, resume::Phase};
use crate::{Error, Notification};

const MAX_HOPS: u32 = 8;
/// With a ping a second, longer than a zone is without a host, and shorter than a `Client` waits for a reply.
pub(super) const JOIN_RETRIES: u32 = 8;

/// What the caller hears once the session is on the other node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrival {
    Quiet,
    Transferred,
}

/// How the latest `Join` is getting on.
#[derive(Default)]
pub(super) struct Joining {
    pub hops: u32,
    pub retries_left: u32,
    /// The id of one that got `UNAVAILABLE`, and goes again at the next `Pong`: a session has no other clock.
    pub parked: Option<u32>,
}

impl Session {
    /// Returns what ends this connection.
    pub(super) fn follow(&mut self, id: u32, transfer: &Transfer, notify: &mut impl FnMut(Notification)) -> Error {
        let is_secure = |address: &str| address.starts_with("tls://") || address.starts_with("wss://");
        if self.route.address().is_some_and(is_secure) && !is_secure(&transfer.address) {
            return Error::breach(format_args!("a Transfer from TLS to {}, which has none", transfer.address));
        }
        let Some(login) = self.login.as_mut().filter(|_| !transfer.token.is_empty()) else {
            return Error::breach("a Transfer to another node without a token, or before a login");
        };
        login.credential = Some(Credential::Token(transfer.token.clone()));
        self.route.go_to(&transfer.address);
        self.ledger.unsend();

        let same_zone = transfer.only_connection || transfer.zone.as_ref().is_some_and(|it| it.id == self.zone_id);
        let is_rejoining = self.phase == Phase::Joining && same_zone;
        let answers_join = is_rejoining || self.ledger.join(id).is_some();
        // A caller whose Join is on its way must not be told to send another.
        self.trip.arrival = match (self.ledger.has_join() || transfer.only_connection, &self.view) {
            _ if is_rejoining => None,
            (true, None) => Some(Arrival::Quiet),
            _ => Some(Arrival::Transferred),
        };
        self.joining.hops = if answers_join { self.joining.hops + 1 } else { 0 };
        if self.joining.hops > MAX_HOPS {
            // The session has left this node all the same, so only the Join is given up.
            self.joining.hops = 0;
            let refusal = refusal(Code::Unavailable, "the zone was on none of the nodes that the Join was sent to");
            if is_rejoining {
                notify(self.shut_out(&refusal));
            } else {
                self.ledger.forget(id);
                notify(Notification::Reply { request_id: id, result: Err(refusal) });
            }
        }
        Error::Moved(transfer.address.clone())
    }

    /// Only now is the caller told, so that it hears of the zone that a `Join` really leads to.
    pub(super) fn arrive(&mut self, how: Arrival, at: &protocol::LoggedIn, notify: &mut impl FnMut(Notification)) {
        if how == Arrival::Transferred {
            notify(self.transferred(at));
        }
        for request_id in self.ledger.take_zone_requests() {
            let result = Err(refusal(Code::NotInZone, "the player was transferred before this took effect"));
            notify(Notification::Reply { request_id, result });
        }
    }

    pub(super) fn transferred(&mut self, logged_in: &protocol::LoggedIn) -> Notification {
        self.leave_zone(Notification::Transferred(Transfer { zone: logged_in.zone.clone(), ..Default::default() }))
    }

    /// Returns true for a refusal that the caller is not to hear, because the `Join` will be sent again.
    pub(super) fn mind_join(&mut self, request_id: u32, body: &Body) -> bool {
        match body {
            Body::Pong(_) => match self.joining.parked.take() {
                Some(0) if self.phase == Phase::Joining => self.rejoin(),
                Some(id) => self.ledger.join(id).cloned().into_iter().for_each(|join| self.write(join)),
                None => {}
            },
            Body::Joined(_) => self.joining = Joining::default(),
            Body::Error(refusal) if self.phase == Phase::Joining || self.ledger.join(request_id).is_some() => {
                let joining = &mut self.joining;
                if refusal.code() == Code::Unavailable && joining.retries_left > 0 && joining.parked.is_none() {
                    (joining.retries_left, joining.parked) = (joining.retries_left - 1, Some(request_id));
                    return true;
                }
                (joining.hops, joining.retries_left) = (0, 0);
            }
            _ => {}
        }
        false
    }

    pub(super) fn rejoin(&mut self) {
        self.phase = Phase::Joining;
        // Naming the zone would undo a transfer that happens just now.
        self.write(ClientMessage { request_id: 0, body: Some(Request::Join(protocol::Join::default())) });
    }
}

fn refusal(code: Code, detail: &str) -> protocol::Error {
    protocol::Error { code: code.into(), detail: detail.into(), ..Default::default() }
}
