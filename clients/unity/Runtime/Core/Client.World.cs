using System;
using System.Collections.Generic;
using Body = Sightgrid.Protocol.ServerMessage.BodyOneofCase;

namespace Sightgrid
{
    // What the server has told the player.
    public sealed partial class Client : IViewObserver
    {
        private readonly Dictionary<ulong, Entity> others = new();
        private readonly Subscriptions<EventContext> events;
        private readonly Subscriptions<Entity> components, zoneComponents;
        private View view;
        private MovePacer pacer;

        /// <summary>The player is in a zone, with a fresh view. The server can cause this unasked.</summary>
        public event Action<Zone> Joined;

        /// <summary>The player is out of its zone, for any reason. Every entity has left first.</summary>
        public event Action<Departure> Left;

        public event Action<Transfer> Transferred;

        /// <summary>The server has placed the player: go on from <see cref="Avatar"/>'s pose.</summary>
        public event Action<Correction> Corrected;

        /// <summary>Never raised for the <see cref="Avatar"/>.</summary>
        public event Action<Entity> EntityEntered;

        /// <summary>It is out of sight, or gone for good: see <see cref="Entity.Destroyed"/>.</summary>
        public event Action<Entity> EntityLeft;

        /// <summary>
        /// It has a new <see cref="Entity.LatestPose"/>. Raised for the <see cref="Avatar"/> if the server moves it.
        /// </summary>
        public event Action<Entity> EntityMoved;

        /// <summary>Null until a login.</summary>
        public Session Session { get; private set; }

        /// <summary>
        /// The zone that the player is in, or else the one that <see cref="Join"/> leads to. Null until a login.
        /// </summary>
        public Zone Zone { get; private set; }

        public bool IsInZone => view != null;

        /// <summary>The player's own entity. Null outside a zone, and for a spectator.</summary>
        public Entity Avatar => view?.Avatar;

        /// <summary>Every entity in sight but the player's own. A <c>foreach</c> over it allocates nothing.</summary>
        public EntityCollection Others { get; }

        /// <summary>The zone's clock at the latest poll, in seconds. Zero outside a zone.</summary>
        public double ZoneTime => IsInZone ? clock.Time : 0;

        /// <summary>The entity with this id if it is in sight or the player's own, or else null.</summary>
        public Entity Find(ulong id) => view?.Find(id);

        /// <summary>Handles events of one type, until the result is disposed of.</summary>
        public IDisposable OnEvent<T>(Action<T, EventContext> handler) where T : class, IServiceProvider, new() =>
            events.Add(handler ?? throw new ArgumentNullException(nameof(handler)));

        /// <summary>
        /// Called when an entity enters with such a component, when it changes, and with null when it is removed.
        /// </summary>
        public IDisposable OnComponent<T>(Action<T, Entity> handler) where T : class, IServiceProvider, new() =>
            components.Add(handler ?? throw new ArgumentNullException(nameof(handler)));

        /// <summary>The same for a component of the zone itself, or of a spectator's own.</summary>
        public IDisposable OnZoneComponent<T>(Action<T> handler) where T : class, IServiceProvider, new() =>
            handler == null
                ? throw new ArgumentNullException(nameof(handler))
                : zoneComponents.Add<T>((component, _) => handler(component));

        // No lambdas here: the variables that one captures are allocated on every call, whatever the case.
        private void Handle(Protocol.ServerMessage message, double now)
        {
            switch (message.BodyCase)
            {
                case Body.Update:
                    InZone("an Update").Apply(message.Update);
                    clock.SawUpdate(message.Update.ZoneTimeMs / 1000.0, now);
                    break;
                case Body.LastEvents when IsInZone && message.LastEvents.ZoneId == Zone.Id:
                    view.HearLast(message.LastEvents);
                    break;
                case Body.Pong:
                    clock.SawPong(message.Pong.ClientTimeMs / 1000.0, message.Pong.ZoneTimeMs / 1000.0, now);
                    view?.Settle(message.Pong.ZoneTimeMs / 1000.0);
                    break;
                case Body.LoggedIn:
                    Session = new Session(message.LoggedIn);
                    if ((options.Resume || outage != null) && message.LoggedIn.Token.Length > 0)
                        token = (byte[])message.LoggedIn.Token.Clone();
                    if (outage != null) ResumeSession(message.LoggedIn, now);
                    else if (!IsInZone) Zone = new Zone(message.LoggedIn.Zone);
                    break;
                case Body.Transfer when message.Transfer.Address.Length > 0:
                    Follow(message.Transfer, message.RequestId);
                    return;
                case Body.Error when TryLoginElsewhere(message) || TryRepeatJoin(message, now): return;
                case Body.Joined or Body.Transfer or Body.Error
                    when outage is { Stage: OutageStage.Joining, Join: { } }:
                    Arrive(message, now);
                    return;
                case Body.Joined when outage != null: Rejoin(message.Joined, now); break;
                case Body.Joined: EnterZone(message.Joined, now); break;
                case Body.Left: LeaveZone(message.Left); break;
                case Body.Matched: Matched(message.Matched); break;
                case Body.Correction: Correct(message.Correction); break;
                case Body.Transfer or Body.Error when WasDismissedWhileRejoining:
                    if (message.Transfer != null) Zone = new Zone(message.Transfer.Zone);
                    FinishResume(eventsLost: true);
                    break;
                case Body.Transfer:
                    BeginTransfer(message.Transfer.Zone);
                    if (outage != null) FinishResume(eventsLost: true);
                    break;
                case Body.Error when outage != null: ResumeRefused(message.Error); break;
                case Body.Error when message.RequestId == 0:
                    Warn(RefusedException.Of(message.Error));
                    break;
            }
            if (message.RequestId != 0) requests.Answer(message);
            if (message.Disconnect is { } last)
                Drop(new DisconnectedException((DisconnectReason)Math.Max(0, (int)last.Reason), last.Detail));
        }

        private View InZone(string what) => view ?? throw DisconnectedException.Broken($"{what} came outside a zone");

        private void EnterZone(Protocol.Joined joined, double now)
        {
            if (joined.Zone is not { StepsPerMetre: > 0, StepsPerTurn: > 0 })
                throw DisconnectedException.Broken("a Joined does not give the zone's steps");
            LeaveZone();
            isInTransit = false;
            Zone zone = Zone = new Zone(joined.Zone);
            if (zone.Id != zone.Name) lastInstance = zone;
            clock.Start(joined.ZoneTimeMs / 1000.0, now);
            nextPingAt = now;
            callbacks.Add(() => Joined?.Invoke(zone));
            view = new View(joined, zone, others, new Playback(clock, zone.TickRate, options.InterpolationDelay), this);
            SeeRoom(joined.Room);
            if (Avatar == null) return;
            pacer = new MovePacer(options.MoveRate > 0 ? options.MoveRate : zone.TickRate);
            pacer.Restart(Avatar.Wire, joined.Epoch);
        }

        private void LeaveZone(Protocol.Left notice = null)
        {
            if (view == null) return;
            var departure = new Departure(view.Zone, notice ?? new());
            view.Close();
            Room?.Close();
            (view, pacer, Room) = (null, null, null);
            callbacks.Add(() => Left?.Invoke(departure));
        }

        private void Correct(Protocol.Correction correction)
        {
            InZone("a Correction").Correct(new WirePose(correction.Pose));
            pacer?.Restart(Avatar.Wire, correction.Epoch);
            var placed = new Correction(Avatar.LatestPose, (CorrectionCause)correction.Cause);
            callbacks.Add(() => Corrected?.Invoke(placed));
        }

        private void BeginTransfer(Protocol.ZoneInfo to)
        {
            LeaveZone();
            isInTransit = true;
            var transfer = new Transfer(Zone = new Zone(to));
            callbacks.Add(() => Transferred?.Invoke(transfer));
        }

        // These two look up their handlers late, so that one added by a handler of Joined misses nothing.
        void IViewObserver.Entered(Entity entity) => callbacks.Add(() => EntityEntered?.Invoke(entity));

        void IViewObserver.Left(Entity entity) => callbacks.Add(() => EntityLeft?.Invoke(entity));

        void IViewObserver.Moved(Entity entity)
        {
            if (entity == Avatar) pacer?.Follow(entity.Wire);
            callbacks.Add(EntityMoved, entity);
        }

        void IViewObserver.Changed(Entity entity, uint type, Typed component) =>
            (entity == null ? zoneComponents : components).Publish(type, component, entity);

        void IViewObserver.Happened(Typed message, EventContext context) =>
            events.Publish(message.TypeHash, message, context);
    }
}
