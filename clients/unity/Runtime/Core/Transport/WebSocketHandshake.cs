using System;
using System.Linq;
using System.Security.Cryptography;
using System.Text;

namespace Sightgrid
{
    /// <summary>The client's side of the HTTP upgrade in RFC 6455.</summary>
    internal sealed class WebSocketHandshake
    {
        private const int MaxResponseBytes = 16 << 10;
        private const string KeySuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

        private readonly string key = Convert.ToBase64String(Guid.NewGuid().ToByteArray());
        private readonly Uri url;

        internal WebSocketHandshake(Uri url) => this.url = url;

        internal ArraySegment<byte> Request()
        {
            string host = url.HostNameType == UriHostNameType.Dns ? url.IdnHost : url.Host;
            return new(Encoding.ASCII.GetBytes(
                $"GET {url.PathAndQuery} HTTP/1.1\r\nHost: {host}:{url.Port}\r\n" +
                // Some firewalls refuse a request that does not name its sender.
                "User-Agent: sightgrid-csharp\r\n" +
                "Upgrade: websocket\r\nConnection: Upgrade\r\n" +
                $"Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n"));
        }

        /// <summary>Takes the response from the queue, if it is all there.</summary>
        internal bool TryFinish(ByteQueue received)
        {
            string text = Encoding.ASCII.GetString(received.Bytes, received.Start,
                Math.Min(received.Count, MaxResponseBytes));
            if (text.Length >= 5 && !text.StartsWith("HTTP/", StringComparison.Ordinal))
                throw Failed("the answer is not HTTP: is this the server's web port?");
            int end = text.IndexOf("\r\n\r\n", StringComparison.Ordinal);
            if (end < 0)
                return text.Length < MaxResponseBytes
                    ? false
                    : throw Failed("the answer's headers are longer than 16 KiB");
            string[] lines = text.Substring(0, end).Split('\n').Select(line => line.Trim()).ToArray();
            if (lines[0].Split(' ').ElementAtOrDefault(1) != "101") throw Failed($"the answer is \"{lines[0]}\"");
            using SHA1 sha1 = SHA1.Create();
            string proof = Convert.ToBase64String(sha1.ComputeHash(Encoding.ASCII.GetBytes(key + KeySuffix)));
            const string Header = "Sec-WebSocket-Accept:";
            if (!lines.Any(line => line.StartsWith(Header, StringComparison.OrdinalIgnoreCase)
                && line.Substring(Header.Length).Trim() == proof))
                throw Failed("the answer's Sec-WebSocket-Accept is missing or wrong");
            received.Take(end + 4);
            return true;
        }

        private DisconnectedException Failed(string cause) =>
            new(DisconnectReason.Unreachable, $"no WebSocket at {url}: {cause}");
    }
}
