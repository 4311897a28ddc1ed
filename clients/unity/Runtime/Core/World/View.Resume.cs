using System;
using System.Collections.Generic;
using System.Linq;

namespace Sightgrid
{
    // After a resume the server sends the view afresh, perhaps over many updates. What was held is kept meanwhile.
    internal sealed partial class View
    {
        // On the zone's clock, so that a stalled link does not pass for a quiet one.
        private const double QuietSpell = 1, MaxSettling = 10;

        private readonly HashSet<ulong> unconfirmed = new();
        private readonly HashSet<uint> unconfirmedOfZone = new();
        private double resumedAt, lastEnterAt;

        internal ulong LastSequence { get; private set; }

        internal bool IsSettling => unconfirmed.Count + unconfirmedOfZone.Count > 0;

        internal void Resume(Protocol.Joined joined)
        {
            slots.RemoveRange(1, slots.Count - 1);
            unconfirmed.UnionWith(others.Keys);
            unconfirmedOfZone.UnionWith(zone.Components.Types());
            lastTick = null;
            resumedAt = lastEnterAt = joined.ZoneTimeMs / 1000.0;
            if (Avatar == null) return;
            Avatar.Wire = new WirePose(joined.Avatar.Pose);
            Refresh(Avatar, joined.Avatar.Components);
        }

        /// <summary>Lets go of what the server has not sent again, once it has stopped sending.</summary>
        internal void Settle(double time)
        {
            double quietAt = lastEnterAt + Math.Max(QuietSpell, playback.PromptGap);
            if (!IsSettling || time < Math.Min(quietAt, resumedAt + MaxSettling)) return;
            foreach (ulong id in unconfirmed)
            {
                observer.Left(others[id]);
                others.Remove(id);
            }
            foreach (uint type in unconfirmedOfZone) Change(null, new() { Type = type }, true);
            unconfirmed.Clear();
            unconfirmedOfZone.Clear();
        }

        private Entity Confirm(Protocol.Entity source, double time)
        {
            Entity entity = others[source.Id];
            var pose = new WirePose(source.Pose);
            if (!pose.Is(entity.Wire))
            {
                entity.Wire = pose;
                entity.Glide(zone.FromWire(pose), time - source.AgeMs / 1000.0);
                observer.Moved(entity);
            }
            Refresh(entity, source.Components);
            return entity;
        }

        private bool IsOldNews(Protocol.ComponentChange change) =>
            change.OfZone && change.Component != null && unconfirmedOfZone.Remove(change.Component.Type)
            && !change.Removed && zone.Components.Has(change.Component);

        private void Refresh(Entity entity, List<Protocol.Typed> components)
        {
            foreach (uint type in entity.Components.Types().Except(components.Select(each => each.Type)))
                Change(entity, new() { Type = type }, true);
            foreach (Protocol.Typed component in components)
                if (!entity.Components.Has(component)) Change(entity, component, false);
        }
    }
}
