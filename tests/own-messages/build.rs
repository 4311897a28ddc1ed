//! Generates Rust for `proto/wave.proto`.

fn main() {
    sightgrid_codegen::build("proto");
}
