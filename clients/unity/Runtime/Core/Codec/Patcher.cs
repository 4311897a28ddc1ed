using System;
using static Sightgrid.DisconnectedException;
using Reader = Sightgrid_ef22cbe7.Reader;

namespace Sightgrid
{
    /// <summary>Applies each <c>ComponentChange.patch</c>, in one buffer that it uses again.</summary>
    internal sealed class Patcher
    {
        private readonly int maxBytes;
        private byte[] buffer = new byte[256];
        private int length;

        internal Patcher(int maxBytes) => this.maxBytes = maxBytes;

        /// <summary>Returns the new payload, which the next call overwrites.</summary>
        internal ArraySegment<byte> Apply(ArraySegment<byte> old, ArraySegment<byte> patch)
        {
            length = 0;
            try
            {
                for (var edits = new Reader(patch, 0, "patch"); edits.More;)
                {
                    ulong kept = edits.UInt64(), dropped = edits.UInt64();
                    if (kept > (ulong)old.Count || dropped > (ulong)old.Count - kept) throw Misfit();
                    Append(old.Slice(0, (int)kept));
                    Append(edits.Delimited());
                    old = old.Slice((int)(kept + dropped));
                }
            }
            catch (FormatException) { throw Misfit(); }
            Append(old);
            return new ArraySegment<byte>(buffer, 0, length);
        }

        private static DisconnectedException Misfit() => Broken("a patch does not fit its component");

        private void Append(ArraySegment<byte> bytes)
        {
            int newLength = length + bytes.Count;
            // Patches could otherwise make a component grow for ever.
            if (newLength > maxBytes) throw Broken($"a patch makes a component larger than {maxBytes} bytes");
            if (newLength > buffer.Length) Array.Resize(ref buffer, 2 * newLength);
            bytes.CopyTo(buffer, length);
            length = newLength;
        }
    }
}
