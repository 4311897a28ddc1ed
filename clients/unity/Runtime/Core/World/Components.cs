using System;
using System.Collections.Generic;

namespace Sightgrid
{
    /// <summary>
    /// One component's bytes as the server last sent them. They are overwritten in place, and become a message only
    /// when the game asks, so a change that nobody reads allocates nothing.
    /// </summary>
    internal sealed class StoredComponent : IMessageSource
    {
        private byte[] buffer = Array.Empty<byte>();
        private int length;
        private Typed message;

        internal StoredComponent(uint type) => Type = type;

        internal uint Type { get; }
        internal ArraySegment<byte> Payload => new(buffer, 0, length);

        public Typed Message => message ??= new Typed(Type, Payload.ToArray());

        internal bool Is(ArraySegment<byte> payload)
        {
            if (payload.Count != length) return false;
            for (int index = 0; index < length; index++)
                if (buffer[index] != payload.Array[payload.Offset + index]) return false;
            return true;
        }

        internal void Set(ArraySegment<byte> payload)
        {
            length = payload.Count;
            message = null;
            // The slack lets a number in the payload gain a byte or two.
            if (length > buffer.Length) buffer = new byte[length + length / 4 + 8];
            if (length > 0) payload.CopyTo(buffer);
        }
    }

    /// <summary>The components of one entity or zone. They are few, so a list is quicker than a dictionary.</summary>
    internal sealed class Components
    {
        private const int MaxCount = 1024;

        private readonly List<StoredComponent> all = new();

        internal int Count => all.Count;
        internal StoredComponent this[int index] => all[index];

        internal T Get<T>() where T : class, IServiceProvider, new() => Find(MessageType<T>.Hash)?.Message.As<T>();

        internal StoredComponent Find(uint type)
        {
            foreach (StoredComponent component in all)
                if (component.Type == type) return component;
            return null;
        }

        internal StoredComponent Add(uint type)
        {
            if (all.Count == MaxCount)
                throw DisconnectedException.Broken($"more than {MaxCount} components are attached to one thing");
            var component = new StoredComponent(type);
            all.Add(component);
            return component;
        }

        /// <summary>Returns whether there was one.</summary>
        internal bool Remove(uint type) => all.Remove(Find(type));
    }
}
