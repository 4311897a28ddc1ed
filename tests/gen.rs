//! `sightgrid gen`, run as a user runs it.

use std::{fs, process::Command};

use tempfile::TempDir;

const GAME: &str = "syntax = \"proto3\";\npackage game;\n// Für alle.\nmessage Say {\n  string text = 1;\n}\n";

struct Project(TempDir);

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("my gäme ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    /// What it printed, as an error if it failed.
    fn generate(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sightgrid"));
        command.current_dir(&self.0).args(["gen", "--lang", "js", "--out", "the out"]).args(arguments);
        let output = command.output().unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        match output.status.code() {
            Some(0) => Ok(printed),
            Some(1) => Err(printed),
            other => panic!("it ended with {other:?}: {printed}"),
        }
    }
}

#[track_caller]
fn assert_fails(outcome: Result<String, String>, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}

#[test]
fn check_fails_while_the_output_is_missing_or_stale_and_writes_nothing() {
    let project = Project::with(&[("game.proto", GAME)]);
    let check = || project.generate(&["--check", "game.proto"]);
    assert_fails(check(), &["missing or stale", "game_pb.js"]);
    assert!(!project.has("the out"));

    assert!(project.generate(&["game.proto"]).unwrap().contains("game_pb.d.ts"));
    assert_eq!(project.generate(&["game.proto"]), Ok(String::new()), "nothing is written twice");
    project.write("the out/game_pb.js", project.read("the out/game_pb.js").replace('\n', "\r\n"));
    assert_eq!(check(), Ok(String::new()));

    project.write("game.proto", format!("{GAME}message Wave {{}}"));
    assert_fails(check(), &["game_pb.js"]);
    assert!(!project.read("the out/game_pb.js").contains("Wave"));
}

#[test]
fn the_output_is_the_same_however_an_editor_saved_the_file() {
    let project = Project::with(&[("game.proto", GAME)]);
    project.generate(&["game.proto"]).unwrap();
    let windows = format!("\u{feff}{}", GAME.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.clone().into_bytes()] {
        project.write("game.proto", bytes);
        assert_eq!(project.generate(&["--check", "game.proto"]), Ok(String::new()));
    }
}

/// "Health" in GBK, "table" in Shift-JIS, whose second byte is a backslash, and "santé" in Windows-1252.
const CODE_PAGES: [&[u8]; 3] = [b"\xc9\xfa\xc3\xfc\xd6\xb5", b"\x95\x5c", b"sant\xe9"];

/// With each `@` replaced by those bytes.
fn spliced(source: &str, bytes: &[u8]) -> Vec<u8> {
    source.split('@').map(str::as_bytes).collect::<Vec<_>>().join(bytes)
}

#[test]
fn a_comment_may_be_in_any_code_page() {
    let source = "// @\nsyntax = 'proto3';\n/* @*/ message Life { // @\n  int32 points = 1; /*@\n@*/ }\n//@";
    let project = Project::with(&[("game.proto", source)]);
    project.generate(&["game.proto"]).unwrap();
    let expected = project.read("the out/game_pb.js");
    for bytes in CODE_PAGES {
        project.write("game.proto", spliced(source, bytes));
        project.generate(&["game.proto"]).unwrap();
        assert_eq!(project.read("the out/game_pb.js"), expected);
    }
}

#[test]
fn another_code_page_outside_a_comment_is_refused_with_its_line() {
    let project = Project::with(&[]);
    for line in ["message A { option (sightgrid.type_name) = 'g.@'; }", "import \"@.proto\";", "message A@ {}"] {
        for bytes in CODE_PAGES {
            let source = format!("syntax = 'proto3'; // @\nimport 'sightgrid/options.proto';\n/* @ */ {line}\n");
            project.write("game.proto", spliced(&source, bytes));
            assert_fails(project.generate(&["game.proto"]), &["game.proto:3:", "save the file as UTF-8"]);
        }
    }
    project.write("game.proto", spliced("// @\nsyntax = 'proto3';\nmessage A { int32 a = 1 } // @", CODE_PAGES[0]));
    assert_fails(project.generate(&["game.proto"]), &["game.proto:3:", "';'"]);
}

#[test]
fn imports_are_found_through_include_and_are_generated_too() {
    let main = "syntax = 'proto3';\nimport 'parts/say #1.proto';\nmessage Log { game.Say say = 1; }";
    let project = Project::with(&[("my protos/log.proto", main), ("shared protos/parts/say #1.proto", GAME)]);
    assert_fails(project.generate(&["my protos/log.proto"]), &["log.proto:2:", "parts/say #1.proto", " -I"]);
    project.generate(&["-I", "shared protos", "my protos/log.proto"]).unwrap();
    assert!(project.read("the out/log_pb.js").contains("\"./parts/say _1_pb.js\""));
    assert!(project.read("the out/parts/say _1_pb.js").contains("\"../protobuf/message.js\""));
}

#[test]
fn an_import_from_a_parent_folder_is_pointed_to_include() {
    for import in ["import \"../game.proto\";", "/* für */ import '../game.proto';"] {
        let log = format!("syntax = 'proto3';\r\n{import}");
        let project = Project::with(&[("game.proto", GAME), ("logs/log.proto", &log)]);
        assert_fails(project.generate(&["logs/log.proto"]), &["log.proto:2:", "cannot use `..`", "-I"]);
    }
}

#[test]
fn a_mistake_names_its_file_and_line_and_nothing_is_written() {
    let described = "syntax = 'proto3';\nimport 'google/protobuf/descriptor.proto';\nmessage A {\n\
        map<int32, google.protobuf.FileOptions> a = 1; }";
    for (source, words) in [
        ("syntax = 'proto3';\nmessage A {\n  int32 a = 1\n}", ["bad.proto:4:", "';'"]),
        ("syntax = 'proto3';\nmessage A {\n  Missing a = 1;\n}", ["bad.proto:3:", "Missing"]),
        ("syntax = 'proto3';\nmessage A {\n  int32 a = 1; int32 b = 1;\n}", ["bad.proto:3:", "'1'"]),
        ("// Old.\nsyntax = 'proto2';\nmessage A { required int32 a = 1; }", ["bad.proto:2:", "only proto3"]),
        ("message A { optional int32 a = 1; }", ["bad.proto:1:", "only proto3"]),
        ("\nedition = '2023';\nmessage A { int32 a = 1; }", ["bad.proto:2:", "only proto3"]),
        ("message A {\n  int32 a = 1;\n}", ["bad.proto:2:", "start the file with `syntax = \"proto3\";`"]),
        ("syntax = 'proto2';\nmessage A { optional group a = 1 {} }", ["bad.proto:2:", "group name"]),
        (described, ["bad.proto:4:", "proto2"]),
    ] {
        let project = Project::with(&[("game.proto", GAME), ("bad.proto", source)]);
        assert_fails(project.generate(&["game.proto", "bad.proto"]), &words);
        assert!(!project.has("the out"));
    }
}

#[test]
fn a_path_that_cannot_be_used_is_named() {
    let project =
        Project::with(&[("game.proto", GAME), ("a#.proto", "syntax = 'proto3';"), ("A_.proto", "syntax = 'proto3';")]);
    assert_fails(project.generate(&["nowhere.proto"]), &["nowhere.proto"]);
    assert_fails(project.generate(&["."]), &[". is a folder"]);
    assert_fails(project.generate(&["-I", "no folder", "game.proto"]), &["no folder"]);
    assert_fails(project.generate(&["a#.proto", "A_.proto"]), &["__pb.js", "rename one"]);
    project.write("the out", "a file");
    assert_fails(project.generate(&["game.proto"]), &["the out"]);
}
