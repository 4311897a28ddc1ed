using System;
using System.Collections.Generic;
using System.Linq;

/// <summary>Writes the packed codec's bits, for a test that plays the server.</summary>
internal sealed class Bits
{
    private readonly List<byte> bytes = new();
    private int count;

    /// <summary>A block of samples along X. Every column is 32 bits wide.</summary>
    internal static byte[] Samples(params (uint slot, int x, uint ageMs)[] rows)
    {
        var bits = new Bits().Number((uint)rows.Length, 6).Number(0, 10);
        for (int column = 0; column < 8; column++) bits.Number(0, 4).Field(32, 6);
        uint previous = 0;
        foreach (var (slot, x, ageMs) in rows)
        {
            foreach (uint cell in new uint[] { slot - previous, (uint)x, 0, 0, 0, 0, 0, ageMs }) bits.Field(cell, 32);
            previous = slot;
        }
        return bits.ToArray();
    }

    internal Bits Field(uint value, int width)
    {
        for (int bit = 0; bit < width; bit++, count++)
        {
            if (count % 8 == 0) bytes.Add(0);
            bytes[count / 8] |= (byte)((value >> bit & 1) << count % 8);
        }
        return this;
    }

    internal Bits Number(uint value, int order)
    {
        for (int ones = 0;; ones++)
        {
            int width = order + Math.Max(ones - 2, 0);
            if (value < 1L << width) return Field(0, 1).Field(value, width);
            value -= 1u << width;
            Field(1, 1);
        }
    }

    /// <summary>Writes a number with a level, and adapts that.</summary>
    internal Bits Number(uint value, ref int level)
    {
        Number(value, level / 4);
        level = (level + 4 * Enumerable.Range(0, 32).Count(bit => value >> bit != 0)) / 2;
        return this;
    }

    /// <summary>Writes a row with all of its seven residuals. Those that are not given are zero.</summary>
    internal Bits Row(int[] levels, params int[] residuals)
    {
        Field(1, 1);
        for (int field = 0; field < 7; field++)
        {
            int residual = residuals.ElementAtOrDefault(field);
            Number((uint)(residual << 1 ^ residual >> 31), ref levels[field]);
        }
        return this;
    }

    internal byte[] ToArray() => bytes.ToArray();
}
