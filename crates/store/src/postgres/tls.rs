//! How much of PostgreSQL's certificate is checked.

use std::sync::Arc;

use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use sightgrid_support::crypto;
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) enum Verification {
    /// Any certificate will do, which keeps out only those who can listen but not interfere.
    None,
    Authority(Vec<CertificateDer<'static>>),
    AuthorityAndName(Vec<CertificateDer<'static>>),
}

pub(super) fn connector(verification: Verification) -> MakeRustlsConnect {
    let provider = crypto::provider();
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions().expect("ring has suites for every version");
    let any_name = |roots| Arc::new(AnyName { roots, algorithms });
    let builder = match verification {
        Verification::None => builder.dangerous().with_custom_certificate_verifier(any_name(None)),
        Verification::Authority(authorities) => {
            builder.dangerous().with_custom_certificate_verifier(any_name(Some(roots(authorities))))
        }
        Verification::AuthorityAndName(authorities) => builder.with_root_certificates(roots(authorities)),
    };
    MakeRustlsConnect::new(builder.with_no_client_auth())
}

fn roots(authorities: Vec<CertificateDer<'static>>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    roots
}

/// Takes a certificate for any host. The server must still prove that it has the key, since channel binding rests on that.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, roots, intermediates, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
