using System;
using System.Collections.Generic;
using Reader = Sightgrid_ef22cbe7.Reader;

namespace Sightgrid
{
    /// <summary>An <c>Entity</c> that is read in place. Only one that is new to the view needs its text.</summary>
    internal sealed class EntityRecord
    {
        private readonly Protocol.Pose pose = new();

        // Each of these stands at its field's value, or is empty if the field was left out.
        private Reader kind, name;

        internal ulong Id { get; private set; }
        internal uint Slot { get; private set; }
        internal uint AgeMs { get; private set; }
        internal WirePose Pose => new(pose);
        internal List<TypedRecord> Components { get; } = new();

        /// <summary>Reads an entity that the generated code has parsed already.</summary>
        internal static EntityRecord Of(Protocol.Entity entity)
        {
            var record = new EntityRecord();
            int messageCount = 0;
            record.Read(new ArraySegment<byte>(entity.ToByteArray()), ref messageCount);
            return record;
        }

        internal string DecodeKind() => Decode(kind);
        internal string DecodeName() => Decode(name);

        internal bool HasComponent(uint type)
        {
            foreach (TypedRecord component in Components)
                if (component.Type == type) return true;
            return false;
        }

        internal void Read(ArraySegment<byte> bytes, ref int messageCount)
        {
            Clear();
            for (var reader = new Reader(bytes, 2, "sightgrid.v1.Entity"); reader.Next();)
            {
                switch (reader.Tag)
                {
                    case 1 << 3: Id = reader.UInt64(); break;
                    case 2 << 3: Slot = reader.UInt32(); break;
                    case 3 << 3 | Tags.Delimited: kind = PassOver(ref reader); break;
                    case 4 << 3 | Tags.Delimited: name = PassOver(ref reader); break;
                    case 5 << 3 | Tags.Delimited: pose.__Merge(reader.Delimited(), 3, true, ref messageCount); break;
                    case 6 << 3 | Tags.Delimited:
                        reader.Count(ref messageCount);
                        var component = new TypedRecord();
                        component.Merge(reader.Delimited());
                        Components.Add(component);
                        break;
                    case 7 << 3: AgeMs = reader.UInt32(); break;
                    default: reader.Skip(); break;
                }
            }
        }

        private void Clear()
        {
            Id = 0;
            Slot = 0;
            AgeMs = 0;
            kind = default;
            name = default;
            pose.Clear();
            Components.Clear();
        }

        private static Reader PassOver(ref Reader reader)
        {
            Reader atValue = reader;
            reader.Skip();
            return atValue;
        }

        private static string Decode(Reader atValue)
        {
            try { return atValue.More ? atValue.String() : ""; }
            catch (FormatException error) { throw DisconnectedException.Broken(error.Message); }
        }
    }
}
