//! Generated files for clients: writing them, and telling whether they are current.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use protox::prost_reflect::{FileDescriptor, Kind, Syntax};

use crate::{Error, Schema, csharp, js, text};

/// Where a file's source info has its `syntax` line.
const SYNTAX_FIELD: i32 = 12;

/// A language for clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// C# 9, for Unity and .NET.
    CSharp,
    /// ES modules, with `.d.ts` files.
    Js,
}

pub(crate) struct Output {
    /// Below the output folder.
    pub(crate) path: PathBuf,
    pub(crate) code: String,
}

impl Schema {
    /// The files in `out` that are missing, or differ from what [`write`](Self::write) would write.
    pub fn stale(&self, language: Language, out: &Path) -> Result<Vec<PathBuf>, Error> {
        Ok(self.stale_outputs(language, out)?.into_iter().map(|output| out.join(output.path)).collect())
    }

    /// Generates code into `out`, and returns the files that changed. The rest are not touched, so that an editor
    /// has nothing to import again.
    pub fn write(&self, language: Language, out: &Path) -> Result<Vec<PathBuf>, Error> {
        let write = |output: Output| {
            let path = out.join(output.path);
            let written = fs::create_dir_all(path.parent().unwrap_or(out)).and_then(|()| fs::write(&path, output.code));
            written.map_err(|error| Error::at(&path, error)).map(|()| path)
        };
        self.stale_outputs(language, out)?.into_iter().map(write).collect()
    }

    fn stale_outputs(&self, language: Language, out: &Path) -> Result<Vec<Output>, Error> {
        self.refuse_proto2()?;
        let mut outputs = match language {
            Language::CSharp => csharp::generate(self)?,
            Language::Js => js::generate(self)?,
        };
        refuse_twins(&outputs, out)?;
        // Read as text, because a checkout on Windows may have changed the line endings.
        outputs.retain(|output| !text::read(&out.join(&output.path)).is_ok_and(|code| code == output.code));
        Ok(outputs)
    }

    /// Its defaults, required fields, groups and closed enums would be misread without a word.
    fn refuse_proto2(&self) -> Result<(), Error> {
        if let Some(file) = self.files().find(|file| file.syntax() != Syntax::Proto3) {
            let problem = "this is proto2, and only proto3 is covered: start the file with `syntax = \"proto3\";`";
            return Err(located(&file, &[SYNTAX_FIELD], problem));
        }
        // What is left is a field whose type is one of descriptor.proto's.
        for field in self.messages().flat_map(|message| message.fields().collect::<Vec<_>>()) {
            let entry = field.kind().as_message().filter(|_| field.is_map()).cloned();
            let home = match entry.map_or(field.kind(), |entry| entry.map_entry_value_field().kind()) {
                Kind::Message(message) => message.parent_file(),
                Kind::Enum(enumeration) => enumeration.parent_file(),
                _ => continue,
            };
            if home.syntax() != Syntax::Proto3 {
                let problem = format!("the type of {} is from {}, which is proto2", field.name(), home.name());
                return Err(located(&field.parent_file(), field.path(), &problem));
            }
        }
        Ok(())
    }
}

fn located(file: &FileDescriptor, path: &[i32], problem: &str) -> Error {
    let mut places = file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
    let line = places.find(|place| place.path == path).and_then(|place| place.span.first()).map_or(1, |line| line + 1);
    Error(format!("{}:{line}: {problem}", file.name()))
}

/// Windows and macOS do not tell names apart by case.
fn refuse_twins(outputs: &[Output], out: &Path) -> Result<(), Error> {
    let mut taken = HashSet::new();
    match outputs.iter().find(|output| !taken.insert(output.path.to_string_lossy().to_lowercase())) {
        Some(twin) => Err(Error::at(&out.join(&twin.path), "two .proto files would be written here: rename one")),
        None => Ok(()),
    }
}
