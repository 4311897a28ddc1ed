using System;
using System.IO;
using System.Net.Sockets;

namespace Sightgrid
{
    /// <summary>What SslStream sees of a non-blocking socket: reads that wait, and writes that never do.</summary>
    internal sealed class SocketStream : Stream
    {
        private const int WakeMicroseconds = 100_000, MaxUnsent = 1 << 20;

        private readonly Socket socket;
        private readonly ByteQueue unsent = new();
        private volatile bool isFinished;

        internal SocketStream(Socket socket) => this.socket = socket;

        internal bool IsFinished => isFinished;

        public override bool CanRead => true;
        public override bool CanWrite => true;
        public override bool CanSeek => false;
        public override long Length => throw new NotSupportedException();
        public override long Position { get => Length; set => throw new NotSupportedException(); }

        /// <summary>Ends the read. The reader then disposes, because closing under it would block or reset.</summary>
        internal void Finish() => isFinished = true;

        /// <summary>Whether the socket has taken everything.</summary>
        internal bool TryFlush()
        {
            lock (unsent) return !isFinished && Pipe.Write(socket, unsent);
        }

        public override int Read(byte[] buffer, int offset, int count)
        {
            while (!isFinished && count > 0)
            {
                if (!socket.Poll(WakeMicroseconds, SelectMode.SelectRead)) continue;
                int read = socket.Receive(buffer, offset, count, SocketFlags.None, out SocketError error);
                if (error == SocketError.Success) return read;
                if (error is not (SocketError.WouldBlock or SocketError.Interrupted))
                    throw new IOException(error.ToString());
            }
            return 0;
        }

        public override void Write(byte[] buffer, int offset, int count)
        {
            lock (unsent)
            {
                if (unsent.Count > MaxUnsent) throw new IOException("the server does not read");
                unsent.Add(new ArraySegment<byte>(buffer, offset, count));
                TryFlush();
            }
        }

        public override void Flush() { }
        public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();
        public override void SetLength(long value) => throw new NotSupportedException();

        protected override void Dispose(bool disposing)
        {
            lock (unsent) isFinished = true;
            Pipe.Close(socket);
        }
    }
}
