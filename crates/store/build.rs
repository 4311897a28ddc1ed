//! Generates Rust for what the store keeps.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::var("DEP_SIGHTGRID_PROTOCOL_FOLDER")?;
    println!("cargo::rerun-if-changed={folder}/store.proto");
    let files = protox::compile(["store.proto"], [folder]).map_err(|error| format!("{error:?}"))?;
    Ok(prost_build::Config::new().compile_fds(files)?)
}
