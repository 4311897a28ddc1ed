//! Whole messages on any stream, at either end of a connection. No read takes a byte of the next message.

use std::io::{self, ErrorKind, Read, Write};

use prost::Message;

pub fn write(mut stream: impl Write, message: &impl Message) -> io::Result<()> {
    stream.write_all(&message.encode_length_delimited_to_vec())
}

pub fn read<M: Message + Default>(stream: impl Read) -> io::Result<M> {
    Ok(M::decode_length_delimited(&read_frame(stream, &mut Vec::new())?[..])?)
}

/// Returns the next message's bytes, with its length in front. After a timeout, `partial` keeps what has come of it.
///
/// The error is `UnexpectedEof` only if the other end has closed between two messages.
pub fn read_frame(mut stream: impl Read, partial: &mut Vec<u8>) -> io::Result<Vec<u8>> {
    loop {
        let mut body = &partial[..];
        let has_length = body.iter().any(|byte| byte & 0x80 == 0);
        let missing = if has_length { prost::decode_length_delimiter(&mut body)? - body.len() } else { 1 };
        if missing == 0 {
            return Ok(std::mem::take(partial));
        }
        if stream.by_ref().take(missing as u64).read_to_end(partial)? == 0 {
            let kind = if partial.is_empty() { ErrorKind::UnexpectedEof } else { ErrorKind::ConnectionAborted };
            return Err(kind.into());
        }
    }
}
