using System.Collections.Generic;
using System.Linq;
using static Sightgrid.DisconnectedException;

namespace Sightgrid
{
    internal interface IViewObserver
    {
        void Entered(Entity entity);
        void Left(Entity entity);
        void Moved(Entity entity);

        /// <summary>
        /// The entity is null for the zone's own component, and the component is null if it was removed.
        /// </summary>
        void Changed(Entity entity, uint type, Typed component);

        void RoomSent(Protocol.Room room);
        void Happened(Typed message, EventContext context);
    }

    /// <summary>All that is in sight, from one Joined and the updates after it.</summary>
    internal sealed class View
    {
        private const int MaxEntities = 1 << 15;

        private readonly List<Entity> slots = new() { null };
        private readonly Dictionary<ulong, Entity> others, justLeft = new();
        private readonly Zone zone;
        private readonly Playback playback;
        private readonly IViewObserver observer;
        private ulong? lastTick;

        // After a resume the server sends the view afresh, perhaps over many updates. These entities and components of
        // the zone are held over from before, and have not yet been sent again.
        private readonly HashSet<ulong> unconfirmed = new();
        private readonly HashSet<uint> unconfirmedOfZone = new();

        internal View(Protocol.Joined joined, Zone zone, Dictionary<ulong, Entity> others, Playback playback,
            IViewObserver observer)
        {
            this.zone = zone;
            this.others = others;
            this.playback = playback;
            this.observer = observer;
            if (joined.Avatar == null) return;
            slots[0] = new Entity(joined.Avatar, zone, joined.ZoneTimeMs / 1000.0, playback);
            foreach (Protocol.Typed component in joined.Avatar.Components) Change(Avatar, component, false);
        }

        internal Entity Avatar => slots[0];
        internal ulong LastSequence { get; set; }

        internal Entity Find(ulong id) =>
            others.TryGetValue(id, out Entity other) ? other : Avatar?.Id == id ? Avatar : null;

        internal void Close()
        {
            foreach (Entity entity in others.Values) observer.Left(entity);
            others.Clear();
        }

        internal void Resume(Protocol.Joined joined)
        {
            slots.RemoveRange(1, slots.Count - 1);
            unconfirmed.UnionWith(others.Keys);
            unconfirmedOfZone.UnionWith(zone.Components.Types());
            lastTick = null;
            if (Avatar == null) return;
            Avatar.Wire = new WirePose(joined.Avatar.Pose);
            Refresh(Avatar, joined.Avatar.Components);
        }

        /// <summary>Lets go of what was held over, now that the server has sent the whole view.</summary>
        internal void Complete()
        {
            foreach (ulong id in unconfirmed)
            {
                observer.Left(others[id]);
                others.Remove(id);
            }
            foreach (uint type in unconfirmedOfZone) Change(null, new() { Type = type }, true);
            unconfirmed.Clear();
            unconfirmedOfZone.Clear();
        }

        internal void Correct(WirePose pose)
        {
            Held(0, "a Correction").Wire = pose;
            Avatar.Place(zone.FromWire(pose));
            Avatar.Teleport();
        }

        internal void Apply(Protocol.Update update)
        {
            if (update.Tick <= lastTick) throw Broken($"tick {update.Tick} came twice or out of order");
            lastTick = update.Tick;
            double time = update.ZoneTimeMs / 1000.0;
            foreach (uint slot in update.Destroyed) Held(slot, "a destruction").Destroyed = true;
            foreach (uint slot in update.LeaveSight) Leave(slot);
            int mostHeld = others.Count - unconfirmed.Count + update.EnterSight.Count;
            if (mostHeld > MaxEntities || unconfirmed.Count > MaxEntities)
                throw Broken($"more than {MaxEntities} entities are in sight");
            foreach (Protocol.Entity entity in update.EnterSight) Enter(entity, mostHeld + 1, time);
            if (update.Moves != null) Move(update.Moves, time);
            foreach (Protocol.ComponentChange change in update.Changes)
                if (!IsOldNews(change))
                    Change(change.OfZone ? null : Held(change.Slot, "a change"), change.Component, change.Removed);
            if (update.Room != null) observer.RoomSent(update.Room);
            foreach (Protocol.Event each in update.Events) Hear(each);
            justLeft.Clear();
        }

        internal void HearLast(Protocol.LastEvents last)
        {
            if (last.ZoneId != zone.Id) return;
            foreach (Protocol.Event each in last.Events)
                if (each.Sequence > LastSequence) Hear(each);
        }

        private void Hear(Protocol.Event heard)
        {
            if (heard.Message == null) throw Broken("an event has no message");
            LastSequence = heard.Sequence;
            observer.Happened(new Typed(heard.Message),
                new EventContext(heard, Recall(heard.Sender), Recall(heard.Subject)));
        }

        private Entity Recall(ulong id) => Find(id) ?? (justLeft.TryGetValue(id, out Entity entity) ? entity : null);

        private Entity Held(uint slot, string what) =>
            (slot < slots.Count ? slots[(int)slot] : null)
                ?? throw Broken($"{what} names slot {slot}, which is not held");

        private void Leave(uint slot)
        {
            if (slot == 0) throw Broken("a leave names slot 0, which is the player's own");
            Entity entity = Held(slot, "a leave");
            slots[(int)slot] = null;
            others.Remove(entity.Id);
            observer.Left(justLeft[entity.Id] = entity);
        }

        // Slots never exceed the most held at once, so a broken server cannot make the table huge.
        private void Enter(Protocol.Entity source, int highestNewSlot, double time)
        {
            uint slot = source.Slot;
            bool isFree = slot < slots.Count ? slots[(int)slot] == null : slot <= highestNewSlot;
            if (slot == 0 || !isFree) throw Broken($"an enter names slot {slot}, which is in use or too high");
            while (slots.Count <= slot) slots.Add(null);
            if (unconfirmed.Remove(source.Id))
            {
                slots[(int)slot] = Confirm(source, time);
                return;
            }
            if (Find(source.Id) != null) throw Broken($"entity {source.Id} entered twice");
            Entity entity = slots[(int)slot] = others[source.Id] = new Entity(source, zone, time, playback);
            observer.Entered(entity);
            foreach (Protocol.Typed component in source.Components) Change(entity, component, false);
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

        private void Move(Protocol.Moves moves, double time)
        {
            int rows = moves.Dslot.Count;
            if (rows > slots.Count) throw Broken("there are more moves than entities");
            T At<T>(List<T> column, int row) =>
                column.Count == 0 ? default
                : column.Count == rows ? column[row]
                : throw Broken("a column of moves is neither empty nor as long as dslot");
            foreach (uint snapped in moves.Snapped) Held(snapped, "a teleport").IsJumping = true;
            uint slot = 0;
            for (int row = 0; row < rows; row++)
            {
                Entity entity = Held(slot = unchecked(slot + (uint)moves.Dslot[row]), "a move");
                WirePose was = entity.Wire;
                entity.Wire = new WirePose
                {
                    X = unchecked(was.X + At(moves.Dx, row)),
                    Y = unchecked(was.Y + At(moves.Dy, row)),
                    Z = unchecked(was.Z + At(moves.Dz, row)),
                    Yaw = zone.WithinTurn(was.Yaw + At(moves.Dyaw, row)),
                    Pitch = zone.WithinTurn(was.Pitch + At(moves.Dpitch, row)),
                    Roll = zone.WithinTurn(was.Roll + At(moves.Droll, row)),
                };
                entity.Glide(zone.FromWire(entity.Wire), time - At(moves.AgeMs, row) / 1000.0);
                observer.Moved(entity);
            }
            foreach (uint snapped in moves.Snapped) Held(snapped, "a teleport").Teleport();
        }

        private void Change(Entity entity, Protocol.Typed typed, bool removed)
        {
            if (typed == null) throw Broken("a change has no component");
            Typed component = removed ? null : new Typed(typed);
            (entity?.Components ?? zone.Components).Set(typed.Type, component);
            observer.Changed(entity, typed.Type, component);
        }
    }
}
