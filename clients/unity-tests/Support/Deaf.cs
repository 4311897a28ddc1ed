using System;
using System.Linq;
using Sightgrid;

/// <summary>TCP, which can stop hearing the server. For messages of under 128 bytes to it.</summary>
internal sealed class Deaf : ITransport
{
    private readonly System.Net.Sockets.TcpClient link;

    internal bool IsDeaf { get; set; }
    internal bool IsCut { get; set; }

    internal Deaf(string address) => link = new("127.0.0.1", new Uri(address).Port) { ReceiveTimeout = 30_000 };

    public bool IsOpen => true;

    public void Poll()
    {
        if (IsCut) throw new DisconnectedException(DisconnectReason.Lost, "cut");
    }

    public void Send(ArraySegment<byte> message) =>
        link.Client.Send(message.Prepend((byte)message.Count).ToArray());

    public bool TryReceive(out ArraySegment<byte> message)
    {
        message = default;
        if (IsDeaf || link.Available == 0) return false;
        // Its strings have the same varint in front as messages do, and Latin-1 keeps every byte.
        var latin = System.Text.Encoding.GetEncoding(28591);
        message = new(latin.GetBytes(new System.IO.BinaryReader(link.GetStream(), latin).ReadString()));
        return true;
    }

    public void Dispose() => link.Dispose();
}
