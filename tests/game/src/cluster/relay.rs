use std::{
    io::{Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread::{self, JoinHandle},
};

use super::Port;

/// The network between one node and one store.
pub struct Relay {
    port: Port,
    shared: Arc<Shared>,
}

struct Shared {
    store: SocketAddr,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// `None` while the link is cut.
    acceptor: Option<JoinHandle<()>>,
    /// What a connection must have sent to be held up. The empty text holds up all of them, both ways.
    stalled: Option<&'static str>,
    connections: Vec<Arc<[TcpStream; 2]>>,
    hung: Vec<Arc<[TcpStream; 2]>>,
    rewrites: Vec<Rewrite>,
}

struct Rewrite {
    from: String,
    to: String,
    count: usize,
}

impl Relay {
    pub(super) fn new(store: SocketAddr) -> Self {
        let shared = Arc::new(Shared { store, state: Mutex::default(), changed: Condvar::new() });
        let relay = Self { port: Port::reserve(), shared };
        relay.restore();
        relay
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// Closes every connection, and refuses new ones.
    pub fn cut(&self) {
        let mut state = self.shared.state();
        let Some(acceptor) = state.acceptor.take() else { return };
        state.connections.drain(..).for_each(|ends| close(&ends));
        state.stalled = None;
        drop(state);
        self.shared.changed.notify_all();
        // Nothing else wakes it.
        let _ = TcpStream::connect(self.address());
        acceptor.join().unwrap();
    }

    /// Holds back all that either end sends, even that it has closed, until [`restore`](Self::restore).
    pub fn stall(&self) {
        self.shared.state().stalled = Some("");
    }

    /// Silences the connections that are open now for good, as a hung proxy does. New ones work.
    pub fn hang(&self) {
        let mut state = self.shared.state();
        state.hung = state.connections.clone();
    }

    pub fn restore(&self) {
        self.restore_except(None);
    }

    /// Stalls only the connections that have `text` among the first things that they send.
    pub fn restore_except(&self, text: Option<&'static str>) {
        let mut state = self.shared.state();
        state.stalled = text;
        state.acceptor.get_or_insert_with(|| {
            // A process that another thread is starting can hold the old listener for a moment.
            let listener = super::eventually("the relay's port", || TcpListener::bind(self.address()).ok());
            let shared = self.shared.clone();
            thread::spawn(move || shared.accept(&listener))
        });
        self.shared.changed.notify_all();
    }

    /// Replaces a text in what the node sends from now on. `to` is padded with blanks, so that no length changes.
    pub fn rewrite(&self, from: &str, to: &str) {
        assert!(to.len() <= from.len());
        self.shared.state().rewrites.push(Rewrite { from: from.into(), to: format!("{to:0$}", from.len()), count: 0 });
    }

    /// How often `from` has been replaced.
    pub fn rewritten(&self, from: &str) -> usize {
        self.shared.state().rewrites.iter().filter(|rewrite| rewrite.from == from).map(|rewrite| rewrite.count).sum()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for node in listener.incoming() {
            let mut state = self.state();
            if state.acceptor.is_none() {
                return;
            }
            let (Ok(node), Ok(store)) = (node, TcpStream::connect(self.store)) else { continue };
            let ends = Arc::new([node, store]);
            state.connections.push(ends.clone());
            for from in 0..2 {
                let (shared, ends) = (self.clone(), ends.clone());
                thread::spawn(move || {
                    shared.carry(&ends[from], &ends[1 - from], from == 0);
                    close(&ends);
                    shared.state().connections.retain(|other| !Arc::ptr_eq(other, &ends));
                });
            }
        }
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream, is_from_node: bool) {
        let _ = to.set_nodelay(true);
        let (mut buffer, mut opening) = (vec![0; 1 << 16], String::new());
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            if is_from_node && opening.len() < 8192 {
                opening += &String::from_utf8_lossy(&buffer[..count]);
            }
            let is_held = |state: &mut State| state.stalled.is_some_and(|text| opening.contains(text));
            let mut state = self.changed.wait_while(self.state(), is_held).unwrap();
            if is_from_node {
                state.rewrites.iter_mut().for_each(|rewrite| rewrite.apply(&mut buffer[..count]));
            }
            let is_hung = state.hung.iter().any(|ends| ends.iter().any(|end| std::ptr::eq(end, to)));
            drop(state);
            if count == 0 || (!is_hung && to.write_all(&buffer[..count]).is_err()) {
                return;
            }
        }
    }
}

impl Rewrite {
    /// A statement is prepared in one small write, so no match is split between reads.
    fn apply(&mut self, mut bytes: &mut [u8]) {
        while let Some(at) = bytes.windows(self.from.len()).position(|window| window == self.from.as_bytes()) {
            let found;
            (found, bytes) = bytes[at..].split_at_mut(self.from.len());
            found.copy_from_slice(self.to.as_bytes());
            self.count += 1;
        }
    }
}

fn close(ends: &[TcpStream; 2]) {
    ends.iter().for_each(|end| _ = end.shutdown(Shutdown::Both));
}
