//! Argon2id with OWASP's recommended cost, which is the crate's default: 19 MiB, two passes, one lane.

use std::cell::RefCell;

use argon2::{
    Algorithm, Argon2, Block, Params, Version,
    password_hash::{
        self,
        phc::{Output, PasswordHash, Salt},
    },
};
use sightgrid_support::text;

const MAX_BYTES: usize = 1024;

thread_local! {
    /// Were it freed after each hash, glibc would cut it up for small things and hold eight times as much in the end.
    static MEMORY: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

/// The error is for whoever chose the password.
pub(crate) fn hash(password: &str) -> Result<String, String> {
    if !(1..=MAX_BYTES).contains(&password.len()) {
        return Err(format!("a password must be 1 to {MAX_BYTES} bytes"));
    }
    hash_anew(password).map(|hash| hash.to_string()).map_err(|error| error.to_string())
}

/// It takes as long without a hash, so that the time does not tell whether there is an account.
pub(super) fn verify(password: &str, stored: Option<&str>) -> bool {
    match stored.and_then(|stored| PasswordHash::new(stored).ok()) {
        // `Output` compares in constant time.
        Some(stored) => derive(password, &stored).is_ok_and(|output| Some(output) == stored.hash),
        None => std::hint::black_box(hash_anew(password)).is_ok_and(|_| false),
    }
}

fn hash_anew(password: &str) -> password_hash::Result<PasswordHash> {
    // The real cost would take nearly all of a fuzzer's time.
    let cost = if cfg!(fuzzing) { Params::new(Params::MIN_M_COST, 1, 1, None)? } else { Params::default() };
    let recipe = PasswordHash {
        algorithm: Algorithm::default().ident(),
        version: Some(Version::default().into()),
        params: cost.try_into()?,
        salt: Some(Salt::new(&rand::random::<[u8; Salt::RECOMMENDED_LENGTH]>())?),
        hash: None,
    };
    Ok(PasswordHash { hash: Some(derive(password, &recipe)?), ..recipe })
}

/// With the recipe's algorithm, cost and salt.
fn derive(password: &str, recipe: &PasswordHash) -> password_hash::Result<Output> {
    let (params, salt) = (Params::try_from(recipe)?, recipe.salt.as_ref().ok_or(password_hash::Error::SaltInvalid)?);
    let version = recipe.version.map_or(Ok(Version::default()), Version::try_from)?;
    let mut output = vec![0; params.output_len().unwrap_or(Params::DEFAULT_OUTPUT_LEN)];
    let argon2 = Argon2::new(recipe.algorithm.as_str().try_into()?, version, params);
    MEMORY.with_borrow_mut(|memory| {
        memory.resize(argon2.params().block_count(), Block::new());
        // Keyboards differ in how they compose an accented letter.
        argon2.hash_password_into_with_memory(text::nfc(password).as_bytes(), salt, &mut output, memory)
    })?;
    Ok(Output::new(&output)?)
}

#[cfg(test)]
mod tests {
    use argon2::{PasswordHasher, PasswordVerifier};

    use super::*;

    #[test]
    fn a_hash_has_the_recommended_cost_and_matches_only_its_password() {
        let stored = hash("café").unwrap();
        assert!(stored.starts_with("$argon2id$v=19$m=19456,t=2,p=1$") && stored != hash("café").unwrap());
        assert!(verify("cafe\u{301}", Some(&stored)) && !verify("cafe", Some(&stored)) && !verify("café", None));
        assert!(hash("").is_err() && hash(&"x".repeat(1025)).is_err());
    }

    #[test]
    fn memory_that_is_used_again_gives_the_library_s_own_hashes() {
        let cheap = Argon2::from(Params::new(64, 1, 1, Some(16)).unwrap());
        for argon2 in [Argon2::default(), cheap] {
            assert!(verify("horse", Some(&argon2.hash_password(b"horse").unwrap().to_string())));
            assert_eq!(argon2.verify_password(b"staple", &*hash("staple").unwrap()), Ok(()));
        }
    }
}
