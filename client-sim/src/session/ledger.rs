//! The requests that a resume may have to send again.

use std::collections::VecDeque;

use prost::Message;

use super::MOST_UNSENT;
use crate::Error;
use crate::protocol::{ClientMessage, client_message::Body};

const MOST_REQUESTS: usize = 4096;

/// Unanswered requests, and what was queued during a resume, oldest first.
#[derive(Default)]
pub(super) struct Ledger {
    messages: VecDeque<ClientMessage>,
    bytes: usize,
}

impl Ledger {
    pub fn keep(&mut self, message: ClientMessage) -> Result<(), Error> {
        let bytes = self.bytes + message.encoded_len();
        if bytes > MOST_UNSENT || self.messages.len() == MOST_REQUESTS {
            return Err(Error::Backlog);
        }
        self.bytes = bytes;
        self.messages.push_back(message);
        Ok(())
    }

    pub fn forget(&mut self, request_id: u32) {
        if let Some(index) = self.messages.iter().position(|message| message.request_id == request_id) {
            self.bytes -= self.messages.remove(index).map_or(0, |message| message.encoded_len());
        }
    }

    pub fn has_logout(&self) -> bool {
        self.messages.iter().any(|message| matches!(message.body, Some(Body::Logout(_))))
    }

    /// Takes out the requests that took effect, and whose replies will never come.
    pub fn take_lost(&mut self, last_request_id: u32) -> Vec<ClientMessage> {
        // Ids wrap.
        let took_effect = |message: &ClientMessage| {
            message.request_id != 0 && last_request_id.wrapping_sub(message.request_id).cast_signed() >= 0
        };
        let last_leave = self.messages.iter().rposition(|message| is_leave(message) && took_effect(message));
        let is_lost = |(index, message): &(usize, &ClientMessage)| match message.body {
            // These change nothing, so they can be asked again.
            Some(Body::Ping(_) | Body::ListRooms(_)) => false,
            // The new connection needs a Join of its own, and gets the same entity from it.
            Some(Body::Join(_)) => Some(*index) < last_leave,
            _ => took_effect(message),
        };
        let lost: Vec<_> = self.messages.iter().enumerate().filter(is_lost).map(|(_, it)| it.clone()).collect();
        lost.iter().for_each(|message| self.forget(message.request_id));
        lost
    }

    /// All that is to be sent now. Those with an id stay until they are answered.
    pub fn replay(&mut self) -> VecDeque<ClientMessage> {
        let all = self.messages.clone();
        self.messages.retain(|message| message.request_id != 0);
        self.bytes = self.messages.iter().map(Message::encoded_len).sum();
        all
    }
}

pub(super) fn is_leave(message: &ClientMessage) -> bool {
    matches!(message.body, Some(Body::Leave(_)))
}
