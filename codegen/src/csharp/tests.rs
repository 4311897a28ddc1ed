//! Names and refusals. `clients/unity-tests` compiles the output and runs it against stock protobuf.

use std::fs;

use super::{generate, names};
use crate::Schema;

fn refusal(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("game.proto"), source).unwrap();
    let outputs = Schema::load_folder(folder.path()).and_then(|schema| generate(&schema));
    outputs.err().expect("it was not refused").to_string()
}

#[test]
fn names_are_those_that_protoc_gives() {
    assert_eq!(["age_ms", "x2y", "httpURL", "_1st", "_"].map(names::pascal), ["AgeMs", "X2Y", "HttpURL", "_1St", "_"]);
    let values = ["HIT_KIND_NOT_FOUND", "HIT_KIND", "HIT_KIND_2D", "OTHER_ONE", "camelCase"];
    let values = values.map(|value| names::enum_value("HitKind", value));
    assert_eq!(values, ["NotFound", "HitKind", "_2D", "OtherOne", "CamelCase"]);
    assert_eq!(names::file_stem("items/sword-kinds.proto"), "Items.SwordKinds");
}

#[test]
fn what_is_not_covered_is_refused_with_its_cause() {
    for (source, cause) in [
        ("edition = '2023'; message A {}", "edition"),
        ("syntax = 'proto3'; option csharp_namespace = 'My Game'; message A {}", "\"My Game\" is not a C# namespace"),
        ("syntax = 'proto3'; option csharp_namespace = 'A..B'; message A {}", "not a C# namespace"),
        (
            "syntax = 'proto3'; import 'google/protobuf/descriptor.proto';
            message A { google.protobuf.FileOptions o = 1; }",
            "A.o has the type google.protobuf.FileOptions",
        ),
    ] {
        let refusal = refusal(source);
        assert!(refusal.starts_with("game.proto:") && refusal.contains(cause), "{refusal}");
    }
}
