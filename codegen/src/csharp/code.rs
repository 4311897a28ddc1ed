//! C# text with its indentation, and the `.proto` file's comments.

use std::collections::HashMap;

use protox::prost_reflect::FileDescriptor;

pub(super) struct Code {
    text: String,
    depth: usize,
    wants_gap: bool,
    comments: HashMap<Vec<i32>, String>,
}

impl Code {
    pub(super) fn new(file: &FileDescriptor) -> Self {
        // The well-known types' comments are pages long, and about other languages.
        let source = file.file_descriptor_proto().source_code_info.iter();
        let places = source.filter(|_| file.package_name() != "google.protobuf").flat_map(|info| &info.location);
        let comments = places.filter_map(|place| {
            Some((place.path.clone(), place.leading_comments.clone().or_else(|| place.trailing_comments.clone())?))
        });
        Self { text: String::new(), depth: 0, wants_gap: false, comments: comments.collect() }
    }

    /// One line or several.
    pub(super) fn line(&mut self, lines: impl AsRef<str>) {
        if std::mem::take(&mut self.wants_gap) && !self.text.ends_with("{\n") {
            self.text.push('\n');
        }
        for line in lines.as_ref().lines() {
            let indent = if line.is_empty() { 0 } else { self.depth * 4 };
            self.text += &format!("{:indent$}{line}\n", "");
        }
    }

    /// A blank line, unless a block starts or ends here.
    pub(super) fn gap(&mut self) {
        self.wants_gap = true;
    }

    pub(super) fn open(&mut self, header: impl AsRef<str>) {
        self.line(header);
        self.line("{");
        self.depth += 1;
    }

    pub(super) fn close(&mut self) {
        self.depth -= 1;
        self.wants_gap = false;
        self.line("}");
    }

    pub(super) fn block(&mut self, header: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.open(header);
        body(self);
        self.close();
    }

    /// The comment on the declaration at `path`, if it has one.
    pub(super) fn document(&mut self, path: &[i32]) {
        let Some(comment) = self.comments.get(path) else { return };
        let escaped = comment.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        // C# also ends a line at U+0085, U+2028 and U+2029.
        let lines = escaped.trim().split(|c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}'));
        let summary = lines.map(str::trim).collect::<Vec<_>>().join("\n/// ");
        self.line(format!("/// <summary>{summary}</summary>"));
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}
