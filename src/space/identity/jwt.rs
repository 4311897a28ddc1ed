//! Tokens signed by the game's own back end.

use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;

const SHORTEST_SECRET: usize = 32;
const LONGEST_SUBJECT: usize = 256;

pub(crate) struct Jwt {
    key: DecodingKey,
    validation: Validation,
    issuer: String,
}

pub(super) struct Claims {
    /// The issuer and the subject, which together name the account.
    pub(super) identity: String,
    /// For an account that is new.
    pub(super) name: String,
}

/// The rest of a sentence that starts with the setting's key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum JwtError {
    #[error("must be {SHORTEST_SECRET} bytes at least")]
    ShortSecret,
    #[error("is not a public key in PEM for that algorithm")]
    NotAKey,
}

impl Jwt {
    pub(crate) const ALGORITHMS: [&str; 12] =
        ["HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];

    /// `algorithm` is one of [`ALGORITHMS`](Self::ALGORITHMS), and no token can choose another.
    pub(crate) fn new(algorithm: &str, key: &str, issuer: String, audience: &str) -> Result<Self, JwtError> {
        let key = match &algorithm[..2] {
            "HS" if key.len() < SHORTEST_SECRET => return Err(JwtError::ShortSecret),
            "HS" => DecodingKey::from_secret(key.as_bytes()),
            "ES" => DecodingKey::from_ec_pem(key.as_bytes()),
            "Ed" => DecodingKey::from_ed_pem(key.as_bytes()),
            _ => DecodingKey::from_rsa_pem(key.as_bytes()),
        };
        let mut validation = Validation::new(algorithm.parse::<Algorithm>().expect("it is one of the list"));
        validation.set_issuer(&[&issuer]);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        Ok(Self { key: key.map_err(|_| JwtError::NotAKey)?, validation, issuer })
    }

    pub(super) fn verify(&self, token: &str) -> Result<Claims, String> {
        #[derive(Deserialize)]
        struct Body {
            sub: String,
            name: Option<String>,
        }
        let decoded = jsonwebtoken::decode(token, &self.key, &self.validation);
        let Body { sub, name } = decoded.map_err(|error| format!("the JWT is not valid: {error}"))?.claims;
        if !(1..=LONGEST_SUBJECT).contains(&sub.len()) {
            return Err(format!("the JWT's sub must be 1 to {LONGEST_SUBJECT} bytes"));
        }
        Ok(Claims { identity: serde_json::json!([self.issuer, sub]).to_string(), name: name.unwrap_or(sub) })
    }
}
