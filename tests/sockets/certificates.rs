//! The files that `[tls]` names.

use std::fs;

use crate::{secure::*, support::*};

#[test]
fn a_new_pair_is_taken_up_and_half_of_one_is_not() {
    let (host, renewed) = (Host::start(&format!("{TLS}server.login_timeout = 600")), Identity::new());
    let mut ann = host.secure();
    assert!(is_answered(&mut ann));

    fs::write(host.folder.path().join("chain.pem"), renewed.chain()).unwrap();
    eventually(|| {
        assert!(is_answered(&mut host.secure()));
        host.log().contains("key.pem: this is not the key of")
    });

    fs::write(host.folder.path().join("key.pem"), renewed.key()).unwrap();
    eventually(|| is_answered(&mut renewed.over(dial(host.tcp, b""))));
    assert!(is_answered(&mut ann) && !is_answered(&mut host.secure()));
}

#[test]
fn a_bad_file_is_a_mistake_with_a_line_and_a_key() {
    let (identity, other) = (Identity::new(), Identity::new());
    let secret = other.key().lines().nth(1).unwrap().to_owned();
    let pair = |chain: &str, key: &str| format!("tls.certificate = '{chain}'\ntls.key = '''{key}'''");
    for (keys, place, problem) in [
        (pair("nowhere.pem", "key.pem"), ":3: `certificate`", "nowhere.pem"),
        (pair("key.pem", "key.pem"), ":3: `certificate`", "not a PEM certificate"),
        (pair("hollow.pem", "key.pem"), ":3: `certificate`", "not a well-formed"),
        (pair("chain.pem", "."), ":4: `key`", "not a file"),
        (pair("chain.pem", "chain.pem"), ":4: `key`", "not an unencrypted PEM private key"),
        (pair("chain.pem", "one-line.pem"), ":4: `key`", "not an unencrypted PEM private key"),
        (pair("chain.pem", "other.pem"), ":4: `key`", "not the key of"),
        (pair("chain.pem", &other.key()), ":4: `key`", "must be the path"),
        ("tls.certificate = 'chain.pem'".into(), ":3: `key`", "is missing"),
        ("tls.certficate = 'chain.pem'".into(), ":3: unknown key", "did you mean `certificate`"),
    ] {
        let folder = identity.folder(&keys);
        let hollow = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n".into();
        for (name, text) in [("other", other.key()), ("one-line", other.key().replace('\n', " ")), ("hollow", hollow)] {
            fs::write(folder.path().join(format!("{name}.pem")), text).unwrap();
        }
        for verb in ["check", "serve"] {
            let output = sightgrid(verb, &folder).output().unwrap();
            let said = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(2), "{keys}");
            assert!(said.contains(place) && said.contains(problem) && !said.contains(&secret), "{said}");
        }
    }
}

#[test]
fn one_file_may_hold_both_and_what_check_prints_reads_back() {
    let identity = Identity::new();
    let folder = identity.folder("tls = { certificate = 'both.pem', key = 'both.pem' }\nproxy.addresses = ['::1']");
    let both = format!("\u{feff}{}{}", identity.key(), identity.chain()).replace('\n', "\r\n");
    fs::write(folder.path().join("both.pem"), [both.as_bytes(), b"friendlyName: Soci\xe9t\xe9"].concat()).unwrap();
    let printed = sightgrid("check", &folder).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&printed).contains("[tls]\ncertificate = \"both.pem\""));
    fs::write(folder.path().join("world.toml"), &printed).unwrap();
    assert_eq!(sightgrid("check", &folder).output().unwrap().stdout, printed);
}
