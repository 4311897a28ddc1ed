"""The workloads, and which servers can run each."""

from dataclasses import dataclass

SERVERS = {"sightgrid": "sightgrid", "colyseus": "Colyseus", "replicon": "bevy_replicon"}
LAYOUTS = {"field": "Spread out", "crowd": "In one spot"}
REPLICON_MOST = 1024


@dataclass(frozen=True)
class Row:
    layout: str
    players: int
    # A variant is run by sightgrid alone, with these options for the load generator.
    variant: str = ""
    title: str = ""
    options: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.layout, str(self.players), self.variant]))

    def suits(self, server: str) -> bool:
        if self.variant:
            return server == "sightgrid"
        return server != "replicon" or self.players <= REPLICON_MOST


def over(transport: str, title: str) -> Row:
    return Row("field", 2000, transport, f"2,000 spread out, {title}", ("--transport", transport, "--no-floor"))


ROWS = [
    *(Row("field", players) for players in (200, 400, 800, 2000)),
    *(Row("crowd", players) for players in (250, 500, 1000)),
    Row("crowd", 2000, "defaults", "2,000 in one spot, default settings", ("--defaults", "--no-floor")),
    Row(
        "field",
        10000,
        "still",
        "10,000 spread out, one in twenty walking",
        ("--in-view", "20", "--walking", "0.05", "--no-floor"),
    ),
    # TCP again, so that the transports are measured within a minute of each other.
    over("tcp", "TCP"),
    over("ws", "WebSocket"),
    over("tls", "TLS"),
    over("wss", "WebSocket over TLS"),
]


def named(name: str) -> Row:
    """One of ROWS, or a comparison at any other count, such as field-300."""
    for row in ROWS:
        if row.name == name:
            return row
    layout, _, players = name.partition("-")
    if layout in LAYOUTS and players.isdecimal() and int(players) >= 2:
        return Row(layout, int(players))
    raise ValueError(f"no row is called {name}")
