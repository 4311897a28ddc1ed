using System;

namespace Sightgrid
{
    /// <summary>Decodes the blocks of <c>Crowd.samples</c>, one at a time.</summary>
    internal sealed class SampleReader
    {
        // The columns are the crowd slot's difference from the row before, the six axes and the age.
        private const int Columns = 8;
        private const int CountOrder = 6, SlotOrder = 10, BaseOrder = 4, WidthBits = 6;

        private readonly int[] bases = new int[Columns], widths = new int[Columns];
        private BitReader reader;
        private uint rowsLeft, slot;

        internal void Begin(ArraySegment<byte> block)
        {
            reader = new BitReader(block);
            rowsLeft = reader.ReadNumber(CountOrder);
            slot = reader.ReadNumber(SlotOrder);
            for (int column = 0; column < Columns; column++)
            {
                bases[column] = reader.ReadSigned(BaseOrder);
                widths[column] = (int)reader.ReadBits(WidthBits);
                // A row takes a bit at least, so that the length of a block bounds the work.
                if (widths[column] > 32 || widths[0] == 0)
                    throw DisconnectedException.Broken("a column of samples has a width that is not allowed");
            }
        }

        /// <summary>Returns false after the block's last row.</summary>
        internal bool TryReadRow(out MoveRow row)
        {
            row = default;
            if (rowsLeft == 0) return false;
            rowsLeft--;
            slot = unchecked(slot + (uint)ReadCell(0));
            var pose = new WireStep(ReadCell(1), ReadCell(2), ReadCell(3), ReadCell(4), ReadCell(5), ReadCell(6));
            row = new MoveRow(slot, pose, unchecked((uint)ReadCell(7)));
            return true;
        }

        private int ReadCell(int column) => unchecked(bases[column] + (int)reader.ReadBits(widths[column]));
    }
}
