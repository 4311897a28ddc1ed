using System;
using System.Collections.Generic;
using System.Linq;

namespace Sightgrid
{
    /// <summary>Something in sight. One that leaves and enters again is a new object with the same id.</summary>
    public sealed class Entity
    {
        private readonly Track track;

        internal Entity(Protocol.Entity source, Zone zone, double zoneTime, Playback playback)
        {
            Id = source.Id;
            Kind = source.Kind;
            Name = source.Name;
            Wire = new WirePose(source.Pose);
            track = new Track(playback, zoneTime - source.AgeMs / 1000.0, zone.FromWire(Wire), source.Slot == 0);
        }

        /// <summary>Unique in its zone, and never reused.</summary>
        public ulong Id { get; }

        /// <summary>"player", or what the game calls it.</summary>
        public string Kind { get; }

        public string Name { get; }

        /// <summary>Where to draw it: a little in the past, between two known poses.</summary>
        public WorldPose Pose => track.Shown();

        /// <summary>The newest known pose.</summary>
        public WorldPose LatestPose => track.Latest;

        /// <summary>Whether its latest move was a jump, which <see cref="Pose"/> does not glide along.</summary>
        public bool Snapped { get; private set; }

        /// <summary>Whether it left sight because it is gone.</summary>
        public bool Destroyed { get; internal set; }

        /// <summary>The server's last word, from which its next difference counts.</summary>
        internal WirePose Wire { get; set; }

        /// <summary>The move that is being applied is a jump, which says nothing of the entity's pace.</summary>
        internal bool IsJumping { get; set; }

        internal Components Components { get; } = new();

        /// <summary>Its component of this type, or null.</summary>
        public T Get<T>() where T : class, IServiceProvider, new() => Components.Get<T>();

        internal void Glide(WorldPose pose, double zoneTime)
        {
            Snapped = false;
            if (IsJumping) track.Jump(zoneTime, pose);
            else track.Add(zoneTime, pose);
        }

        internal void Teleport()
        {
            Snapped = true;
            IsJumping = false;
            track.SkipToLatest();
        }

        /// <summary>For the player's own entity, whose moves show at once.</summary>
        internal void Place(WorldPose pose) => track.Place(pose);
    }

    internal sealed class Components
    {
        private const int MaxCount = 1024;

        private Dictionary<uint, Typed> byType;

        internal T Get<T>() where T : class, IServiceProvider, new() =>
            byType != null && byType.TryGetValue(MessageType<T>.Hash, out Typed found) ? found.As<T>() : null;

        /// <summary>A copy.</summary>
        internal uint[] Types() => byType?.Keys.ToArray() ?? Array.Empty<uint>();

        internal bool Has(Protocol.Typed value) =>
            byType != null && byType.TryGetValue(value.Type, out Typed found) && found.HasPayload(value.Payload);

        /// <summary>Null removes it.</summary>
        internal void Set(uint type, Typed component)
        {
            if (component == null) byType?.Remove(type);
            else (byType ??= new())[type] = component;
            if (byType?.Count > MaxCount)
                throw DisconnectedException.Broken($"more than {MaxCount} components are attached to one thing");
        }
    }
}
