using Asked = Sightgrid.Protocol.ClientMessage.BodyOneofCase;
using Code = Sightgrid.Protocol.Error.Types.Code;

namespace Sightgrid
{
    // How a session moves to another node of a cluster. A hop is an outage that the game hears of only if it fails.
    public sealed partial class Client
    {
        private const int MaxHops = 8;
        private const double RepeatInterval = 0.5;

        // The game has been told of a transfer, and has yet to join.
        private bool isInTransit;

        // The instance last joined. Once the player is out of it, a Join without an id leads to a lasting zone.
        private Zone lastInstance;

        // A Join that found its zone between hosts.
        private Protocol.ClientMessage repeat;
        private double repeatAt, repeatUntil;

        private void Follow(Protocol.Transfer notice, uint requestId)
        {
            if (notice.Token.Length == 0 || Session == null)
                throw DisconnectedException.Broken("a Transfer to another node has no token, or came before a login");
            if (outage == null)
            {
                VoidZoneRequests();
                HangUp(Now + options.ResumeTimeout, lastSentId: null);
                outage.Join = requests.Messages().Find(each => each.RequestId == requestId && each.Join != null);
                if (outage.Join != null) LeaveZone();
                // The scene loads while the connection moves.
                else if (requestId == 0 && !notice.OnlyConnection) BeginTransfer(notice.Zone);
            }
            // It met the outage's own Join. The next LoggedIn will show whether the player has changed zones.
            else HangUp(outage.Deadline, outage.LastSentId);
            if (IsDiverted(notice))
            {
                // As on one server, the game loads the other zone's scene and joins again.
                BeginTransfer(notice.Zone);
                AnswerJoin(new() { Transfer = notice });
            }
            token = (byte[])notice.Token.Clone();
            addresses.TurnTo(notice.Address);
            if (++outage.Hops <= MaxHops) return;
            string detail = $"the zone was not found within {MaxHops} transfers";
            if (outage.Join == null) End(new DisconnectedException(DisconnectReason.Lost, detail));
            // The session has moved all the same, so this last one is followed too.
            else AnswerJoin(new() { Error = new() { Code = Code.Unavailable, Detail = detail } });
        }

        private bool IsDiverted(Protocol.Transfer notice) =>
            outage.Join?.Join.ZoneId == "" && !notice.OnlyConnection && Zone != lastInstance
            && notice.Zone?.Id != Zone.Id;

        // Those behind a Join were meant for the zone that it leads to, and go with it.
        private void VoidZoneRequests()
        {
            foreach (Protocol.ClientMessage message in requests.Messages())
            {
                if (message.Join != null) return;
                if (message.BodyCase is Asked.Login or Asked.Logout or Asked.Ping or Asked.CreateRoom or Asked.ListRooms
                    or Asked.QuickMatch or Asked.CancelMatch) continue;
                var error = new Protocol.Error { Code = Code.NotInZone, Detail = "the player was transferred first" };
                requests.Answer(new() { RequestId = message.RequestId, Error = error });
            }
        }

        private void SendOwnJoin()
        {
            outage.Stage = OutageStage.Joining;
            Protocol.Join join = outage.Join?.Join ?? new() { AfterSequence = outage.IsFresh ? 0 : view.LastSequence };
            Send(new() { Join = join });
        }

        private void AnswerJoin(Protocol.ServerMessage reply)
        {
            reply.RequestId = outage.Join.RequestId;
            outage.Join = null;
            requests.Answer(reply);
        }

        // The reply is to the outage's copy of the game's Join.
        private void Arrive(Protocol.ServerMessage reply, double now)
        {
            if (reply.Joined != null) EnterZone(reply.Joined, now);
            else if (reply.Transfer != null) BeginTransfer(reply.Transfer.Zone);
            AnswerJoin(reply);
            FinishResume(eventsLost: false);
        }

        // Just after a change of node, a zone may still be starting on its new host.
        private bool TryRepeatJoin(Protocol.ServerMessage reply, double now)
        {
            if (reply.Error.Code != Code.Unavailable || now >= repeatUntil || repeat != null) return false;
            repeatAt = now + RepeatInterval;
            repeat = outage?.Stage == OutageStage.Joining
                ? new()
                : requests.Messages().Find(each => each.RequestId == reply.RequestId && each.Join != null);
            return repeat != null;
        }

        private void SendDueRepeat(double now)
        {
            if (repeat is not { } join || now < repeatAt) return;
            repeat = null;
            if (outage == null) Send(requests.Renumber(join));
            else if (outage.Join != null || IsInZone) SendOwnJoin();
            else FinishResume(eventsLost: true);
        }
    }
}
