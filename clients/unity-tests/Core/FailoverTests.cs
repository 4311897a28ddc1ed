using System;
using System.Linq;
using System.Threading.Tasks;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;

/// <summary>Going round the known addresses, against a scripted cluster.</summary>
internal static class FailoverTests
{
    public static void AFirstLoginPassesDeadFrozenAndDrainingNodes()
    {
        var script = new Script(nodes: "abcd") { Frozen = "a", Dead = "b" };
        Task login = script.Client.Login("me", Credentials.Password("sesame"));
        script.Client.Join();
        script.AwaitLoginAt("c");
        script.Refuse(answering: 1);
        script.AwaitLoginAt("d");
        Check.Sequence("Login 1, Join 2", script.Asked);
        script.Say(new Proto.ServerMessage { RequestId = 1, LoggedIn = new() { Zone = Script.Zone() } });
        login.Ended();
        Check.That(script.Now < 7.5, "a frozen node costs a ping's patience");
        Check.Sequence("a, b, c, d", script.Dialed.Concat(script.Log));
    }

    public static void ALoginThatEveryNodeRefusesFailsAndCanGoRoundAgain()
    {
        var script = new Script(nodes: "ab");
        foreach (var (id, next) in new[] { (1u, "b"), (2u, "a") })
        {
            Task login = script.Client.Login("me");
            script.Refuse(answering: id);
            script.AwaitLoginAt(next);
            script.Refuse(answering: id);
            Check.Equal(ErrorCode.Unavailable, Check.Throws<RefusedException>(login.Ended).Code);
        }
    }

    public static void ConnectTriesEachAddressOnceAndChecksAllAtOnce()
    {
        var script = new Script { Dead = "xyz" };
        Task Connect(params string[] nodes)
        {
            Task task = script.Client.Connect(nodes, node =>
            {
                script.Dialed.Add(node);
                return script;
            });
            script.Pass(0.1);
            return task;
        }
        Check.Throws<DisconnectedException>(Connect("x", "y", "x").Ended);
        Connect("z", "b").Ended();
        Check.Sequence("a, x, y, z, b", script.Dialed);
        Check.Throws<ArgumentException>(() => new Client().Connect(new[] { "127.0.0.1:1", "nowhere" }), "nowhere");
        Check.Throws<ArgumentException>(() => new Client().Connect(new string[0]), "no address");
    }

    public static void AShutdownIsLeftForAnAddressThatATransferGave()
    {
        var script = Nodes.LoggedIn();
        script.SendTo("b", onlyConnection: true);
        script.Welcome();
        script.ShutDown();
        script.AwaitLoginAt("a");
        script.Welcome();
        Check.Sequence("a, b, a, reconnecting ShuttingDown, resumed", script.Dialed.Concat(script.Log));
    }

    public static void ADeadNodesRequestsFailAndItsViewIsNotKept()
    {
        var script = Nodes.LoggedIn("ab").Join();
        script.Say(new Proto.Update { Events = { new() { Sequence = 41, Message = Script.Typed(new()) } } });
        Task unanswered = script.Client.Emit(new Chat());
        script.Dead = "a";
        script.AwaitLoginAt("b");
        script.Client.SetComponent(new Colour());
        script.Revive();
        script.Refuse();
        script.Pass(0.6);
        script.Seat();
        Check.Throws<ReplyLostException>(unanswered.Ended, "may or may not");
        Check.Sequence("Login 0, Join 0, Join 0, SetComponent 3", script.Asked);
        Check.That(script.Sent.All(each => each.Join is not { AfterSequence: > 0 }), "the old zone's count is dropped");
        Check.Sequence("reconnecting Lost, left, joined field, resumed with loss", script.Log);
    }

    public static void TheJoinsMessageIsSentAgainAfterEachDeath()
    {
        var script = Nodes.LoggedIn("ab");
        script.Client.Join(message: Typed.Pack(new Chat { Text = "red" }));
        script.SeatIn("field", answering: 2);
        foreach (var (dead, next) in new[] { ("a", "b"), ("b", "a") })
        {
            script.Dead = dead;
            script.AwaitLoginAt(next);
            script.Revive();
            Check.Equal("red", Chat.Parse(script.Sent.Single(each => each.Join != null).Join.Message.Payload).Text);
            script.SeatIn("field");
        }
    }

    public static void AnotherZoneIsATransferWhoseJoinWaitsForAHost()
    {
        var script = Nodes.LoggedIn("ab").Join();
        Task join = null;
        script.Client.Transferred += _ => join = script.Client.Join();
        script.Dead = "a";
        script.AwaitLoginAt("b");
        script.Revive("town");
        script.Refuse(answering: 2);
        script.Pass(0.6);
        script.SeatIn("town", answering: 3);
        join.Ended();
        Check.Sequence("reconnecting Lost, left, transferred town, resumed with loss, joined town", script.Log);
    }

    public static void APlayerInALobbyIsSentToNoZoneAndQueuesAgain()
    {
        var script = Nodes.LoggedIn("ab");
        script.Client.QuickMatch();
        script.Reply(new() { Done = new() });
        script.Dead = "a";
        script.AwaitLoginAt("b");
        script.Revive("town");
        Check.Sequence("reconnecting Lost, resumed with loss", script.Log);
        Check.Equal("town", script.Client.Zone.Id);
        Check.Sequence("Login, QuickMatch", script.Deeds);
    }

    public static void ALoginMayWaitOutALease()
    {
        var script = Nodes.LoggedIn("ab").Join();
        script.Dead = "a";
        script.AwaitLoginAt("b");
        script.Frozen = "b";
        script.Pass(6.5);
        Check.Sequence("a, a, b", script.Dialed);
    }

    public static void APlayerIsBackWithinFifteenSecondsOfAKillOrAFreeze()
    {
        foreach (bool isKilled in new[] { true, false })
        foreach (double phase in new[] { 0.1, 1, 1.9, 1.99 })
        {
            var script = Nodes.LoggedIn("ab").Join();
            script.Pass(phase);
            double failedAt = script.Now;
            (script.Dead, script.Frozen) = isKilled ? ("a", "") : ("", "a");
            for (script.AwaitLoginAt("b"); script.Now < failedAt + 6; script.AwaitLoginAt("b")) script.Refuse();
            Check.That(script.Now < failedAt + 12.5, $"{script.Now - failedAt} s leaves time to join");
        }
    }

    public static void OnlyTheLatestAddressesOfTransfersAreKept()
    {
        var script = Nodes.LoggedIn();
        foreach (char node in "bcdefghijklmnopqrstu")
        {
            script.SendTo($"{node}", onlyConnection: true);
            script.Welcome();
        }
        script.Dialed.RemoveRange(0, script.Dials - 1);
        script.IsDown = true;
        script.Pass(31);
        Check.Equal("afghijklmnopqrstu", string.Concat(script.Dialed.Distinct().OrderBy(node => node[0])));
        Check.Contains("ResumeTimeout", script.Log.Last());
    }
}
