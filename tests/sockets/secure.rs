//! Certificates, a TLS client, and a server whose log can be read.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream},
    process::{Child, Command, Stdio},
};

use rcgen::{CertifiedKey, KeyPair};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned, SupportedProtocolVersion};
use sightgrid::protocol::{ServerMessage, disconnect::Reason};
use tempfile::TempDir;

use crate::support::*;

pub const TLS: &str = "tls.certificate = 'chain.pem'\ntls.key = 'key.pem'\n";

pub type Secure = StreamOwned<ClientConnection, TcpStream>;

pub struct Identity(CertifiedKey<KeyPair>);

impl Identity {
    pub fn new() -> Self {
        Self(rcgen::generate_simple_self_signed(["localhost".into()]).unwrap())
    }

    pub fn chain(&self) -> String {
        self.0.cert.pem()
    }

    pub fn key(&self) -> String {
        self.0.signing_key.serialize_pem()
    }

    /// A folder with both files and `world.toml`.
    pub fn folder(&self, keys: &str) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        let world = config(&format!("{keys}\nserver.web = '127.0.0.1:0'"), "");
        for (name, text) in [("chain.pem", self.chain()), ("key.pem", self.key()), ("world.toml", world)] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        folder
    }

    /// A client that trusts only this identity, and has sent nothing yet.
    pub fn client(&self, versions: &[&'static SupportedProtocolVersion]) -> ClientConnection {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.cert.der().clone()).unwrap();
        #[allow(deprecated, reason = "the server's own provider")]
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder = builder.with_protocol_versions(versions).unwrap().with_root_certificates(roots);
        ClientConnection::new(builder.with_no_client_auth().into(), "localhost".try_into().unwrap()).unwrap()
    }

    pub fn over(&self, socket: TcpStream) -> Secure {
        StreamOwned::new(self.client(rustls::ALL_VERSIONS), socket)
    }
}

/// The binary, run from outside its configuration's folder.
pub struct Host {
    child: Child,
    pub tcp: SocketAddr,
    pub web: SocketAddr,
    pub identity: Identity,
    pub folder: TempDir,
}

pub fn sightgrid(verb: &str, folder: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sightgrid"));
    command.args([verb, "--config"]).arg(folder.path().join("world.toml")).env("RUST_LOG", "info");
    command
}

impl Host {
    pub fn start(keys: &str) -> Self {
        let identity = Identity::new();
        let folder = identity.folder(keys);
        let log = File::create(folder.path().join("log")).unwrap();
        let mut child = sightgrid("serve", &folder).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = |name| line.split(' ').find_map(|word| word.strip_prefix(name)).unwrap().parse().unwrap();
        Self { child, tcp: address("tcp="), web: address("web="), identity, folder }
    }

    pub fn secure(&self) -> Secure {
        self.identity.over(dial(self.tcp, b""))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

pub fn dial(address: SocketAddr, first: &[u8]) -> TcpStream {
    let mut peer = Peer::connect(address);
    peer.write(first);
    peer.socket
}

/// What came before the server closed or reset the connection.
pub fn until_closed(mut socket: TcpStream) -> Vec<u8> {
    let mut heard = Vec::new();
    if let Err(error) = socket.read_to_end(&mut heard) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    heard
}

pub fn hear(stream: &mut impl Read) -> io::Result<(u32, Say)> {
    let message: ServerMessage = sightgrid_test_kit::wire::read(stream)?;
    Ok((message.request_id, message.body.unwrap()))
}

pub fn is_answered(stream: &mut (impl Read + Write)) -> bool {
    match stream.write_all(&frame(1, ping())).and_then(|()| hear(stream)) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => panic!("neither answered nor closed"),
        result => matches!(result, Ok((1, Say::Pong(_)))),
    }
}

/// rustls reports an end without `close_notify` as an error.
pub fn last_words(stream: &mut impl Read) -> Reason {
    loop {
        if let (_, Say::Disconnect(last)) = hear(stream).unwrap() {
            assert_eq!(stream.read(&mut [0]).unwrap(), 0);
            return last.reason();
        }
    }
}
