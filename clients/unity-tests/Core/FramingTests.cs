using System;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Game;
using Sightgrid;

/// <summary>The package's own TCP and WebSocket code, against bytes that the real server does not send.</summary>
internal static class FramingTests
{
    public static void AMessageMayComeOneByteAtATime(string scheme)
    {
        using var server = new FakeServer(scheme);
        var login = server.Client.Login("ann");
        foreach (byte each in server.Frame(new() { RequestId = 1, LoggedIn = new() { Name = new string('é', 70) } }))
        {
            server.Socket.Send(new[] { each });
            Thread.Sleep(1);
            server.Client.Poll();
        }
        Check.Equal(new string('é', 70), server.Players.Await(login).Name);
    }

    public static void AMessageThatTricklesInIsNotSilence(string scheme)
    {
        double now = 0;
        using var server = new FakeServer(scheme, new() { Clock = () => now });
        server.Client.Login("ann");
        byte[] frame = server.Frame(new() { LoggedIn = new() { Name = new string('x', 60) } });
        // Each byte takes a second, so the whole takes six times the timeout.
        foreach (byte each in frame)
        {
            server.Socket.Send(new[] { each });
            Thread.Sleep(2);
            now++;
            server.Client.Poll();
        }
        server.Players.Until(() => server.Client.Session != null || !server.Client.IsConnected);
        Check.That(server.Client.IsConnected, "the link was kept");
    }

    public static void AFirstViewOfFiveMebibytesArrives(string scheme)
    {
        using var server = new FakeServer(scheme, new() { Timeout = Waiting.Patience.TotalSeconds });
        var map = new Chat { Text = new string('x', 5 << 20) };
        server.Socket.Send(server.Frame(new() { Joined = new() { Zone = Script.Zone() } }));
        byte[] frame = server.Frame(
            new() { Update = new() { Changes = { new() { OfZone = true, Component = Script.Typed(map) } } } });
        Task sending = Task.Run(() => server.Socket.Send(frame));
        server.Players.Until(() => server.Client.Zone?.Get<Chat>() != null || !server.Client.IsConnected);
        Check.Equal(map.Text.Length, server.Client.Zone?.Get<Chat>().Text.Length);
        server.Players.Await(sending);
    }

    public static void BadFramesGetAClearErrorAndNoLargeAllocation()
    {
        foreach (var (scheme, bytes, cause) in new[]
        {
            ("tcp", "ff ff ff ff 0f", "more than 8388608 bytes"),
            ("tcp", "80 80 80 80 80 80", "more than 5 bytes"),
            ("tcp", "80 80 7f 00", "the server closed the connection"),
            ("tcp", "06 12 ff ff ff ff 07", "cut short, in field 2"),
            ("tcp", "05 1a 03 0a 01 ff", "not UTF-8"),
            ("ws", "82 7f ff ff ff ff ff ff ff ff", "more than 8388608 bytes"),
            ("ws", "82 81 00 00 00 00 00", "masked"),
            ("ws", "80 00", "opcode 0"),
            ("ws", "02 00 82 00", "opcode 2"),
            ("ws", "89 7e 00 80", "control frame"),
            ("ws", "88 00", "closed the WebSocket"),
        })
        {
            using var server = new FakeServer(scheme);
            server.Socket.Send(FakeServer.Hex(bytes));
            server.Socket.Shutdown(System.Net.Sockets.SocketShutdown.Send);
            long allocated = AllocationTests.BytesAllocatedBy(() =>
                Check.Contains(cause, server.Players.EndOf(server.Client).Message));
            Check.That(allocated < 1 << 20, $"{allocated} bytes are few");
        }
    }

    public static void FragmentsAreJoinedAndAPingBetweenThemIsAnswered()
    {
        using var server = new FakeServer("ws");
        server.Read();
        server.Socket.Send(FakeServer.Hex("02 02 52 02 89 01 2a 80 02 08 09"));
        Check.Equal(DisconnectReason.Kicked, server.Players.EndOf(server.Client).Reason);
        byte[] pong = server.Read();
        Check.Equal((0x8a, 0x81, 0x2a), ((int)pong[0], (int)pong[1], pong[6] ^ pong[2]));
    }

    public static void AFailedUpgradeSaysWhy()
    {
        foreach (var (answer, cause) in new[]
        {
            ("HTTP/1.1 403 Forbidden\r\n\r\n", "403 Forbidden"),
            ("HTTP/1.1 101 OK\r\nSec-WebSocket-Accept: x\r\n\r\n", "missing or wrong"),
            ("HTTP/1.1 101 " + new string('x', 17_000), "longer than 16 KiB"),
            ("hello there", "not HTTP"),
        })
        {
            using var server = new FakeServer("ws", upgrades: false);
            server.Write(answer);
            Check.Throws<DisconnectedException>(() => server.Players.Await(server.Connecting), cause);
        }
    }

    public static void AnUpgradeThatNeverComesTimesOut()
    {
        double now = 0;
        using var server = new FakeServer("ws", new() { Clock = () => now }, upgrades: false);
        now = 16;
        Check.Throws<DisconnectedException>(() => server.Players.Await(server.Connecting), "in time");
    }

    public static void AServerThatNeverReadsFillsABoundedQueue(string scheme)
    {
        using var server = new FakeServer(scheme);
        var chat = new Chat { Text = new string('x', 60_000) };
        for (int sent = 0; sent < 2000 && server.Client.IsConnected; sent++)
        {
            server.Client.Emit(chat);
            server.Client.Poll();
        }
        Check.Throws<DisconnectedException>(server.Client.Ping().Ended, "waiting to be sent");
    }

    public static void AWebSocketNamesItsUserAgent()
    {
        using var server = new FakeServer("ws");
        Check.Contains("\r\nUser-Agent: sightgrid-csharp\r\n", server.Request);
    }
}
