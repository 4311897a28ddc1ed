using System.Collections.Generic;

namespace Sightgrid
{
    /// <summary>A seat kept for the player for a while. Leave, load the zone's scene, and join its id.</summary>
    public sealed class Reservation
    {
        internal Reservation(Protocol.Reservation source)
        {
            Zone = new Zone(source.Zone);
            Room = new RoomInfo(source.Room);
        }

        public Zone Zone { get; }
        public RoomInfo Room { get; }
    }

    /// <summary>Players are matched with those who gave the same template, map and size.</summary>
    public sealed class MatchOptions
    {
        /// <summary>A zone that has <c>rooms = true</c>. Null is the first that does.</summary>
        public string Template { get; set; }

        public string Map { get; set; }

        /// <summary>How many players. Zero is the template's <c>max_players</c>.</summary>
        public int Size { get; set; }

        internal Protocol.QuickMatch ToWire() =>
            new() { Template = Template, Map = Map, Size = RoomSettings.Unsigned(Size, nameof(Size)) };
    }

    /// <summary>Which rooms to list. What is not set matches all.</summary>
    public sealed class RoomFilter
    {
        public string Template { get; set; }
        public string Map { get; set; }

        /// <summary>Whatever the case.</summary>
        public string TitleContains { get; set; }

        /// <summary>Only those with a free seat that let people in now.</summary>
        public bool OnlyJoinable { get; set; }

        public bool OnlyWithoutPassword { get; set; }

        /// <summary>The previous page's <see cref="RoomList.Next"/>.</summary>
        public ulong After { get; set; }

        /// <summary>Rooms on a page. Zero is 50, and the most is 100.</summary>
        public int Limit { get; set; }

        internal Protocol.ListRooms ToWire() => new()
        {
            Template = Template,
            Map = Map,
            TitleContains = TitleContains,
            OnlyJoinable = OnlyJoinable,
            OnlyWithoutPassword = OnlyWithoutPassword,
            After = After,
            Limit = RoomSettings.Unsigned(Limit, nameof(Limit)),
        };
    }

    /// <summary>One page of rooms, oldest first.</summary>
    public sealed class RoomList
    {
        internal RoomList(Protocol.RoomList source)
        {
            Rooms = source.Rooms.ConvertAll(each => new RoomInfo(each)).AsReadOnly();
            Next = source.Next;
            Total = RoomInfo.Count(source.Total);
            Clients = RoomInfo.Count(source.Clients);
        }

        public IReadOnlyList<RoomInfo> Rooms { get; }

        /// <summary>For <see cref="RoomFilter.After"/>. Zero on the last page.</summary>
        public ulong Next { get; }

        /// <summary>The rooms that match, on all pages.</summary>
        public int Total { get; }

        /// <summary>All the clients that are logged in.</summary>
        public int Clients { get; }
    }
}
