using System;
using System.Threading;
using System.Threading.Tasks;
using Body = Sightgrid.Protocol.ServerMessage.BodyOneofCase;

namespace Sightgrid
{
    /// <summary>Keeps the wait for a quick match, which outlasts the request that begins it.</summary>
    internal sealed class Matchmaker
    {
        private readonly SessionMachine machine;
        private readonly Callbacks callbacks;
        private Wait current;

        internal Matchmaker(SessionMachine machine, Callbacks callbacks)
        {
            this.machine = machine;
            this.callbacks = callbacks;
        }

        internal Task<Reservation> Begin(Protocol.QuickMatch request, CancellationToken cancellation)
        {
            if (cancellation.IsCancellationRequested) return Task.FromCanceled<Reservation>(cancellation);
            // Else a refusal of this request would leave the player in the earlier queue, with nobody waiting on it.
            if (current != null) Cancel();
            var wait = new Wait { Request = request, Cancellation = cancellation };
            JoinQueue(wait);
            if (wait.Fault != null) return Task.FromException<Reservation>(wait.Fault);
            current = wait;
            return wait.Result.Task;
        }

        internal Task Cancel()
        {
            if (current is { } wait)
                callbacks.Add(() => wait.Result.TrySetCanceled(
                    wait.Cancellation.IsCancellationRequested ? wait.Cancellation : default));
            current = null;
            return LeaveQueue();
        }

        internal void HandleMatched(Protocol.Reservation source)
        {
            // A match that precedes the request's answer is an earlier wait's, and has crossed its cancel.
            if (current is not { IsQueued: true } wait || wait.Cancellation.IsCancellationRequested) return;
            var seat = new Reservation(source);
            current = null;
            callbacks.Add(() => wait.Result.SetResult(seat));
        }

        /// <summary>A wait moves with its session, but dies with its node, so it is begun again.</summary>
        internal void HandleNodeDeath()
        {
            if (current is { IsQueued: true }) JoinQueue(current);
        }

        /// <summary>
        /// This is polled, because a token's callbacks and a task's continuations may run on another thread.
        /// </summary>
        internal void Poll()
        {
            if (current == null) return;
            Exception fault = current.Fault;
            if (current.Cancellation.IsCancellationRequested) Cancel();
            else if (fault is ReplyLostException) JoinQueue(current);
            else if (fault != null)
            {
                Fail(fault);
                if (fault is TimedOutException) LeaveQueue();
            }
        }

        internal void Fail(Exception fault)
        {
            if (current is { } wait) callbacks.Add(() => wait.Result.SetException(fault));
            current = null;
        }

        private void JoinQueue(Wait wait)
        {
            wait.IsQueued = false;
            wait.Answer = machine.Request(new() { QuickMatch = wait.Request }, Body.Done, _ => wait.IsQueued = true);
        }

        private Task LeaveQueue() => machine.Request(new() { CancelMatch = new() }, Body.Done, _ => true);

        private sealed class Wait
        {
            internal readonly TaskCompletionSource<Reservation> Result = new();
            internal Protocol.QuickMatch Request;
            internal CancellationToken Cancellation;
            internal Task Answer;
            internal bool IsQueued;

            internal Exception Fault => Answer.Exception?.InnerException;
        }
    }
}
