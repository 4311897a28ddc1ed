using System;
using static Sightgrid.DisconnectedException;

namespace Sightgrid
{
    /// <summary>
    /// WebSocket outside a browser. .NET's ClientWebSocket needs other threads, and allocates for each message.
    /// </summary>
    internal sealed class WebSocketTransport : ITransport, ICountsBytes
    {
        private const int Continuation = 0, Binary = 2, Close = 8, Ping = 9, Pong = 10;
        private const int Final = 0x80, Masked = 0x80, Length16 = 126, Length64 = 127;

        private readonly Pipe pipe;
        private readonly int maxMessageBytes;
        private readonly ByteQueue fragments = new();
        private readonly Random masks = new(Guid.NewGuid().GetHashCode());
        private readonly byte[] mask = new byte[4];
        private WebSocketHandshake handshake;
        private bool isMidMessage;

        internal WebSocketTransport(Uri url, ClientOptions options)
        {
            pipe = new Pipe(url, options);
            handshake = new WebSocketHandshake(url);
            maxMessageBytes = options.MaxMessageBytes;
            pipe.Unsent.Add(handshake.Request());
        }

        public bool IsOpen => handshake == null;
        public long BytesReceived => pipe.BytesReceived;

        public void Poll()
        {
            pipe.Poll();
            if (handshake != null && (handshake.TryFinish(pipe.Received) || pipe.Starved())) handshake = null;
        }

        public void Send(ArraySegment<byte> message)
        {
            pipe.CheckRoom(message.Count);
            SendFrame(Binary, message);
        }

        public bool TryReceive(out ArraySegment<byte> message)
        {
            while (TryTakeFrame(out int opcode, out bool isFinal, out message))
            {
                if (opcode == Close)
                    throw new DisconnectedException(DisconnectReason.Lost, "the server closed the WebSocket");
                // Only the latest ping needs an answer, so none need queue up.
                if (opcode == Ping && pipe.Unsent.Count == 0) SendFrame(Pong, message);
                if (opcode is Ping or Pong) continue;
                if (opcode != (isMidMessage ? Continuation : Binary))
                    throw Broken($"a WebSocket frame has the opcode {opcode} where binary data was due");
                fragments.Add(message);
                isMidMessage = !isFinal;
                if (isMidMessage) continue;
                message = fragments.Take(fragments.Count);
                return true;
            }
            return pipe.Starved();
        }

        public void Dispose()
        {
            if (IsOpen) SendFrame(Close, new ArraySegment<byte>(mask, 0, 0));
            pipe.Dispose();
        }

        private bool TryTakeFrame(out int opcode, out bool isFinal, out ArraySegment<byte> payload)
        {
            opcode = 0;
            isFinal = false;
            payload = default;
            ByteQueue received = pipe.Received;
            if (received.Count < 2) return false;
            if ((received[0] & 0x70) != 0 || received[1] >= Masked)
                throw Broken("a WebSocket frame is masked or has reserved bits set");
            opcode = received[0] & 0x0f;
            isFinal = received[0] >= Final;
            if (opcode >= Close && (!isFinal || received[1] >= Length16))
                throw Broken("a WebSocket control frame is split or too long");
            int header = received[1] switch { Length16 => 4, Length64 => 10, _ => 2 };
            if (received.Count < header) return false;
            ulong length = header == 2 ? received[1] : 0u;
            for (int at = 2; at < header; at++) length = length << 8 | received[at];
            if (opcode < Close && length > (ulong)(maxMessageBytes - fragments.Count)) throw TooLarge(maxMessageBytes);
            if (received.Count < header + (int)length) return false;
            received.Take(header);
            payload = received.Take((int)length);
            return true;
        }

        private void SendFrame(int opcode, ArraySegment<byte> payload)
        {
            ByteQueue unsent = pipe.Unsent;
            int count = payload.Count;
            var (code, lengthBytes) =
                count < Length16 ? (count, 0) : count <= ushort.MaxValue ? (Length16, 2) : (Length64, 8);
            unsent.Add((byte)(Final | opcode));
            unsent.Add((byte)(Masked | code));
            while (lengthBytes-- > 0) unsent.Add((byte)((long)count >> 8 * lengthBytes & 0xff));
            masks.NextBytes(mask);
            unsent.Add(new ArraySegment<byte>(mask));
            for (int at = 0; at < count; at++) unsent.Add((byte)(payload.Array[payload.Offset + at] ^ mask[at % 4]));
            pipe.Flush();
        }
    }
}
