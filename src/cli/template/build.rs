fn main() {
    sightgrid_codegen::build("proto");
}
