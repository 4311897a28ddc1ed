using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Body = Sightgrid.Protocol.ServerMessage.BodyOneofCase;

namespace Sightgrid
{
    /// <summary>Requests that await their answers. Their tasks end in turn with the other callbacks.</summary>
    internal sealed class PendingRequests
    {
        private const int MaxPending = 4096;

        // What waits for a resume goes out in one burst, which must fit the server's default limits.
        private const int MaxHeld = 1024, MaxHeldBytes = 512 << 10;

        // Oldest first.
        private readonly List<Request> requests = new();
        private readonly Callbacks callbacks;

        internal PendingRequests(Callbacks callbacks) => this.callbacks = callbacks;

        internal uint LastId { get; private set; }

        /// <summary>Whether it is no later than the server's last, with ids that wrap.</summary>
        internal static bool TookEffect(Protocol.ClientMessage message, uint lastId) =>
            unchecked((int)(message.RequestId - lastId)) <= 0;

        /// <summary>A copy, oldest first.</summary>
        internal List<Protocol.ClientMessage> Messages() => requests.ConvertAll(each => each.Message);

        internal bool Any(Predicate<Protocol.ClientMessage> test) => requests.Exists(each => test(each.Message));

        internal bool CanHold(Protocol.ClientMessage message) =>
            requests.Count < MaxHeld
            && requests.Sum(each => (long)each.Message.CalculateSize()) + message.CalculateSize() <= MaxHeldBytes;

        /// <summary>
        /// Gives the message its id. <paramref name="read"/> runs at once on the reply, which is then reused.
        /// </summary>
        internal Task<T> Add<T>(Protocol.ClientMessage message, Body answer, double deadline, double grace,
            Func<Protocol.ServerMessage, T> read)
        {
            if (requests.Count >= MaxPending)
                throw new InvalidOperationException($"{MaxPending} requests already await answers: is Poll being called?");
            var source = new TaskCompletionSource<T>();
            message.RequestId = NextId();
            requests.Add(new Request
            {
                Message = message,
                Answer = answer,
                Deadline = deadline,
                Grace = grace,
                Succeed = reply =>
                {
                    try
                    {
                        T result = read(reply);
                        callbacks.Add(() => source.SetResult(result));
                    }
                    catch (WrongResultException error) { callbacks.Add(() => source.SetException(error)); }
                },
                Fail = error => callbacks.Add(() => source.SetException(error)),
            });
            return source.Task;
        }

        /// <summary>Makes it the newest, to be sent again with ids that still rise. Null if it has timed out.</summary>
        internal Protocol.ClientMessage Renumber(Protocol.ClientMessage message)
        {
            if (requests.Find(each => each.Message == message) is not { } request) return null;
            requests.Remove(request);
            requests.Add(request);
            message.RequestId = NextId();
            return message;
        }

        /// <summary>An answer to a request that has timed out is ignored.</summary>
        internal void Answer(Protocol.ServerMessage reply)
        {
            int index = requests.FindIndex(each => each.Message.RequestId == reply.RequestId);
            if (index < 0) return;
            Request request = requests[index];
            if (reply.BodyCase == request.Answer) request.Succeed(reply);
            else if (reply.Error is { } error) request.Fail(RefusedException.Of(error));
            else if (reply.Transfer != null && request.Message.Join != null) HandOver(request);
            else if (reply.BodyCase is Body.Disconnect or Body.None) return;
            else throw DisconnectedException.Broken($"the server answered {request.Kind} with {reply.BodyCase}");
            requests.RemoveAt(index);
        }

        /// <summary>Lets each wait out an outage, but only one, so that none is held for ever.</summary>
        internal void Prolong(double grace) => requests.ForEach(each => each.Grace = grace);

        internal void Expire(double now)
        {
            for (int at = 0; at < requests.Count; at++)
            {
                Request request = requests[at];
                if (now < request.Deadline + request.Grace) continue;
                request.Fail(new TimedOutException(
                    $"The server did not answer {request.Kind} in time (ClientOptions.Timeout)."));
                requests.RemoveAt(at--);
            }
        }

        internal void LoseReplies(Predicate<Protocol.ClientMessage> isLost, bool hasNodeDied)
        {
            foreach (Request request in requests.FindAll(each => isLost(each.Message)))
            {
                var error = new ReplyLostException(hasNodeDied
                    ? $"The node went down before it answered {request.Kind}, which may or may not have taken effect."
                    : $"The server handled {request.Kind}, but its reply was lost with the link.");
                // The lost reply may have been a transfer, which the game must hear of before the join's failure.
                if (request.Message.Join != null) callbacks.Add(() => request.Fail(error));
                else request.Fail(error);
            }
            requests.RemoveAll(each => isLost(each.Message));
        }

        internal void ConfirmLogout()
        {
            foreach (Protocol.ClientMessage message in Messages())
                if (message.Logout != null) Answer(new() { RequestId = message.RequestId, Disconnect = new() });
        }

        internal void FailAll(Exception error)
        {
            foreach (Request request in requests) request.Fail(error);
            requests.Clear();
        }

        // The game hears of the transfer first. If it joins again at once, both tasks share that outcome.
        private void HandOver(Request join)
        {
            uint lastId = LastId;
            callbacks.Add(() =>
            {
                Request next = requests.Find(each => each.Message.Join != null && !TookEffect(each.Message, lastId));
                if (next == null || join.Message.Join.ZoneId.Length > 0)
                {
                    join.Fail(RefusedException.Transferred());
                    return;
                }
                next.Succeed += join.Succeed;
                next.Fail += join.Fail;
            });
        }

        private uint NextId() => LastId = LastId % uint.MaxValue + 1;

        private sealed class Request
        {
            internal Protocol.ClientMessage Message;
            internal Body Answer;
            internal double Deadline, Grace;
            internal Action<Protocol.ServerMessage> Succeed;
            internal Action<Exception> Fail;

            internal Protocol.ClientMessage.BodyOneofCase Kind => Message.BodyCase;
        }
    }
}
