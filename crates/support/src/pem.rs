//! Reads certificates and keys however an editor saved them. No error quotes a file, because it may hold a key.

use std::{fs, path::Path};

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use sightgrid_codegen::text::{self, TextError};

/// Room for every public authority several times over.
const MAX_BYTES: u64 = 1 << 20;

pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found = CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>().ok();
    found.filter(|found| !found.is_empty()).ok_or_else(|| "this is not a PEM certificate".into())
}

pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(&read(path)?).map_err(|_| "this is not an unencrypted PEM private key".into())
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    match fs::metadata(path).map_err(|error| error.to_string())? {
        // Opening a pipe could wait for ever.
        file if !file.is_file() => Err("this is not a file".into()),
        file if file.len() > MAX_BYTES => Err(format!("it is larger than {} MiB", MAX_BYTES >> 20)),
        // A label outside the PEM blocks may be in any code page, and a bad byte inside one is not base64.
        _ => match text::read_lossy(path) {
            Ok(pem) => Ok(pem.text.lines().flat_map(|line| [line.trim(), "\n"]).collect::<String>().into()),
            Err(TextError::Encoding { .. }) => {
                Err("this is not a PEM file: convert it from DER, or save it as UTF-8".into())
            }
            Err(error) => Err(error.to_string()),
        },
    }
}
