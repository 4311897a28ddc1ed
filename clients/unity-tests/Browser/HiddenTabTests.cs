using System.Linq;

internal static class HiddenTabTests
{
    public static void WhatArrivesWhileTheGameStandsStillIsBounded()
    {
        using var server = new FakeServer("ws", new() { MaxMessageBytes = 1024 });
        server.Read();
        server.Socket.Send(Enumerable.Repeat(server.Frame(new()), 500).SelectMany(frame => frame).ToArray());
        // The page's close frame shows that it gave up, with no poll.
        Waiting.Until(() => server.Socket.Available > 0, () => { });
        Check.Contains("hidden tab", server.Players.EndOf(server.Client).Message);
    }
}
