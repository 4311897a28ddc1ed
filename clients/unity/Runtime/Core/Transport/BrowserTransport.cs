#if UNITY_WEBGL && !UNITY_EDITOR
using System;

namespace Sightgrid
{
    /// <summary>The browser's own WebSocket. It is polled, so nothing calls from JavaScript into C#.</summary>
    internal sealed class BrowserTransport : ITransport
    {
        // What SightgridState gives. The .jslib has the same numbers.
        private const int Connecting = 0, Open = 1, NeverOpened = 2, Closed = 3, GotText = 4, TooLarge = 5,
            Overflowed = 6;

        private readonly Uri url;
        private readonly int maxMessageBytes, socket;
        private byte[] buffer = new byte[16 << 10];

        internal BrowserTransport(Uri url, int maxMessageBytes)
        {
            this.url = url;
            this.maxMessageBytes = maxMessageBytes;
            socket = Browser.SightgridOpen(url.AbsoluteUri, maxMessageBytes);
        }

        public bool IsOpen { get; private set; }

        public void Poll()
        {
            if (IsOpen) return;
            int state = Browser.SightgridState(socket);
            // A browser does not tell a page why.
            if (state == NeverOpened)
                throw new DisconnectedException(DisconnectReason.Unreachable,
                    $"cannot connect to {url}: see the browser's console");
            IsOpen = state != Connecting;
        }

        public void Send(ArraySegment<byte> message)
        {
            if (Browser.SightgridSend(socket, message.Array, message.Offset, message.Count) == 0)
                throw new DisconnectedException(DisconnectReason.Lost,
                    "more is waiting to be sent than ClientOptions.MaxMessageBytes allows");
        }

        public bool TryReceive(out ArraySegment<byte> message)
        {
            int state = Browser.SightgridState(socket), length;
            while ((length = Browser.SightgridReceive(socket, buffer, buffer.Length)) > buffer.Length)
                buffer = new byte[length];
            message = new ArraySegment<byte>(buffer, 0, Math.Max(0, length));
            return length >= 0 || state switch
            {
                Open => false,
                GotText => throw DisconnectedException.Broken("the server sent text where binary data was due"),
                TooLarge => throw DisconnectedException.TooLarge(maxMessageBytes),
                Overflowed => throw new DisconnectedException(DisconnectReason.Lost,
                    "too much arrived while the game was not running, as in a hidden tab"),
                Closed or _ => throw new DisconnectedException(DisconnectReason.Lost, "the WebSocket was closed"),
            };
        }

        public void Dispose() => Browser.SightgridClose(socket);
    }
}
#endif
