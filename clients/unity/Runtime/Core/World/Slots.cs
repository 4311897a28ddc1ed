using System;
using System.Collections.Generic;
using static Sightgrid.DisconnectedException;

namespace Sightgrid
{
    /// <summary>The slots of one view since its last Joined, and their leaves, enters and moves.</summary>
    internal sealed class Slots
    {
        private readonly List<Entity> entities = new();
        private readonly SlotSet destroyed = new(), snapped = new();
        private readonly Roster roster;
        private readonly Zone zone;

        internal Slots(Roster roster, Zone zone)
        {
            this.roster = roster;
            this.zone = zone;
            Stream = new MoveStream(zone.StepsPerTurn);
            entities.Add(roster.Avatar);
        }

        internal MoveStream Stream { get; }

        internal Entity Held(uint slot, string what) =>
            (slot < entities.Count ? entities[(int)slot] : null)
                ?? throw Broken($"{what} names slot {slot}, which is not held");

        internal void Apply(UpdateRecord update)
        {
            destroyed.Load(update.Slots.Destroyed);
            foreach (uint slot in update.Slots.Leaves) Leave(slot);

            List<EntityRecord> enters = update.Slots.Enters;
            if (enters.Count > Roster.MaxEntities) throw Roster.TooMany();
            // Slots never exceed the most held at once, so a broken server cannot make the table huge.
            int highestSlot = Math.Max(entities.Count - 1, 1 + roster.ConfirmedCount + enters.Count);
            foreach (EntityRecord enter in enters) Enter(enter, highestSlot);

            snapped.Load(update.Moves.Snapped);
            if (update.Packed.Count == 0) MoveByColumns(update.Moves);
            else while (Stream.TryReadRow(out MoveRow row)) Move(row);
        }

        private void Leave(uint slot)
        {
            if (slot == 0) throw Broken("a leave names slot 0, which is the player's own");
            Entity entity = Held(slot, "a leave");
            entities[(int)slot] = null;
            Stream.Leave(slot);
            entity.HasSlot = false;
            roster.Release(entity, destroyed.Contains(slot));
        }

        private void Enter(EntityRecord enter, int highestSlot)
        {
            uint slot = enter.Slot;
            if (slot == 0 || slot > highestSlot || slot < entities.Count && entities[(int)slot] != null)
                throw Broken($"an enter names slot {slot}, which is in use or too high");
            if (roster.Find(enter.Id) is { HasSlot: true }) throw Broken($"entity {enter.Id} entered twice");
            Entity entity = roster.Enter(enter, isSnap: false);
            entity.HasSlot = true;
            entity.Baseline = enter.Pose;
            while (entities.Count <= slot) entities.Add(null);
            entities[(int)slot] = entity;
            Stream.Enter(slot, enter.AgeMs);
        }

        private void MoveByColumns(Protocol.Moves moves)
        {
            int rows = moves.Dslot.Count;
            if (rows > entities.Count) throw Broken("there are more moves than entities");
            T At<T>(List<T> column, int row) =>
                column.Count == 0 ? default
                : column.Count == rows ? column[row]
                : throw Broken("a column of moves is neither empty nor as long as dslot");
            uint slot = 0;
            for (int row = 0; row < rows; row++)
            {
                slot = unchecked(slot + (uint)moves.Dslot[row]);
                var step = new WireStep(At(moves.Dx, row), At(moves.Dy, row), At(moves.Dz, row),
                    At(moves.Dyaw, row), At(moves.Dpitch, row), At(moves.Droll, row));
                Move(new MoveRow(slot, step, At(moves.AgeMs, row)));
            }
        }

        private void Move(in MoveRow row)
        {
            Entity entity = Held(row.Slot, "a move");
            entity.Baseline = zone.Moved(entity.Baseline, row.Step);
            roster.Move(entity, entity.Baseline, row.AgeMs, snapped.Contains(row.Slot));
        }
    }
}
