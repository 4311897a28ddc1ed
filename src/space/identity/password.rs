//! Argon2id with OWASP's recommended cost, which is the crate's default: 19 MiB, two passes, one lane.

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use icu_normalizer::ComposingNormalizer;

const LONGEST_BYTES: usize = 1024;

/// The error is for whoever chose the password.
pub(crate) fn hash(password: &str) -> Result<String, String> {
    if !(1..=LONGEST_BYTES).contains(&password.len()) {
        return Err(format!("a password must be 1 to {LONGEST_BYTES} bytes"));
    }
    Ok(Argon2::default().hash_password(&normalized(password)).map_err(|error| error.to_string())?.to_string())
}

/// It takes as long without a hash, so that the time does not tell whether there is an account.
pub(super) fn verify(password: &str, stored: Option<&str>) -> bool {
    match stored.and_then(|stored| PasswordHash::new(stored).ok()) {
        Some(stored) => Argon2::default().verify_password(&normalized(password), &stored).is_ok(),
        None => std::hint::black_box(hash(password)).is_ok_and(|_| false),
    }
}

/// Keyboards differ in how they compose an accented letter.
fn normalized(password: &str) -> Vec<u8> {
    ComposingNormalizer::new_nfc().normalize(password).as_bytes().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_has_the_recommended_cost_and_matches_only_its_password() {
        let stored = hash("café").unwrap();
        assert!(stored.starts_with("$argon2id$v=19$m=19456,t=2,p=1$") && stored != hash("café").unwrap());
        assert!(verify("cafe\u{301}", Some(&stored)) && !verify("cafe", Some(&stored)) && !verify("café", None));
        assert!(hash("").is_err() && hash(&"x".repeat(1025)).is_err());
    }
}
