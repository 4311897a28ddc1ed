//! Asks the admin port what an open inspector does, with a player selected.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::workload::ZONE;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Every `Poll` in `clients/web/inspector` that runs then, with its period in milliseconds.
fn polls(player: u64) -> [(String, u64); 6] {
    [
        ("server".into(), 1000),
        ("zones?limit=101&search=".into(), 1000),
        (format!("zones?id={ZONE}"), 1000),
        (format!("zones/{ZONE}?walls=false"), 1000),
        (format!("zones/{ZONE}/entities"), 250),
        (format!("zones/{ZONE}/entities/{player}"), 250),
    ]
}

/// One connection, kept alive as a browser's is.
struct Client {
    address: SocketAddr,
    stream: BufReader<TcpStream>,
}

impl Client {
    fn connect(address: SocketAddr) -> io::Result<Self> {
        let stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        Ok(Self { address, stream: BufReader::new(stream) })
    }

    /// Returns the status line.
    fn ask(&mut self, path: &str) -> io::Result<String> {
        let request = format!("GET /api/{path} HTTP/1.1\r\nHost: {}\r\n\r\n", self.address);
        self.stream.get_mut().write_all(request.as_bytes())?;
        self.line()
    }

    fn line(&mut self) -> io::Result<String> {
        self.stream.by_ref().lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
    }

    fn get(&mut self, path: &str) -> Result<Vec<u8>> {
        // The server closes a connection after a minute.
        let status = self.ask(path).or_else(|_| {
            *self = Self::connect(self.address)?;
            self.ask(path)
        })?;
        let mut length = None;
        while let Some((name, value)) = self.line()?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = Some(value.trim().parse()?);
            }
        }
        let mut body = vec![0; length.context("an answer has no Content-Length")?];
        self.stream.read_exact(&mut body)?;
        ensure!(status.starts_with("HTTP/1.1 200"), "{status}: {}", String::from_utf8_lossy(&body));
        Ok(body)
    }

    /// Returns the share of the requests due that were made. It parses nothing, to leave its core to the players.
    fn poll(mut self, path: &str, period: Duration, stop: &Receiver<()>) -> Result<f64> {
        let (born, mut answers) = (Instant::now(), 0.0);
        loop {
            let start = Instant::now();
            self.get(path).with_context(|| format!("GET /api/{path}"))?;
            answers += 1.0;
            let rest = period.saturating_sub(start.elapsed()).max(period / 4);
            if stop.recv_timeout(rest) != Err(RecvTimeoutError::Timeout) {
                return Ok(answers / born.elapsed().div_duration_f64(period));
            }
        }
    }
}

/// Each poll has a thread, which ends when its sender is dropped.
pub struct Inspector(Vec<(Sender<()>, JoinHandle<Result<f64>>)>);

impl Inspector {
    pub fn open(address: SocketAddr) -> Result<Self> {
        let answer: Value = serde_json::from_slice(&Client::connect(address)?.get(&format!("zones/{ZONE}/entities"))?)?;
        let player = answer["entities"].as_array().into_iter().flatten().find(|entity| entity["player"] == true);
        let player = player.and_then(|player| player["id"].as_u64()).context("there is no player to select")?;
        let start = |(path, period_ms): (String, u64)| {
            let (client, (stop, stopped)) = (Client::connect(address)?, mpsc::channel());
            Ok((stop, thread::spawn(move || client.poll(&path, Duration::from_millis(period_ms), &stopped))))
        };
        polls(player).into_iter().map(start).collect::<Result<_>>().map(Self)
    }

    /// Returns the least share of its requests that a poll made.
    pub fn close(self) -> Result<f64> {
        let threads: Vec<_> = self.0.into_iter().map(|(_stop, thread)| thread).collect();
        threads
            .into_iter()
            .try_fold(1.0, |least: f64, thread| Ok(least.min(thread.join().map_err(|_| anyhow!("a poll panicked"))??)))
    }
}
