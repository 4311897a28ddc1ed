using System;

namespace Sightgrid
{
    /// <summary>Each message follows its length, as a varint.</summary>
    internal sealed class TcpTransport : ITransport, ICountsBytes
    {
        private const int MaxPrefixBytes = 5;

        private readonly Pipe pipe;
        private readonly int maxMessageBytes;

        internal TcpTransport(Uri url, ClientOptions options)
        {
            pipe = new Pipe(url, options);
            maxMessageBytes = options.MaxMessageBytes;
        }

        public bool IsOpen => pipe.IsOpen;
        public long BytesReceived => pipe.BytesReceived;

        public void Poll() => pipe.Poll();

        public void Send(ArraySegment<byte> message)
        {
            pipe.CheckRoom(message.Count);
            int length = message.Count;
            for (; length >= 0x80; length >>= 7) pipe.Unsent.Add((byte)(length & 0x7f | 0x80));
            pipe.Unsent.Add((byte)length);
            pipe.Unsent.Add(message);
            pipe.Flush();
        }

        public bool TryReceive(out ArraySegment<byte> message)
        {
            message = default;
            ByteQueue received = pipe.Received;
            long length = 0;
            int prefix = 0;
            do
            {
                if (prefix == MaxPrefixBytes)
                    throw DisconnectedException.Broken("a message's length takes more than 5 bytes");
                if (prefix == received.Count) return pipe.Starved();
                length |= (long)(received[prefix] & 0x7f) << 7 * prefix;
            } while (received[prefix++] >= 0x80);
            if (length > maxMessageBytes) throw DisconnectedException.TooLarge(maxMessageBytes);
            if (received.Count < prefix + length) return pipe.Starved();
            received.Take(prefix);
            message = received.Take((int)length);
            return true;
        }

        public void Dispose() => pipe.Dispose();
    }
}
