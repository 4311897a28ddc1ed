using System;
using System.Threading.Tasks;
using Body = Sightgrid.Protocol.ServerMessage.BodyOneofCase;

namespace Sightgrid
{
    // What a player can ask for. Each task fails with a SightgridException.
    public sealed partial class Client
    {
        private const uint ProtocolVersion = 1;

        private Task leaving = Task.CompletedTask;

        /// <summary>
        /// A request that may be judged on the player's pose is about to go: the last chance to call
        /// <see cref="MoveTo"/>. Unlike other events, it is raised inside the call that makes the request.
        /// </summary>
        public event Action PoseWanted;

        /// <summary>
        /// Logs in, as a guest unless there are credentials. <see cref="Zone"/> then tells which scene to load.
        /// </summary>
        public Task<Session> Login(string name, Credentials credentials = null)
        {
            Protocol.Login login = NewLogin(name, credentials);
            mayLinger |= login.Resumable && IsConnected;
            return Request(new() { Login = login }, Body.LoggedIn, _ => Session);
        }

        /// <summary>Joins a zone or a room.</summary>
        /// <param name="zoneId">
        /// Null is <see cref="Zone"/>. If that cannot take the player, <see cref="Transferred"/> names another.
        /// </param>
        /// <param name="pose">Only zones with <c>free_spawn</c> honour it.</param>
        /// <param name="password">For a room that has one. A reserved seat needs none.</param>
        /// <param name="message">For the rules that decide on the join, from <see cref="Typed.Pack{T}"/>.</param>
        public Task<Zone> Join(string zoneId = null, WorldPose? pose = null, string password = null,
            Typed message = null)
        {
            var join = new Protocol.Join { ZoneId = zoneId, Password = password, Message = message?.ToWire() };
            if (pose.HasValue)
            {
                if (Zone == null || !string.IsNullOrEmpty(zoneId) && zoneId != Zone.Id)
                    throw new ArgumentException("A pose can be given only for Client.Zone, whose precision is known.",
                        nameof(pose));
                Zone.ToWire(pose.Value).CopyTo(join.Pose = new());
            }
            return Request(new() { Join = join }, Body.Joined, _ => Zone);
        }

        /// <summary>Leaves the zone, and stays logged in.</summary>
        public Task Leave() => RequestLast(new() { Leave = new() }, Body.Left);

        /// <summary>Logs out, which ends the connection.</summary>
        public Task Logout() => RequestLast(new() { Logout = new() }, Body.Disconnect);

        /// <summary>Measures one round trip, in seconds. The client also pings by itself.</summary>
        public Task<double> Ping()
        {
            double sentAt = Now;
            return Request(new() { Ping = new() { ClientTimeMs = (ulong)(sentAt * 1000) } }, Body.Pong,
                _ => Now - sentAt);
        }

        /// <summary>
        /// Says where the player is. Call it as often as you like: changes are sent at a fixed rate. Without an
        /// <see cref="Avatar"/> it does nothing.
        /// </summary>
        public void MoveTo(WorldPose pose)
        {
            if (pacer == null) return;
            double now = Now;
            pacer.Want(Zone.ToWire(pose), now);
            Avatar.Place(pose);
            SendDueMove(now);
        }

        /// <summary>Sends a game message. The result is what the rules answered, if anything.</summary>
        /// <param name="message">Any message that <c>sightgrid gen</c> wrote.</param>
        /// <param name="audience">Who gets it.</param>
        /// <param name="echo">Deliver it to this client too, in its place in the order.</param>
        public Task<Typed> Emit<T>(T message, Audience audience = Audience.Rules, bool echo = false)
            where T : class, IServiceProvider, new()
        {
            var emit = new Protocol.Emit
            {
                Message = MessageType<T>.Pack(message),
                Audience = (Protocol.Emit.Types.Audience)audience,
                Echo = echo,
            };
            return RequestDone(new() { Emit = emit });
        }

        /// <summary>
        /// Sends a game message to the rules, and gives their answer. If that is not a <typeparamref name="TResult"/>,
        /// it fails with a <see cref="WrongResultException"/>.
        /// </summary>
        /// <param name="message">Any message that <c>sightgrid gen</c> wrote.</param>
        public Task<TResult> Ask<TResult>(IServiceProvider message) where TResult : class, IServiceProvider, new()
        {
            uint expected = MessageType<TResult>.Hash;
            var emit = new Protocol.Emit { Message = AnyMessage.Pack(message) };
            FlushMove();
            return Request(new() { Emit = emit }, Body.Done, reply =>
            {
                var result = new Typed(reply.Done.Result);
                return result.As<TResult>() ?? throw new WrongResultException(typeof(TResult), expected, result);
            });
        }

        /// <summary>Sends a game message to the player whose entity has this id.</summary>
        public Task EmitTo<T>(ulong target, T message, bool echo = false) where T : class, IServiceProvider, new()
        {
            var emit = new Protocol.Emit
            {
                Message = MessageType<T>.Pack(message),
                Audience = Protocol.Emit.Types.Audience.Target,
                Target = target,
                Echo = echo,
            };
            return RequestDone(new() { Emit = emit });
        }

        /// <summary>Sets a component of the player's own entity, where the zone allows it.</summary>
        public Task SetComponent<T>(T component) where T : class, IServiceProvider, new() =>
            RequestDone(new() { SetComponent = new() { Component = MessageType<T>.Pack(component) } });

        public Task RemoveComponent<T>() where T : class, IServiceProvider, new() =>
            RequestDone(new()
            {
                SetComponent = new() { Component = new() { Type = MessageType<T>.Hash }, Removed = true },
            });

        private Protocol.Login NewLogin(string name, Credentials credentials)
        {
            Protocol.Login login = credentials?.ToLogin() ?? new();
            (login.ProtocolVersion, login.Name, login.GameVersion) = (ProtocolVersion, name, options.GameVersion);
            login.Resumable = options.Resume;
            return login;
        }

        private Task<Typed> RequestDone(Protocol.ClientMessage message)
        {
            FlushMove();
            return Request(message, Body.Done, reply => new Typed(reply.Done.Result));
        }

        // Else a strike would overtake the turn before it, and be judged on the old facing.
        private void FlushMove()
        {
            if (pacer != null) PoseWanted?.Invoke();
            SendDueMove(Now, isUrgent: true);
        }

        // A move behind a Leave would find no zone. If the Leave is refused, moves go on.
        private void SendDueMove(double now, bool isUrgent = false)
        {
            if (leaving.IsCompleted && outage == null) Send(pacer?.Take(now, isUrgent));
        }

        // The server saves where the player last stood.
        private Task RequestLast(Protocol.ClientMessage message, Body answer)
        {
            FlushMove();
            return leaving = Request(message, answer, _ => true);
        }

        private Task<T> Request<T>(Protocol.ClientMessage message, Body answer, Func<Protocol.ServerMessage, T> read)
        {
            if (connecting != null)
                return Task.FromException<T>(new DisconnectedException(DisconnectReason.Closed,
                    "still connecting: await Connect first"));
            if (!IsConnected) return Task.FromException<T>(ended);
            if (outage != null && !requests.CanHold(message))
                return Task.FromException<T>(
                    new BacklogException("Too many requests already wait for the resume, so this one was not sent."));
            double grace = outage == null ? 0 : options.ResumeTimeout;
            Task<T> task = requests.Add(message, answer, Now + options.Timeout, grace, read);
            if (outage == null) Send(message);
            return task;
        }
    }
}
