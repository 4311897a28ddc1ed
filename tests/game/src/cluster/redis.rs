use std::{
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpStream},
    process::{Child, Command, Stdio},
};

use super::{Port, eventually};

/// A Redis or Valkey server that keeps nothing on disk.
pub struct Redis {
    port: Port,
    process: Option<Child>,
}

impl Redis {
    pub(super) fn new() -> Self {
        let mut redis = Self { port: Port::reserve(), process: None };
        redis.restart();
        redis
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn flush(&self) {
        assert_eq!(self.ask("FLUSHALL").as_deref(), Some("+OK"));
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            process.wait().unwrap();
        }
    }

    /// Stops it if it runs. It comes back empty, on the same port.
    pub fn restart(&mut self) {
        self.stop();
        let arguments = ["--bind", "127.0.0.1", "--save", "", "--port", &self.address().port().to_string()];
        let spawn = |program| Command::new(program).args(arguments).stdout(Stdio::null()).spawn();
        self.process = Some(spawn("redis-server").or_else(|_| spawn("valkey-server")).expect("Redis or Valkey"));
        eventually("Redis to start", || self.ask("PING").filter(|reply| reply == "+PONG"));
    }

    /// The first line of the reply to a command, such as `:3` for `DBSIZE`.
    pub fn ask(&self, command: &str) -> Option<String> {
        let mut stream = TcpStream::connect(self.address()).ok()?;
        stream.write_all(format!("{command}\r\n").as_bytes()).ok()?;
        BufReader::new(stream).lines().next()?.ok()
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.stop();
    }
}
