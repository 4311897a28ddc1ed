//! Generates Rust for the games' messages, as any game's build script does.

fn main() -> Result<(), std::env::VarError> {
    sightgrid_codegen::build(std::env::var("DEP_SIGHTGRID_PROTOCOL_FOLDER")? + "/games");
    Ok(())
}
