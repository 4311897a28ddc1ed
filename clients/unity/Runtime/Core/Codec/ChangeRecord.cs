using System;
using Reader = Sightgrid_ef22cbe7.Reader;

namespace Sightgrid
{
    /// <summary>A <c>ComponentChange</c> that is read in place.</summary>
    internal readonly struct ChangeRecord
    {
        internal readonly uint Slot;
        internal readonly bool HasComponent, IsRemoval, IsOfZone;
        internal readonly TypedRecord Component;
        internal readonly ArraySegment<byte> Patch;

        internal ChangeRecord(ArraySegment<byte> bytes) : this()
        {
            for (var reader = new Reader(bytes, 2, "sightgrid.v1.ComponentChange"); reader.Next();)
            {
                switch (reader.Tag)
                {
                    case 1 << 3: Slot = reader.UInt32(); break;
                    case 2 << 3 | Tags.Delimited:
                        HasComponent = true;
                        Component.Merge(reader.Delimited());
                        break;
                    case 3 << 3: IsRemoval = reader.Bool(); break;
                    case 4 << 3: IsOfZone = reader.Bool(); break;
                    case 5 << 3 | Tags.Delimited: Patch = reader.Delimited(); break;
                    default: reader.Skip(); break;
                }
            }
        }
    }

    /// <summary>A <c>Typed</c> that is read in place.</summary>
    internal struct TypedRecord
    {
        internal uint Type { get; private set; }
        internal ArraySegment<byte> Payload { get; private set; }

        internal void Merge(ArraySegment<byte> bytes)
        {
            for (var reader = new Reader(bytes, 3, "sightgrid.v1.Typed"); reader.Next();)
            {
                switch (reader.Tag)
                {
                    case 1 << 3 | Tags.Fixed32: Type = reader.Fixed32(); break;
                    case 2 << 3 | Tags.Delimited: Payload = reader.Delimited(); break;
                    default: reader.Skip(); break;
                }
            }
        }
    }
}
