using System;
using static Sightgrid.DisconnectedException;

namespace Sightgrid
{
    /// <summary>Stores what the server says of components, and reports it. A null entity stands for the zone.</summary>
    internal sealed class ComponentWriter
    {
        private readonly Zone zone;
        private readonly Patcher patcher;
        private readonly IViewObserver observer;

        internal ComponentWriter(Zone zone, int maxComponentBytes, IViewObserver observer)
        {
            this.zone = zone;
            this.observer = observer;
            patcher = new Patcher(maxComponentBytes);
        }

        /// <summary>A change that may repeat what the client has is reported only if it differs.</summary>
        internal void Apply(Entity entity, in ChangeRecord change, bool mayRepeat)
        {
            if (!change.HasComponent) throw Broken("a change has no component");
            uint type = change.Component.Type;
            if (change.IsRemoval)
            {
                Remove(entity, type, mayRepeat);
                return;
            }
            ArraySegment<byte> payload = change.Component.Payload;
            if (change.Patch.Count > 0)
            {
                StoredComponent old = Of(entity).Find(type)
                    ?? throw Broken("a patch is for a component that is not held");
                payload = patcher.Apply(old.Payload, change.Patch);
            }
            Set(entity, type, payload, mayRepeat);
        }

        /// <summary>Leaves the entity with just the components of this enter, and reports those that differ.</summary>
        internal void Replace(Entity entity, EntityRecord enter)
        {
            foreach (TypedRecord component in enter.Components)
                Set(entity, component.Type, component.Payload, mayRepeat: true);
            int index = 0;
            while (index < entity.Components.Count)
            {
                uint type = entity.Components[index].Type;
                if (enter.HasComponent(type)) index++;
                else Remove(entity, type, mayRepeat: true);
            }
        }

        internal void Remove(Entity entity, uint type, bool mayRepeat)
        {
            if (Of(entity).Remove(type) || !mayRepeat) observer.Changed(entity, type, null);
        }

        private void Set(Entity entity, uint type, ArraySegment<byte> payload, bool mayRepeat)
        {
            StoredComponent component = Of(entity).Find(type);
            if (mayRepeat && component != null && component.Is(payload)) return;
            component ??= Of(entity).Add(type);
            component.Set(payload);
            observer.Changed(entity, type, component);
        }

        private Components Of(Entity entity) => entity?.Components ?? zone.Components;
    }
}
