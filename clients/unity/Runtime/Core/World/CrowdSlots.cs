using System;
using System.Collections.Generic;

namespace Sightgrid
{
    /// <summary>
    /// The crowd slots of one view since its last Joined. Many clients share a crowd's bytes, so these may name crowd
    /// slots that this client does not hold, and may repeat what it has.
    /// </summary>
    internal sealed class CrowdSlots
    {
        private readonly Dictionary<uint, Entity> entities = new();
        private readonly SlotSet destroyed = new(), snapped = new();
        private readonly SampleReader samples = new();
        private readonly Roster roster;
        private readonly Zone zone;
        private readonly ComponentWriter components;

        internal CrowdSlots(Roster roster, Zone zone, ComponentWriter components)
        {
            this.roster = roster;
            this.zone = zone;
            this.components = components;
        }

        internal void Apply(UpdateRecord update)
        {
            destroyed.Load(update.Crowd.Destroyed);
            snapped.Load(update.CrowdSnapped);
            foreach (uint slot in update.Crowd.Leaves) Leave(slot);
            foreach (EntityRecord enter in update.Crowd.Enters) Enter(enter);
            foreach (ArraySegment<byte> block in update.Samples)
            {
                samples.Begin(block);
                while (samples.TryReadRow(out MoveRow row)) Sample(row);
            }
            foreach (ChangeRecord change in update.Crowd.Changes)
                if (entities.TryGetValue(change.Slot, out Entity entity))
                    components.Apply(entity, change, mayRepeat: true);
        }

        private void Leave(uint slot)
        {
            if (!entities.Remove(slot, out Entity entity)) return;
            entity.HasCrowdSlot = false;
            roster.Release(entity, destroyed.Contains(slot));
        }

        private void Enter(EntityRecord enter)
        {
            Entity known = roster.Find(enter.Id);
            bool isAllowed = entities.TryGetValue(enter.Slot, out Entity holder)
                ? holder == known
                : known == null || known != roster.Avatar && !known.HasCrowdSlot;
            if (!isAllowed)
                throw DisconnectedException.Broken($"entity {enter.Id} cannot have crowd slot {enter.Slot}");
            Entity entity = roster.Enter(enter, snapped.Contains(enter.Slot));
            entity.HasCrowdSlot = true;
            entities[enter.Slot] = entity;
        }

        private void Sample(in MoveRow row)
        {
            if (!entities.TryGetValue(row.Slot, out Entity entity)) return;
            WirePose pose = zone.Moved(default, row.Step);
            if (roster.IsNews(entity, pose, row.AgeMs))
                roster.Move(entity, pose, row.AgeMs, snapped.Contains(row.Slot));
        }
    }
}
