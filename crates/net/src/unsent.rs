//! Bytes that the kernel has not taken yet.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind, Write},
};

/// Small writes share a chunk up to this size, so that a backlog of them costs little more than its bytes.
const CHUNK: usize = 4096;

/// Every chunk ends where a message ends, so the queue can be cut short without cutting a message.
#[derive(Default)]
pub(crate) struct Unsent {
    chunks: VecDeque<Vec<u8>>,
    sent_of_first: usize,
    len: usize,
}

impl Unsent {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Writes whole messages at once if nothing waits, and keeps what the socket does not take.
    pub(crate) fn send(&mut self, socket: &mut impl Write, messages: &[u8]) -> io::Result<()> {
        let rest = if self.is_empty() { &messages[write_some(socket, messages)?..] } else { messages };
        self.len += rest.len();
        match self.chunks.back_mut() {
            _ if rest.is_empty() => {}
            Some(last) if last.len() + rest.len() <= CHUNK => last.extend_from_slice(rest),
            _ => self.chunks.push_back(rest.to_vec()),
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self, socket: &mut impl Write) -> io::Result<()> {
        while let Some(first) = self.chunks.front() {
            let written = write_some(socket, &first[self.sent_of_first..])?;
            self.sent_of_first += written;
            self.len -= written;
            if self.sent_of_first < first.len() {
                return Ok(());
            }
            self.chunks.pop_front();
            self.sent_of_first = 0;
        }
        *self = Self::default();
        Ok(())
    }

    /// Drops all but the chunk that is under way.
    pub(crate) fn abandon(&mut self) {
        self.chunks.truncate(1);
        self.len = self.chunks.front().map_or(0, |first| first.len() - self.sent_of_first);
    }
}

/// Goes on to `WouldBlock` after a short write, because only that makes every system report writability again.
fn write_some(socket: &mut impl Write, bytes: &[u8]) -> io::Result<usize> {
    let mut written = 0;
    while written < bytes.len() {
        match socket.write(&bytes[written..]) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(more) => written += more,
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Pipe {
        room: usize,
        taken: Vec<u8>,
    }

    impl Write for Pipe {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let count = bytes.len().min(self.room);
            self.room -= count;
            self.taken.extend_from_slice(&bytes[..count]);
            if count == 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(count) }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn an_abandoned_backlog_ends_on_a_whole_message() {
        let (mut unsent, mut pipe) = (Unsent::default(), Pipe { room: 1000, ..Pipe::default() });
        for message in 1..=3 {
            unsent.send(&mut pipe, &[message; 3000]).unwrap();
        }
        pipe.room = 2500;
        unsent.flush(&mut pipe).unwrap();
        assert_eq!(unsent.len(), 5500);
        unsent.abandon();
        unsent.send(&mut pipe, b"bye").unwrap();
        pipe.room = usize::MAX;
        unsent.flush(&mut pipe).unwrap();
        assert!(unsent.is_empty());
        assert_eq!(pipe.taken, [&[1; 3000][..], &[2; 3000], b"bye"].concat());
    }
}
