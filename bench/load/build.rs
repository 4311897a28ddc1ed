fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto/sightgrid.proto");
    let files = protox::compile(["sightgrid.proto"], ["../../proto"])?;
    Ok(prost_build::compile_fds(files)?)
}
