//! The `sightgrid` binary: the stock command line, with the bundled rules.

fn main() -> std::process::ExitCode {
    sightgrid::Server::new().run_cli()
}
