using System;
using System.Collections.Generic;
using System.Runtime.ExceptionServices;

namespace Sightgrid
{
    /// <summary>
    /// The game's callbacks wait here until a message is wholly applied. So they see a whole view, and may throw,
    /// close the client or connect it again.
    /// </summary>
    internal sealed class Callbacks
    {
        private const int MaxFaultsKept = 16;

        private readonly Queue<(Action<Entity> call, Entity entity)> waiting = new(64);
        private readonly List<Exception> faults = new();

        internal bool IsRunning { get; private set; }

        /// <summary>Allocates nothing, unlike the other form.</summary>
        internal void Add(Action<Entity> call, Entity entity)
        {
            if (call != null) waiting.Enqueue((call, entity));
        }

        internal void Add(Action call) => Add(_ => call(), null);

        internal void Run()
        {
            IsRunning = true;
            while (waiting.Count > 0)
            {
                var (call, entity) = waiting.Dequeue();
                try { call(entity); }
                catch (Exception fault) { Keep(fault); }
            }
            IsRunning = false;
        }

        internal void Keep(Exception fault)
        {
            if (faults.Count < MaxFaultsKept) faults.Add(fault);
        }

        internal void ThrowFaults()
        {
            if (faults.Count == 0) return;
            Exception fault = faults.Count == 1 ? faults[0] : new AggregateException(faults);
            faults.Clear();
            ExceptionDispatchInfo.Capture(fault).Throw();
        }
    }
}
