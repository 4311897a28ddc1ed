using System;

namespace Sightgrid
{
    /// <summary>
    /// Bytes in one piece, first in and first out. It grows with what it is given, never with what is announced.
    /// </summary>
    internal sealed class ByteQueue
    {
        internal byte[] Bytes { get; private set; } = new byte[16 << 10];
        internal int Start { get; private set; }
        internal int End { get; set; }
        internal int Count => End - Start;

        internal byte this[int index] => Bytes[Start + index];

        /// <summary>The bytes stay valid until more are added.</summary>
        internal ArraySegment<byte> Take(int count)
        {
            var taken = new ArraySegment<byte>(Bytes, Start, count);
            Start += count;
            if (Start == End) Start = End = 0;
            return taken;
        }

        internal void Add(byte value)
        {
            Reserve(1);
            Bytes[End++] = value;
        }

        internal void Add(ArraySegment<byte> more)
        {
            Reserve(more.Count);
            Buffer.BlockCopy(more.Array, more.Offset, Bytes, End, more.Count);
            End += more.Count;
        }

        internal void Reserve(int room)
        {
            if (Bytes.Length - End >= room) return;
            byte[] target = Count + room <= Bytes.Length ? Bytes : new byte[Math.Max(Count + room, Bytes.Length * 2)];
            Buffer.BlockCopy(Bytes, Start, target, 0, Count);
            Bytes = target;
            End = Count;
            Start = 0;
        }
    }
}
