"""Builds the servers and the load generator, and runs them."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .results import BenchError, Run
from .rows import SERVERS, Row

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent
PEERS = [sys.executable, str(BENCH / "peers/run")]


def output(*command: str | Path, folder: Path = ROOT) -> str:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise BenchError(f"`{' '.join(map(str, command))}` ended with status {done.returncode}")
    return done.stdout.strip()


def cargo_build(folder: Path, binary: str) -> Path:
    """Asks Cargo where the binary is, since its configuration may put it anywhere."""
    flags = ["--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, output("cargo", "build", *flags, "--bin", binary, folder=folder).splitlines())
    return Path(next(message["executable"] for message in messages if message.get("executable")))


def revision() -> str:
    """Empty outside a checkout."""
    if not (ROOT / ".git").exists():
        return ""
    return f" at {output('git', 'describe', '--always', '--dirty')}"


@dataclass
class Programs:
    versions: list[str]
    # The load generator and the server, unless only peers run.
    sightgrid: tuple[Path, Path] | None

    def command(self, row: Row, server: str) -> list[str]:
        workload = [row.layout, str(row.players)]
        if server != "sightgrid":
            return [*PEERS, server, *workload]
        assert self.sightgrid
        load, binary = map(str, self.sightgrid)
        return ["taskset", "-c", "1", load, "measure", binary, *workload, "--walk", "peers", *row.options]

    def run(self, row: Row, server: str, seconds: float) -> Run:
        command = [*self.command(row, server), "--seconds", str(seconds)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            return Run(row.name, server, error=done.stderr.strip() or f"it ended with status {done.returncode}")
        figures = {key: value for key, value in json.loads(done.stdout).items() if not isinstance(value, str)}
        run = Run(row.name, server, figures)
        # A saturated server may be too far behind to settle. Any other has no excuse.
        if (figures.get("wrong_views") or figures.get("corrections")) and not run.is_saturated():
            run.error = f"{figures['wrong_views']} wrong views and {figures['corrections']} corrections"
        return run


def build(servers: list[str], server_binary: Path | None, load_binary: Path | None) -> Programs:
    programs = Programs([], None)
    if "sightgrid" in servers:
        binary = server_binary or cargo_build(ROOT, "sightgrid")
        programs.sightgrid = (load_binary or cargo_build(BENCH / "load", "sightgrid-load"), binary)
        programs.versions.append(output(binary, "--version") + (" (a given binary)" if server_binary else revision()))
    for peer in servers:
        if peer != "sightgrid":
            programs.versions.append(f"{SERVERS[peer]} {json.loads(output(*PEERS, peer))['version']}")
    if "replicon" in servers or ("sightgrid" in servers and not server_binary):
        programs.versions.append(f"Rust {output('rustc', '--version').split()[1]}")
    if "colyseus" in servers:
        programs.versions.append(f"Node {output('node', '--version').removeprefix('v')}")
    return programs
