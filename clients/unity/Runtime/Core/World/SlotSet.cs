using System.Collections.Generic;

namespace Sightgrid
{
    /// <summary>One of an update's lists of slots, made quick to search. It allocates only to grow.</summary>
    internal sealed class SlotSet
    {
        private readonly HashSet<uint> slots = new();

        internal void Load(List<uint> listed)
        {
            slots.Clear();
            foreach (uint slot in listed) slots.Add(slot);
        }

        internal bool Contains(uint slot) => slots.Count > 0 && slots.Contains(slot);
    }
}
