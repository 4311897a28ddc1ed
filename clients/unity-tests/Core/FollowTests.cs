using System.Linq;
using System.Threading.Tasks;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;
using Code = Sightgrid.Protocol.Error.Types.Code;

/// <summary>Transfers to another node, against a scripted cluster.</summary>
internal static class FollowTests
{
    private static ErrorCode Refusal(Task task) => Check.Throws<RefusedException>(task.Ended).Code;

    public static void AJoinEndsOnTheNodeThatHasItsZone()
    {
        var script = Nodes.LoggedIn(options: new() { GameVersion = "7" });
        Task<Zone> join = script.Client.Join("den", password: "sesame");
        script.Client.Emit(new Chat());
        script.SendTo("b", "den", answering: 2);
        Proto.Login login = script.Sent.Last().Login;
        Check.Equal((9, true, "7"), ((int)login.Token.Single(), login.Resumable, login.GameVersion));
        script.Welcome(lastRequestId: 3, zone: "den");
        script.SendTo("c", "den", answering: 2);
        script.Client.ListRooms();
        Check.That(script.Client is { IsConnected: true, IsReconnecting: false } && !join.IsCompleted, "it only waits");
        script.Welcome(zone: "den");
        script.SeatIn("den", answering: 2);
        join.Ended();
        Check.Sequence("Login 0, Join 2, Emit 3, ListRooms 4", script.Asked);
        Check.Equal("sesame", script.Sent.Single(each => each.Join != null).Join.Password);
        Check.Sequence("a, b, c, joined den", script.Dialed.Concat(script.Log));
    }

    public static void TheNewNodeMayRefuseTheJoinOrLeadElsewhere()
    {
        foreach (bool isFull in new[] { true, false })
        {
            var script = Nodes.LoggedIn();
            Task join = script.Client.Join("den");
            script.SendTo("b", "den", answering: 2);
            script.Welcome(zone: "den");
            if (isFull) script.Refuse(Code.Full, answering: 2);
            else script.Reply(new() { Transfer = new() { Zone = Script.Zone("town") } });
            Check.Equal(isFull ? ErrorCode.Full : ErrorCode.NotFound, Refusal(join));
            Check.Sequence(isFull ? "" : "transferred town", script.Log);
        }
    }

    public static void AJoinGivesUpAfterEightHopsAndKeepsTheSession()
    {
        var script = Nodes.LoggedIn();
        Task join = script.Client.Join("cave");
        for (int hop = 0; hop < 9; hop++)
        {
            Check.That(!join.IsCompleted, "it goes on");
            script.SendTo(hop % 2 == 0 ? "b" : "a", answering: 2);
            script.Welcome(zone: "cave");
        }
        script.Client.ListRooms();
        Check.Equal(ErrorCode.Unavailable, Refusal(join));
        Check.Sequence("Login 0, ListRooms 3", script.Asked.Concat(script.Log));
    }

    public static void APortalLooksLocalAndVoidsOnlyZoneRequests()
    {
        var script = Nodes.LoggedIn().Join();
        script.Client.Transferred += _ => script.Client.Join();
        Task emit = script.Client.Emit(new Chat()), leave = script.Client.Leave();
        script.Client.CreateRoom();
        script.SendTo("b");
        Check.Equal((ErrorCode.NotInZone, ErrorCode.NotInZone), (Refusal(emit), Refusal(leave)));
        script.Welcome(lastRequestId: 4, zone: "cave");
        script.SeatIn("cave", answering: 5);
        Check.Sequence("Login 0, CreateRoom 4, Join 5", script.Asked);
        Check.Sequence("left, transferred cave, joined cave", script.Log);
    }

    public static void AMoveOfOnlyTheConnectionIsUnseenAndKeepsTheWaitForAMatch()
    {
        var script = Nodes.LoggedIn();
        Task match = script.Client.QuickMatch();
        script.Reply(new() { Done = new() });
        script.SendTo("b", onlyConnection: true);
        script.Welcome(zone: "cave");
        script.Pass(0.1);
        Check.Sequence("Login", script.Deeds.Concat(script.Log));
        Check.That(!match.IsCompleted && !script.Client.IsInZone, "it still waits in the lobby");
    }

    public static void ASessionThatCannotResumeFollowsAllTheSame()
    {
        var script = Nodes.LoggedIn(options: new() { Resume = false }).Join();
        script.SendTo("b");
        Check.That(!script.Sent.Last().Login.Resumable, "it logs in as before");
        script.Welcome(zone: "cave");
        script.Cut();
        Check.Sequence("left, transferred cave, Lost: cut", script.Log);
    }

    public static void AResumeOnAnotherNodeLeadsBackToTheSameEntity()
    {
        var script = Nodes.LoggedIn("ab").Join();
        script.Say(new Proto.Update { Events = { new() { Sequence = 41, Message = Script.Typed(new()) } } });
        script.Frozen = "a";
        script.AwaitLoginAt("b");
        script.Frozen = "";
        script.Welcome();
        script.SendTo("a", "field");
        script.Welcome();
        script.Seat();
        Check.Equal(41ul, script.Sent.Single(each => each.Join != null).Join.AfterSequence);
        Check.Sequence("reconnecting Lost, resumed", script.Log);
    }

    public static void AJoinOutlastsTheLeaseOfADeadHost()
    {
        var script = Nodes.LoggedIn();
        script.Dead = "b";
        Task join = script.Client.Join("cave");
        int bounces = 0;
        for (; script.Now < 10; bounces++)
        {
            script.SendTo("b", answering: 2);
            script.AwaitLoginAt("a");
            script.Welcome(zone: "cave");
        }
        script.SeatIn("cave", answering: 2);
        join.Ended();
        Check.That(bounces is > 8 and < 30, "it backs off");
        Check.Sequence("reconnecting Lost, resumed, joined cave", script.Log.Distinct());
    }

    public static void ATransferWithoutATokenBreaksTheProtocol()
    {
        var script = Nodes.LoggedIn();
        script.Say(new Proto.ServerMessage { Transfer = new() { Address = "b" } });
        Check.Contains("BrokenProtocol", script.Log.Single());
    }

    public static void AnAddressThatIsNoneIsUnreachable()
    {
        var script = new Script();
        script.Client.Connect(() => script);
        script.Client.Poll();
        script.Client.Login("me");
        script.Reply(new() { LoggedIn = new() { Zone = Script.Zone() } });
        script.SendTo("not an address", onlyConnection: true);
        script.Pass(0.2);
        script.Welcome();
        Check.Sequence("reconnecting Unreachable, resumed", script.Log.Skip(1));
    }
}
