mod game;
#[cfg(test)]
mod tests;

mod proto {
    sightgrid::include_protos!();
}

fn main() -> std::process::ExitCode {
    sightgrid::Server::new()
        .rules("game", game::Game::default)
        .default_world(include_str!("../world.toml"))
        .run_cli()
}
