//! `sightgrid-sim`: bots that load a server or play its games, and check what it tells them.

mod bots;
mod floor;
mod ground;
mod play;
mod problems;

use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Fills a sightgrid server with walking bots, then checks what each one sees against brute force.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Exits with 0 if every check passed, 1 if the run failed, 2 if it could not start.")]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    bots: bots::Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Play a bundled game with a few players, and check what they see against its rules
    Play(play::Options),
}

fn main() -> ExitCode {
    match run(CommandLine::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether the run passed.
fn run(line: CommandLine) -> Result<bool, Box<dyn Error>> {
    if let Some(Command::Play(options)) = line.command {
        let summary = play::run(&options)?;
        print(&summary, options.json).map(|()| summary.passed)
    } else {
        let summary = bots::run(&line.bots)?;
        print(&summary, line.bots.json).map(|()| summary.passed)
    }
}

fn print(summary: &(impl Display + serde::Serialize), as_json: bool) -> Result<(), Box<dyn Error>> {
    let text = if as_json { serde_json::to_string_pretty(summary)? } else { summary.to_string() };
    Ok(writeln!(io::stdout(), "{text}")?)
}
