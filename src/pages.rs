//! The browser client, the demo pages and the inspector, built into the binary.

use include_dir::{Dir, include_dir};
use sightgrid_net::Page;

static FOLDERS: [(&str, Dir<'_>); 2] = [
    ("/pages/", include_dir!("$CARGO_MANIFEST_DIR/clients/web/pages")),
    ("/src/", include_dir!("$CARGO_MANIFEST_DIR/clients/web/src")),
];

static INSPECTOR: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/clients/web/inspector");

pub(crate) fn page(path: &str) -> Option<Page> {
    // Relative, so that it also works behind a proxy that adds a prefix.
    if matches!(path, "/" | "/index.html" | "/pages") {
        return Some(Page::Redirect("pages/".into()));
    }
    let last = path.trim_end_matches('/').rsplit('/').next()?;
    if FOLDERS[0].1.contains(format!("{last}/index.html")) {
        match path.strip_suffix(last) {
            Some("/") => return Some(Page::Redirect(format!("pages/{last}/"))),
            Some("/pages/") => return Some(Page::Redirect(format!("{last}/"))),
            None if path == format!("/{last}/") => return Some(Page::Redirect(format!("../pages/{last}/"))),
            _ => {}
        }
    }
    let (folder, name) = FOLDERS.iter().find_map(|(prefix, folder)| Some((folder, path.strip_prefix(prefix)?)))?;
    let name = if path.ends_with('/') { format!("{name}index.html") } else { name.into() };
    Some(Page::File { media_type: media_type(&name), bytes: folder.get_file(&name)?.contents() })
}

/// A file of the inspector, with its media type.
pub(crate) fn inspector_file(path: &str) -> Option<(&'static str, &'static [u8])> {
    let name = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    Some((media_type(name), INSPECTOR.get_file(name)?.contents()))
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        _ => "application/octet-stream",
    }
}
