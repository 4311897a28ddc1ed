//! WebSocket frames. tungstenite reads and writes their headers; the buffers are the loop's own, so that a
//! connection that is idle holds none.

use std::io::Cursor;

use sightgrid_protocol::framing::FrameError;
use tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Control, Data, OpCode},
};

use super::framer::Unit;

const MAX_CONTROL_BYTES: u64 = 125;
const NORMAL_CLOSURE: [u8; 2] = 1000_u16.to_be_bytes();

#[derive(Default)]
pub(crate) struct WebSocket {
    /// If a message comes in several frames, this holds what has come of it.
    fragments: Option<Vec<u8>>,
}

impl WebSocket {
    /// Unmasks the first frame in place, if it is whole, and returns its size with what it holds.
    pub(crate) fn take<'a>(
        &mut self,
        input: &'a mut [u8],
        limit: usize,
    ) -> Result<Option<(usize, Unit<'a>)>, FrameError> {
        let mut cursor = Cursor::new(&*input);
        let header =
            FrameHeader::parse(&mut cursor).map_err(|_| FrameError::WebSocket("a frame has an unknown opcode"))?;
        let Some((header, length)) = header else { return Ok(None) };
        let mask = header.mask.ok_or(FrameError::WebSocket("a client must mask its frames"))?;
        self.check(&header, length, limit)?;
        let start = cursor.position() as usize;
        let Some(payload) = input[start..].get_mut(..length as usize) else { return Ok(None) };
        for (n, byte) in payload.iter_mut().enumerate() {
            *byte ^= mask[n % 4];
        }
        let size = start + payload.len();
        let unit = match header.opcode {
            OpCode::Control(Control::Ping) => Unit::Ping(payload),
            OpCode::Control(Control::Pong) => Unit::Pong,
            OpCode::Control(_) => Unit::Close,
            OpCode::Data(_) if header.is_final && self.fragments.is_none() => Unit::Message((&*payload).into()),
            OpCode::Data(_) => {
                self.fragments.get_or_insert_default().extend_from_slice(payload);
                if header.is_final {
                    Unit::Message(self.fragments.take().unwrap_or_default().into())
                } else {
                    Unit::Fragment
                }
            }
        };
        Ok(Some((size, unit)))
    }

    fn check(&self, header: &FrameHeader, length: u64, limit: usize) -> Result<(), FrameError> {
        let problem = match (header.opcode, &self.fragments) {
            _ if header.rsv1 || header.rsv2 || header.rsv3 => "no extension was agreed",
            (OpCode::Control(_), _) if header.is_final && length <= MAX_CONTROL_BYTES => return Ok(()),
            (OpCode::Control(_), _) => "a control frame must be whole, and 125 bytes at most",
            (OpCode::Data(Data::Binary), None) | (OpCode::Data(Data::Continue), Some(_)) => {
                let length = length.saturating_add(self.fragments.as_ref().map_or(0, Vec::len) as u64);
                return if length > limit as u64 { Err(FrameError::TooLarge { length, limit }) } else { Ok(()) };
            }
            (OpCode::Data(Data::Text), _) => "messages must be binary, not text",
            (OpCode::Data(_), _) => "a message's fragments are out of order",
        };
        Err(FrameError::WebSocket(problem))
    }
}

pub(crate) fn put_message(output: &mut Vec<u8>, message: &[u8]) {
    put(output, OpCode::Data(Data::Binary), message);
}

pub(crate) fn put_ping(output: &mut Vec<u8>) {
    put(output, OpCode::Control(Control::Ping), &[]);
}

pub(crate) fn put_pong(output: &mut Vec<u8>, ping: &[u8]) {
    put(output, OpCode::Control(Control::Pong), ping);
}

/// The reason, if there is one, is in the message before.
pub(crate) fn put_close(output: &mut Vec<u8>) {
    put(output, OpCode::Control(Control::Close), &NORMAL_CLOSURE);
}

fn put(output: &mut Vec<u8>, opcode: OpCode, payload: &[u8]) {
    FrameHeader { opcode, ..FrameHeader::default() }.format(payload.len() as u64, output).expect("a Vec grows");
    output.extend_from_slice(payload);
}
