//! The server's certificate and key, read again when their files change.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use rustls::{ServerConfig, server::NoServerSessionStorage};
use sightgrid_support::{ThrottledLog, crypto, pem};

const CHECK_PERIOD: Duration = Duration::from_secs(1);

/// This says what is wrong with one of the two files. It never quotes them, because either may hold the key.
#[derive(Debug, thiserror::Error)]
pub enum BadFile {
    #[error("{0}")]
    Certificate(String),
    #[error("{0}")]
    Key(String),
}

/// Each file's time and size tell whether it has changed.
type Stamps = [Option<(SystemTime, u64)>; 2];

pub struct Certificate {
    chain: PathBuf,
    key: PathBuf,
    config: Arc<ServerConfig>,
    loaded: Stamps,
    refused: Option<Stamps>,
    next_check: Instant,
    failing: ThrottledLog,
}

impl Certificate {
    pub fn load(chain: PathBuf, key: PathBuf) -> Result<Self, BadFile> {
        let loaded = stamps(&chain, &key);
        let config = configure(&chain, &key)?;
        Ok(Self {
            chain,
            key,
            config,
            loaded,
            refused: None,
            next_check: Instant::now(),
            failing: ThrottledLog::default(),
        })
    }

    /// Returns the newest pair that was good.
    pub(crate) fn current(&mut self) -> Arc<ServerConfig> {
        let now = Instant::now();
        if now >= self.next_check {
            self.next_check = now + CHECK_PERIOD;
            self.reload_if_changed();
        }
        self.config.clone()
    }

    fn reload_if_changed(&mut self) {
        let found = stamps(&self.chain, &self.key);
        if found == self.loaded {
            return;
        }
        match configure(&self.chain, &self.key) {
            Ok(config) => {
                self.config = config;
                self.loaded = found;
                self.refused = None;
                log::info!("reloaded the certificate {}", self.chain.display());
            }
            // Refused files are still tried, because mending their permissions leaves their stamps alone.
            Err(_) if self.refused == Some(found) => {}
            Err(problem) => {
                self.refused = Some(found);
                self.failing.warn(format_args!("kept the old certificate: {problem}"));
            }
        }
    }
}

fn stamps(chain: &Path, key: &Path) -> Stamps {
    [chain, key].map(|path| fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))).ok())
}

fn configure(chain_path: &Path, key_path: &Path) -> Result<Arc<ServerConfig>, BadFile> {
    let bad_chain = |problem: &str| BadFile::Certificate(format!("{}: {problem}", chain_path.display()));
    let bad_key = |problem: &str| BadFile::Key(format!("{}: {problem}", key_path.display()));
    let chain = pem::certificates(chain_path).map_err(|problem| bad_chain(&problem))?;
    let key = pem::private_key(key_path).map_err(|problem| bad_key(&problem))?;
    let mut config = ServerConfig::builder_with_provider(crypto::provider())
        .with_safe_default_protocol_versions()
        .expect("ring has suites for every version")
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => bad_key(&format!("this is not the key of {}", chain_path.display())),
            rustls::Error::InvalidCertificate(_) => bad_chain("this is not a well-formed X.509 v3 certificate"),
            _ => bad_key("the key must be RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519"),
        })?;
    // Connections are long, so a cache of sessions would have forgotten each before its client came back.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(config.into())
}
