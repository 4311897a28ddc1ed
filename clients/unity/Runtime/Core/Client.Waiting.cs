// A browser delivers nothing while the game blocks, so these could never return there.
#if !UNITY_WEBGL
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Sightgrid
{
    // For a console program, which has no frame loop to poll the client.
    public sealed partial class Client
    {
        /// <summary>Blocks and polls until the task ends, and throws what it threw. Not for a callback.</summary>
        public void Wait(Task task)
        {
            if (task == null) throw new ArgumentNullException(nameof(task));
            while (!task.IsCompleted)
            {
                Poll();
                if (!task.IsCompleted) Thread.Sleep(5);
            }
            task.GetAwaiter().GetResult();
        }

        /// <summary>The same, and returns the task's result.</summary>
        public T Wait<T>(Task<T> task)
        {
            Wait((Task)task);
            return task.Result;
        }
    }
}
#endif
