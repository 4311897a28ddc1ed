using System;
using static Sightgrid.DisconnectedException;

namespace Sightgrid
{
    /// <summary>Reads the bits and numbers of the packed codec, which docs/packed.md specifies.</summary>
    internal struct BitReader
    {
        // After a longer run of ones, no number fits in 32 bits.
        private const int MaxOnesAndOrder = 34;

        private readonly byte[] bytes;
        private readonly int end;
        private int position;

        // These bits have been taken from the bytes and not yet read. The next one is the lowest.
        private ulong buffer;
        private int bufferedBits;

        internal BitReader(ArraySegment<byte> source) : this()
        {
            bytes = source.Array;
            position = source.Offset;
            end = source.Offset + source.Count;
        }

        internal static int Unzigzag(uint value) => (int)(value >> 1) ^ -(int)(value & 1);

        /// <summary>The width is 32 at most.</summary>
        internal uint ReadBits(int width)
        {
            while (bufferedBits < width)
            {
                if (position == end) throw Broken("packed bits end too soon");
                buffer |= (ulong)bytes[position++] << bufferedBits;
                bufferedBits += 8;
            }
            uint value = (uint)(buffer & ((1UL << width) - 1));
            buffer >>= width;
            bufferedBits -= width;
            return value;
        }

        internal uint ReadNumber(int order)
        {
            int ones = 0;
            while (ReadBits(1) == 1)
            {
                ones++;
                if (ones + order > MaxOnesAndOrder) throw TooLarge();
            }
            ulong first = ones < 2 ? (ulong)ones : (1UL << (ones - 2)) + 1;
            ulong value = (first << order) + ReadBits(order + Math.Max(ones - 2, 0));
            if (value > uint.MaxValue) throw TooLarge();
            return (uint)value;
        }

        internal int ReadSigned(int order) => Unzigzag(ReadNumber(order));

        private static DisconnectedException TooLarge() => Broken("a packed number has more than 32 bits");
    }

    /// <summary>A level follows the size of a series of numbers, and so chooses the order of the next.</summary>
    internal struct NumberLevel
    {
        private byte quarterBits;

        internal bool IsIdle => quarterBits == 0;

        internal uint Read(ref BitReader reader)
        {
            uint value = reader.ReadNumber(quarterBits / 4);
            int length = 0;
            for (uint rest = value; rest != 0; rest >>= 1) length++;
            quarterBits = (byte)((quarterBits + 4 * length) / 2);
            return value;
        }
    }
}
