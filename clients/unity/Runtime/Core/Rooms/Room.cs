using System;
using System.Collections.Generic;
using System.Linq;

namespace Sightgrid
{
    /// <summary>The room that the player is in. It is kept up to date until the player leaves.</summary>
    public sealed class Room : RoomInfo
    {
        private ZoneClock clock;
        private byte[] encoded;
        private double startedAt;

        internal Room(Protocol.Room source, ZoneClock clock) : base(null)
        {
            this.clock = clock;
            Apply(source);
        }

        /// <summary>Longest present first. Each change brings a new list of new objects.</summary>
        public IReadOnlyList<Member> Members { get; private set; }

        /// <summary>Null in a room that has none, such as a quick match's.</summary>
        public Member Owner { get; private set; }

        /// <summary>The player itself.</summary>
        public Member Own { get; private set; }

        /// <summary>Whether the player owns the room.</summary>
        public bool IsOwner => Owner != null && Owner == Own;

        /// <summary>Seconds since play began, at the latest poll. Null outside play, and after leaving.</summary>
        public double? PlayTime => Playing && clock != null ? Math.Max(0, clock.Time - startedAt) : null;

        /// <summary>Returns whether anything differs: a resume brings the room again, changed or not.</summary>
        internal bool Apply(Protocol.Room source)
        {
            byte[] bytes = source.ToByteArray();
            if (encoded?.SequenceEqual(bytes) == true) return false;
            encoded = bytes;
            startedAt = source.StartedAtMs / 1000.0;
            Describe(source.Info);
            Members = source.Members.ConvertAll(each => new Member(each)).AsReadOnly();
            Owner = Members.FirstOrDefault(each => each.Number == source.Owner);
            Own = Members.FirstOrDefault(each => each.Number == source.OwnNumber);
            return true;
        }

        // The clock goes on to tell another zone's time.
        internal void Close() => clock = null;
    }

    public enum MemberStatus
    {
        Unspecified,
        /// <summary>It has a seat, and has yet to join.</summary>
        Reserved,
        Present,
        /// <summary>Its link has dropped, and it may resume.</summary>
        Away,
    }

    /// <summary>One seat's player, as it was at one change of the room.</summary>
    public sealed class Member
    {
        internal Member(Protocol.Member source)
        {
            Number = source.Number;
            Name = source.Name;
            Status = (MemberStatus)source.Status;
            Ready = source.Ready;
            EntityId = source.Entity;
        }

        /// <summary>From 1, and never reused by a room. It is what identifies a member across changes.</summary>
        public uint Number { get; }

        public string Name { get; }
        public MemberStatus Status { get; }
        public bool Ready { get; }

        /// <summary>For <see cref="Client.Find"/>. Zero until it joins, and for a spectator.</summary>
        public ulong EntityId { get; }
    }
}
