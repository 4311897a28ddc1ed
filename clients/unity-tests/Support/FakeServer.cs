using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading.Tasks;
using Sightgrid;

/// <summary>One client, and a loopback socket on which the test writes any bytes to it.</summary>
internal sealed class FakeServer : IDisposable
{
    private readonly TcpListener listener = new(IPAddress.Loopback, 0);
    private readonly string scheme;

    internal readonly Players Players = new();
    internal readonly Client Client;
    internal readonly Task Connecting;
    internal readonly Socket Socket;

    /// <summary>The request and the answer that open a WebSocket.</summary>
    internal readonly string Request, Upgrade;

    internal FakeServer(string scheme, ClientOptions options = null, bool upgrades = true)
    {
        this.scheme = scheme;
        listener.Start();
        Client = Players.Add(options);
        Connecting = Client.Connect($"{scheme}://{listener.LocalEndpoint}");
        Players.Until(listener.Pending);
        Socket = listener.AcceptSocket();
        (Socket.NoDelay, Socket.SendTimeout) = (true, (int)Waiting.Patience.TotalMilliseconds);
        if (scheme == "ws")
        {
            Request = Encoding.ASCII.GetString(Read());
            string key = Regex.Match(Request, @"Key: (\S+)").Groups[1].Value;
            using SHA1 sha1 = SHA1.Create();
            string proof = Convert.ToBase64String(
                sha1.ComputeHash(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")));
            Upgrade = "HTTP/1.1 101 OK\r\nupgrade: websocket\r\nconnection: upgrade\r\n"
                + $"SEC-WEBSOCKET-ACCEPT: {proof}\r\n\r\n";
            if (!upgrades) return;
            Write(Upgrade);
        }
        Players.Await(Connecting);
    }

    internal static byte[] Hex(string pairs) => pairs.Split(' ').Select(pair => Convert.ToByte(pair, 16)).ToArray();

    internal byte[] Read()
    {
        Players.Until(() => Socket.Available > 0);
        var bytes = new byte[Socket.Available];
        return bytes.Take(Socket.Receive(bytes)).ToArray();
    }

    internal void Write(string text) => Socket.Send(Encoding.ASCII.GetBytes(text));

    internal byte[] Frame(Sightgrid.Protocol.ServerMessage message)
    {
        byte[] body = message.ToByteArray();
        int size = body.Length;
        var header = new List<int>();
        if (scheme == "tcp")
        {
            for (; size >= 128; size >>= 7) header.Add(size | 128);
            header.Add(size);
        }
        else if (size < 126) header.AddRange(new[] { 0x82, size });
        else if (size <= ushort.MaxValue) header.AddRange(new[] { 0x82, 126, size >> 8, size });
        else header.AddRange(new[] { 0x82, 127, 0, 0, 0, 0, size >> 24, size >> 16, size >> 8, size });
        return header.Select(part => (byte)part).Concat(body).ToArray();
    }

    public void Dispose()
    {
        Players.Dispose();
        Socket.Dispose();
        listener.Stop();
    }
}
