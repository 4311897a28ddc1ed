use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;
use sightgrid::{
    Config, Running, Server,
    protocol::{self, disconnect::Reason, error::Code, login::Credential},
};

use crate::support::*;

const SECRET: &str = "a secret of thirty-two bytes or more";

#[test]
fn a_name_belongs_to_one_account_or_one_guest() {
    let server = serve("", "");
    let attempt = |login| try_login(server.tcp(), login);
    let _guest = Peer::player(server.tcp(), "bo", 0);
    let ann = attempt(password("Ann", "pw", true)).unwrap();
    assert_eq!(attempt(password("ＡＮＮ", "pw", false)), Ok(ann));
    for (login, expected) in [
        (login("ann"), Code::NameTaken),
        (password("ann", "other", true), Code::NameTaken),
        (password("BO", "pw", true), Code::NameTaken),
        (password("ann", "wrong", false), Code::BadCredentials),
        (password("bo", "pw", false), Code::BadCredentials),
        (password("cy", "", true), Code::InvalidArgument),
    ] {
        assert_eq!(attempt(login), Err(expected));
    }
}

#[test]
fn of_logins_that_race_one_makes_the_account_and_one_keeps_it() {
    let server = serve("", "");
    let race = |creates| {
        let mut peers: Vec<_> = (0..6).map(|_| Peer::connect(server.tcp())).collect();
        peers.iter_mut().for_each(|peer| peer.write(&frame(1, password("ann", "pw", creates))));
        let replies: Vec<_> = peers.iter_mut().map(|peer| peer.next().unwrap().1).collect();
        peers
            .into_iter()
            .zip(replies)
            .filter(|(_, reply)| matches!(reply, Say::LoggedIn(_)))
            .map(|(peer, _)| peer)
            .collect::<Vec<_>>()
    };
    let mut maker = race(true);
    let mut rivals = race(false);
    assert_eq!((maker.len(), maker[0].dropped_for()), (1, Reason::Replaced));
    let is_served = |peer: &mut Peer| matches!(peer.ask(ping()), Say::Pong(_));
    let is_replaced = |peer: &mut Peer| {
        peer.write(&frame(2, ping()));
        matches!(peer.next(), Some((_, Say::Disconnect(last))) if last.reason() == Reason::Replaced)
    };
    rivals.retain_mut(|peer| !is_replaced(peer));
    assert!(rivals.len() == 1 && is_served(&mut rivals[0]));
}

#[test]
fn a_password_takes_the_entity_over_and_ends_older_tokens() {
    let server = serve("", "");
    let (mut first, mut second) = (Peer::connect(server.tcp()), Peer::connect(server.tcp()));
    let Ask::Login(login) = password("ann", "pw", true) else { panic!() };
    let Say::LoggedIn(old) = first.ask(Ask::Login(protocol::Login { resumable: true, ..login })) else { panic!() };
    first.ask(join("", 7));
    let Say::LoggedIn(new) = second.ask(password("ann", "pw", false)) else { panic!() };
    second.ask(join("", 0));
    assert_eq!(second.view.unwrap().avatar().unwrap().id, first.view.as_ref().unwrap().avatar().unwrap().id);
    assert!(new.resumed && first.dropped_for() == Reason::Replaced);
    assert_eq!(try_login(server.tcp(), with(Credential::Token(old.token))), Err(Code::BadCredentials));
}

#[test]
fn wrong_guesses_do_not_lock_the_owner_out() {
    let server = serve("", "");
    try_login(server.tcp(), password("ann", "pw", true)).unwrap();
    (0..5)
        .for_each(|_| assert_eq!(try_login(server.tcp(), password("ann", "guess", false)), Err(Code::BadCredentials)));
    try_login(server.tcp(), password("ann", "pw", false)).unwrap();
}

#[test]
fn guests_and_sign_up_can_be_turned_off() {
    let server = serve("accounts = { guests = false, sign_up = false }", "");
    assert_eq!(
        [login("ann"), password("ann", "pw", true)].map(|login| try_login(server.tcp(), login)),
        [Err(Code::Forbidden), Err(Code::Forbidden)]
    );
}

fn with(credential: Credential) -> Ask {
    Ask::Login(protocol::Login { protocol_version: 1, credential: Some(credential), ..Default::default() })
}

fn token(algorithm: Algorithm, key: &EncodingKey, changes: serde_json::Value) -> Ask {
    let mut claims = json!({ "iss": "shop", "aud": "game", "sub": "42", "name": "Ann", "exp": 32_000_000_000_u64 });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    with(Credential::Jwt(jsonwebtoken::encode(&Header::new(algorithm), &claims, key).unwrap()))
}

fn jwt_keys(algorithm: &str, key: &str) -> String {
    format!(
        "[accounts]\njwt_algorithm = '{algorithm}'\njwt_key = '''{key}'''\njwt_issuer = 'shop'\njwt_audience = 'game'"
    )
}

#[test]
fn a_jwt_is_held_to_its_algorithm_issuer_audience_and_time() {
    let (server, key) = (serve(&jwt_keys("HS256", SECRET), ""), EncodingKey::from_secret(SECRET.as_bytes()).unwrap());
    let attempt = |changes| try_login(server.tcp(), token(Algorithm::HS256, &key, changes));
    let ann = attempt(json!({})).unwrap();
    assert_eq!(attempt(json!({ "name": "Renamed" })), Ok(ann));
    assert_eq!(attempt(json!({ "sub": "43" })), Err(Code::NameTaken));
    assert_eq!(attempt(json!({ "sub": "43", "name": null })).unwrap().0, "43");
    for changes in [
        json!({ "iss": "other" }),
        json!({ "aud": "other" }),
        json!({ "aud": null }),
        json!({ "exp": 1 }),
        json!({ "exp": null }),
        json!({ "nbf": 31_000_000_000_u64 }),
    ] {
        assert_eq!(attempt(changes.clone()), Err(Code::BadCredentials), "{changes}");
    }
    for forged in [
        token(Algorithm::HS512, &key, json!({})),
        token(Algorithm::HS256, &EncodingKey::from_secret(&[7; 32]).unwrap(), json!({})),
        password("ann", "", false),
    ] {
        assert_eq!(try_login(server.tcp(), forged), Err(Code::BadCredentials));
    }
}

/// The name of the account that a login gets, with that name and a JWT whose claims have those changes.
fn name_given(server: &Running, name: &str, changes: serde_json::Value) -> Result<String, Code> {
    let key = EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
    let Ask::Login(login) = token(Algorithm::HS256, &key, changes) else { panic!() };
    try_login(server.tcp(), Ask::Login(protocol::Login { name: name.into(), ..login })).map(|(name, _)| name)
}

#[test]
fn a_login_names_its_jwts_new_account_and_no_other() {
    let server = serve(&jwt_keys("HS256", SECRET), "");
    let supabase = json!({
        "sub": "0b6f2d0e-52c1-4a7e-8d35-6c1f7e9a4b21", "name": null, "email": "ann@example.com", "user_metadata": {},
    });
    let apple =
        json!({ "sub": "000417.5d1c0e7b9a3f4c62b8e07d4a1f6c9e35.1207", "name": null, "email_verified": "true" });
    let auth0 = json!({
        "sub": "google-oauth2|104857392016473829105", "name": "cy@example.com", "exp": 32_000_000_000.5,
        "aud": ["game", "https://shop.example.com/userinfo"],
    });
    for (claims, name) in [(supabase, "Ann"), (apple, "Bo"), (auth0, "Cy")] {
        for unfit in ["", "a\nb"] {
            assert_eq!(name_given(&server, unfit, claims.clone()), Err(Code::InvalidArgument));
        }
        for asked in [name, "", "Another", "a\nb"] {
            assert_eq!(name_given(&server, asked, claims.clone()), Ok(name.into()));
        }
    }
    for taken in ["", "ann", "\u{410}nn"] {
        assert_eq!(name_given(&server, taken, json!({ "name": "Ann" })), Err(Code::NameTaken));
    }
    assert_eq!(name_given(&server, "Ann 2", json!({ "name": "Ann" })), Ok("Ann 2".into()));
}

#[test]
fn an_email_in_a_jwt_never_becomes_a_name() {
    let server = serve(&jwt_keys("HS256", SECRET), "");
    for (claims, expected) in [
        (json!({ "sub": "1", "name": "ann@example.com" }), Ok("1")),
        (json!({ "sub": "2", "name": "Ann <ann＠example.com>" }), Ok("2")),
        (json!({ "sub": "3", "name": "ann@intranet", "email": "Ann@intranet" }), Ok("3")),
        (json!({ "sub": "4", "name": { "first": "Ann" } }), Ok("4")),
        (json!({ "sub": "5", "name": "@ann.lee" }), Ok("@ann.lee")),
        (json!({ "sub": "ann@example.com", "name": null }), Err(Code::InvalidArgument)),
    ] {
        assert_eq!(name_given(&server, "", claims), expected.map(String::from));
    }
}

#[test]
fn a_back_end_can_dictate_names() {
    for (claim, claims) in [
        ("name", json!({ "name": "Bo" })),
        ("https://example.com/name", json!({ "https://example.com/name": "Bo" })),
        ("/app_metadata/name", json!({ "app_metadata": { "name": "Bo" } })),
    ] {
        let server = serve(&format!("{}\njwt_name_claim = '{claim}'", jwt_keys("HS256", SECRET)), "");
        assert_eq!(name_given(&server, "Admin", json!({ "name": null })), Err(Code::InvalidArgument));
        assert_eq!(name_given(&server, "Admin", claims), Ok("Bo".into()));
        assert_eq!(name_given(&server, "Admin", json!({ "name": null })), Ok("Bo".into()));
    }
}

#[test]
fn a_public_key_checks_a_jwt_and_is_no_secret_to_sign_one_with() {
    let pair = rcgen::KeyPair::generate().unwrap();
    let server = serve(&jwt_keys("ES384", &pair.public_key_pem()), "");
    let private = EncodingKey::from_ec_pem(pair.serialize_pem().as_bytes()).unwrap();
    try_login(server.tcp(), token(Algorithm::ES384, &private, json!({}))).unwrap();
    let confused =
        token(Algorithm::HS256, &EncodingKey::from_secret(pair.public_key_pem().as_bytes()).unwrap(), json!({}));
    assert_eq!(try_login(server.tcp(), confused), Err(Code::BadCredentials));
}

#[test]
fn a_mistake_about_a_secret_does_not_repeat_it() {
    for (keys, expected) in [
        (jwt_keys("HS256", "hunter2"), "`jwt_key` must be 32 bytes at least"),
        (jwt_keys("RS256", "hunter2"), "`jwt_key` is not a public key"),
        ("accounts.jwt_name_claim = 'name'".into(), "`jwt_algorithm` is missing"),
        ("accounts.jwt_key = 'hunter2'".into(), "`jwt_algorithm` is missing"),
        ("accounts.jwt_key = { env = 'SIGHTGRID_UNSET' }".into(), "needs the environment variable \"SIGHTGRID_UNSET\""),
        ("server.store = 'mysql://u:hunter2@h'".into(), "`store` must be"),
        ("server.store = postgres://u:hunter2@h".into(), "in: server.store"),
    ] {
        let checked =
            Config::parse(&config(&keys, ""), "w.toml").map_err(Into::into).and_then(|it| Server::new().check(&it));
        let error = checked.unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn first_logins_that_race_with_one_jwt_are_one_account() {
    let (server, key) = (serve(&jwt_keys("HS256", SECRET), ""), EncodingKey::from_secret(SECRET.as_bytes()).unwrap());
    let mut peers: Vec<_> = (0..6).map(|_| Peer::connect(server.tcp())).collect();
    peers.iter_mut().for_each(|peer| peer.write(&frame(1, token(Algorithm::HS256, &key, json!({})))));
    assert!(peers.iter_mut().all(|peer| !matches!(peer.next().unwrap().1, Say::Error(_))));
}

#[test]
fn one_address_gets_only_a_share_of_the_hashing() {
    let server = serve("limits.exempt_addresses = []", "");
    let mut peers: Vec<_> = (0..50).map(|_| Peer::connect(server.tcp())).collect();
    peers.iter_mut().zip(0..).for_each(|(peer, n)| peer.write(&frame(1, password(&format!("p{n}"), "pw", true))));
    let replies = peers.iter_mut().map(|peer| peer.next().unwrap().1);
    let refusals: Vec<_> = replies.filter(|reply| !matches!(reply, Say::LoggedIn(_))).map(code).collect();
    assert!((1..=42).contains(&refusals.len()) && refusals.iter().all(|&code| code == Code::Unavailable));
}

#[test]
fn a_secrets_file_that_does_not_decode_is_refused_and_never_used_in_part() {
    let folder = tempfile::tempdir().unwrap();
    let world = folder.path().join("w.toml");
    std::fs::write(&world, config(&jwt_keys("HS256", "?").replace("'''?'''", "{ file = 'key' }"), "")).unwrap();
    let without_its_mark: Vec<_> = SECRET.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [[SECRET.as_bytes(), b"\xe9"].concat(), without_its_mark] {
        std::fs::write(folder.path().join("key"), bytes).unwrap();
        let error = Server::new().check(&Config::load(&world).unwrap()).unwrap_err().to_string();
        assert!(error.contains("`jwt_key`") && error.contains("save the file as UTF-8"), "{error}");
    }
}
