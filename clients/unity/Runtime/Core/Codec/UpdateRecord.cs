using System;
using System.Collections.Generic;
using Reader = Sightgrid_ef22cbe7.Reader;

namespace Sightgrid
{
    /// <summary>
    /// An <c>Update</c> that is read in place. The generated class makes an object for each enter and change, and
    /// copies each field of bytes. Records only point into the message, so they are good until the next one is read.
    /// </summary>
    internal sealed class UpdateRecord
    {
        private const string Name = "sightgrid.v1.Update";

        // The generated parser's limit on messages holds here too, and this counts towards it.
        private int messageCount;

        internal ulong Tick { get; private set; }
        internal ulong ZoneTimeMs { get; private set; }
        internal ArraySegment<byte> Packed { get; private set; }
        internal Protocol.Moves Moves { get; } = new();
        internal Protocol.Room Room { get; private set; }
        internal List<Protocol.Event> Events { get; } = new();
        internal SightRecord Slots { get; } = new();
        internal SightRecord Crowd { get; } = new();
        internal List<ArraySegment<byte>> Samples { get; } = new();
        internal List<uint> CrowdSnapped { get; } = new();

        /// <summary>Reads an update that the generated code has parsed already.</summary>
        internal static UpdateRecord Of(Protocol.Update update)
        {
            var record = new UpdateRecord();
            record.Merge(new ArraySegment<byte>(update.ToByteArray()));
            return record;
        }

        /// <summary>
        /// Returns whether this ServerMessage holds an update and nothing else. Throws a FormatException for bad bytes.
        /// </summary>
        internal bool TryRead(ArraySegment<byte> message)
        {
            Clear();
            for (var reader = new Reader(message, 0, "sightgrid.v1.ServerMessage"); reader.Next();)
            {
                if (reader.Tag != (2 << 3 | Tags.Delimited)) return false;
                Merge(reader.Delimited());
            }
            return message.Count > 0;
        }

        private void Clear()
        {
            messageCount = 0;
            Tick = 0;
            ZoneTimeMs = 0;
            Packed = default;
            Room = null;
            Moves.Clear();
            Events.Clear();
            Slots.Clear();
            Crowd.Clear();
            Samples.Clear();
            CrowdSnapped.Clear();
        }

        private void Merge(ArraySegment<byte> bytes)
        {
            for (var reader = new Reader(bytes, 1, Name); reader.Next();)
            {
                switch (reader.Tag)
                {
                    case 1 << 3: Tick = reader.UInt64(); break;
                    case 2 << 3: ZoneTimeMs = reader.UInt64(); break;
                    case 3 << 3 or (3 << 3 | Tags.Delimited): ReadSlots(ref reader, Slots.Leaves); break;
                    case 4 << 3 | Tags.Delimited: Slots.ReadEnter(ref reader, ref messageCount); break;
                    case 5 << 3 | Tags.Delimited: Moves.__Merge(reader.Delimited(), 2, true, ref messageCount); break;
                    case 6 << 3 | Tags.Delimited: Slots.ReadChange(ref reader, ref messageCount); break;
                    case 7 << 3 | Tags.Delimited: ReadEvent(ref reader); break;
                    case 8 << 3 or (8 << 3 | Tags.Delimited): ReadSlots(ref reader, Slots.Destroyed); break;
                    case 9 << 3 | Tags.Delimited:
                        Room ??= new();
                        Room.__Merge(reader.Delimited(), 2, false, ref messageCount);
                        break;
                    case 10 << 3 | Tags.Delimited: Packed = reader.Delimited(); break;
                    case 11 << 3 | Tags.Delimited: MergeCrowd(reader.Delimited()); break;
                    default: reader.Skip(); break;
                }
            }
        }

        private void MergeCrowd(ArraySegment<byte> bytes)
        {
            for (var reader = new Reader(bytes, 2, "sightgrid.v1.Crowd"); reader.Next();)
            {
                switch (reader.Tag)
                {
                    case 1 << 3 or (1 << 3 | Tags.Delimited): ReadSlots(ref reader, Crowd.Leaves); break;
                    case 2 << 3 or (2 << 3 | Tags.Delimited): ReadSlots(ref reader, Crowd.Destroyed); break;
                    case 3 << 3 | Tags.Delimited: Crowd.ReadEnter(ref reader, ref messageCount); break;
                    case 4 << 3 | Tags.Delimited:
                        reader.Count(ref messageCount);
                        Samples.Add(reader.Delimited());
                        break;
                    case 5 << 3 | Tags.Delimited: Crowd.ReadChange(ref reader, ref messageCount); break;
                    case 6 << 3 or (6 << 3 | Tags.Delimited): ReadSlots(ref reader, CrowdSnapped); break;
                    default: reader.Skip(); break;
                }
            }
        }

        private void ReadEvent(ref Reader reader)
        {
            reader.Count(ref messageCount);
            var read = new Protocol.Event();
            read.__Merge(reader.Delimited(), 2, false, ref messageCount);
            Events.Add(read);
        }

        // Protobuf lets a repeated number come alone, or with others in a run.
        private static void ReadSlots(ref Reader reader, List<uint> slots)
        {
            if ((reader.Tag & 7) != Tags.Delimited)
            {
                slots.Add(reader.UInt32());
                return;
            }
            for (Reader run = reader.Inner(); run.More;) slots.Add(run.UInt32());
        }
    }

    /// <summary>A tag is a field's number shifted by three, with one of these wire types, or 0 for a varint.</summary>
    internal static class Tags
    {
        internal const uint Delimited = 2, Fixed32 = 5;
    }

    /// <summary>The fields that an update has once for slots, and once for crowd slots.</summary>
    internal sealed class SightRecord
    {
        // The records of earlier updates wait here to be used again.
        private readonly List<EntityRecord> spareEnters = new();

        internal List<uint> Leaves { get; } = new();
        internal List<uint> Destroyed { get; } = new();
        internal List<EntityRecord> Enters { get; } = new();
        internal List<ChangeRecord> Changes { get; } = new();

        internal void Clear()
        {
            Leaves.Clear();
            Destroyed.Clear();
            Enters.Clear();
            Changes.Clear();
        }

        internal void ReadEnter(ref Reader reader, ref int messageCount)
        {
            reader.Count(ref messageCount);
            if (spareEnters.Count == Enters.Count) spareEnters.Add(new EntityRecord());
            EntityRecord enter = spareEnters[Enters.Count];
            enter.Read(reader.Delimited(), ref messageCount);
            Enters.Add(enter);
        }

        internal void ReadChange(ref Reader reader, ref int messageCount)
        {
            reader.Count(ref messageCount);
            Changes.Add(new ChangeRecord(reader.Delimited()));
        }
    }
}
