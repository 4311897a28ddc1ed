using Sightgrid;

/// <summary>What every transport must survive, the browser's too.</summary>
internal static class BrokenServerTests
{
    public static void AMessageOverTheLimitIsRefused(string scheme)
    {
        using var server = new FakeServer(scheme, new() { MaxMessageBytes = 1024 });
        server.Socket.Send(server.Frame(new() { LoggedIn = new() { Name = new string('x', 2000) } }));
        Check.Contains("more than 1024 bytes", server.Players.EndOf(server.Client).Message);
    }

    public static void TextOnAWebSocketIsRefused()
    {
        using var server = new FakeServer("ws");
        server.Socket.Send(FakeServer.Hex("81 01 41"));
        Check.Contains("where binary data was due", server.Players.EndOf(server.Client).Message);
    }

    public static void ASuddenCloseIsALostConnection(string scheme)
    {
        using var server = new FakeServer(scheme);
        server.Socket.Close();
        Check.Equal(DisconnectReason.Lost, server.Players.EndOf(server.Client).Reason);
    }
}
