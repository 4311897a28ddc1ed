using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;
using Code = Sightgrid.Protocol.Error.Types.Code;

/// <summary>Logins, and when and how a session resumes, against a scripted server.</summary>
internal static class ResumeTests
{
    private static Proto.ServerMessage Refusal(Code code) => new() { Error = new() { Code = code } };

    public static void ALoginCarriesItsCredentialsAndIsResumable()
    {
        var script = new Script();
        script.Client.Login("ann", Credentials.Password("sesame", createAccount: true));
        script.Client.Login("ann", Credentials.Password("sesame"));
        script.Client.Login("ann", Credentials.Jwt("a.b.c"));
        Task jwt = script.Client.Login("", Credentials.Jwt("a.b.c"));
        Check.Sequence("(ann, sesame, , True, True), (ann, sesame, , False, True), (ann, , a.b.c, False, True), "
            + "(, , a.b.c, False, True)",
            script.Sent.Select(each => each.Login).Where(login => login != null)
                .Select(login => (login.Name, login.Password, login.Jwt, login.CreateAccount, login.Resumable)));
        script.Reply(Refusal(Code.BadCredentials));
        Check.Equal(ErrorCode.BadCredentials, Check.Throws<RefusedException>(jwt.Ended).Code);
    }

    public static void WithResumeOffADropIsTheEnd()
    {
        var script = Script.Resumable(new() { Resume = false });
        Check.That(!script.Sent.Last().Login.Resumable, "the server is not asked to keep the player");
        script.Cut();
        Check.Equal(("Lost: cut", 1), (script.Log.Single(), script.Dials));
    }

    public static void OnlyTimedOutAndTooSlowAreResumed()
    {
        foreach (int reason in Enumerable.Range(0, 13))
        {
            var script = Script.Resumable();
            script.Say(new Proto.ServerMessage
                { Disconnect = new() { Reason = (Proto.Disconnect.Types.Reason)reason } });
            script.Pass(1);
            bool resumes = (DisconnectReason)reason is DisconnectReason.TimedOut or DisconnectReason.TooSlow;
            Check.Equal((reason, resumes, resumes ? 2 : 1), (reason, script.Client.IsConnected, script.Dials));
        }
    }

    public static void ASilentLinkIsGivenUpBeforeItsRequestsAre()
    {
        var script = Script.Resumable().Join();
        script.AnswersPings = false;
        Task emit = script.Client.Emit(new Chat());
        script.Pass(20);
        Check.Equal(("reconnecting Lost", false), (script.Log.Single(), emit.IsCompleted));
    }

    public static void AttemptsBackOffWithJitterUntilTheTimeout()
    {
        List<double> Attempts()
        {
            var script = Script.Resumable().Join();
            var times = new List<double>();
            script.IsDown = true;
            script.Client.Poll();
            Task waiting = script.Client.Leave();
            script.Pass(29.9, () => times.AddRange(Enumerable.Repeat(script.Now, script.Dials - 1 - times.Count)));
            Check.That(script.Client.IsReconnecting && !waiting.IsCompleted, "it still tries");
            script.Pass(0.2);
            Check.Throws<DisconnectedException>(waiting.Ended, "ResumeTimeout. Lost: cut");
            return times;
        }
        List<double> first = Attempts();
        Check.That(first.Count is >= 11 and <= 20 && first[0] < 0.12 && first[7] - first[6] >= 2, "the waits grow");
        Check.That(!first.SequenceEqual(Attempts()), "two clients do not keep step");
    }

    public static void ADeadTokenIsTheEndButABusyServerIsNot()
    {
        var script = Script.Resumable().Join();
        script.Cut();
        script.Say(Refusal(Code.Unavailable));
        script.Pass(1);
        script.Say(Refusal(Code.BadCredentials));
        script.Pass(5);
        Check.Contains("ResumeRefused: the session ended while the link was down. BadCredentials", script.Log.Last());
        Check.Equal((3, false), (script.Dials, script.Client.IsInZone));
    }

    public static void ADropInTheMiddleOfAResumeNeitherLosesNorDoubles()
    {
        var script = Script.Resumable().Join();
        script.Say(new Proto.Update { Events = { new() { Sequence = 41, Message = Script.Typed(new()) } } });
        Task ping = script.Client.Ping(), handled = script.Client.Emit(new Chat());
        script.Client.Emit(new Chat());
        script.Cut();
        script.Client.SetComponent(new Colour());
        script.Welcome(lastRequestId: 3);
        Check.Sequence("Login 0, Join 0", script.Asked);
        script.Cut();
        script.Welcome(lastRequestId: 3, token: 3);
        script.Seat(eventsLost: true);
        Check.Sequence("Login 0, Join 0, Emit 4, SetComponent 5", script.Asked);
        Check.Throws<ReplyLostException>(handled.Ended, "Emit");
        Check.Equal((2, 41ul), ((int)script.Sent[1].Login.Token.Single(),
            script.Sent.Single(each => each.Join != null).Join.AfterSequence));
        Check.That(!ping.IsCompleted && script.Sent.Any(each => each.RequestId == 2), "a ping is simply repeated");
        Check.Sequence("reconnecting Lost, resumed with loss", script.Log);
    }

    public static void AZonesLastEventsAreHeardOnceAndEachAttemptIsNumbered()
    {
        var script = Script.Resumable().Join();
        Proto.Event Said(ulong sequence) =>
            new() { Sequence = sequence, Message = Script.Typed(new() { Text = $"{sequence}" }) };
        script.Say(new Proto.Update { Events = { Said(41) } });
        script.Client.OnEvent<Chat>((chat, _) => script.Log.Add(chat.Text));
        foreach (uint attempt in new[] { 1u, 2u })
        {
            script.Cut();
            Check.Equal(attempt, script.Sent.Single(each => each.Login != null).Login.Attempt);
            foreach (var (zoneId, last) in new[] { ("cave", 50ul), ("field", 42ul) })
                script.Say(new Proto.ServerMessage
                    { LastEvents = new() { ZoneId = zoneId, Events = { Said(41), Said(last) } } });
        }
        script.Welcome(zone: "cave");
        Check.Sequence("reconnecting Lost, 42, left, resumed with loss", script.Log);
    }

    public static void WhatWaitsForAResumeIsBounded()
    {
        foreach (var (size, most) in new[] { (1, 1024), (60_000, 8) })
        {
            var script = Script.Resumable().Join();
            script.Cut();
            var emits = Enumerable.Range(0, most + 1)
                .Select(_ => script.Client.Emit(new Chat { Text = new string('x', size) })).ToList();
            Check.Throws<BacklogException>(emits.Single(emit => emit.IsCompleted).Ended, "not sent");
        }
    }

    public static void AJoinOfAnotherZoneIsRepeatedAndIsNoTransfer()
    {
        var script = Script.Resumable().Join();
        script.Client.Transferred += _ => script.Log.Add("transferred");
        Task leave = script.Client.Leave(), join = script.Client.Join("cave");
        script.Cut();
        script.Welcome(lastRequestId: 3, zone: "cave");
        script.Reply(new() { Joined = new() { Zone = Script.Zone("cave") } });
        Check.Throws<ReplyLostException>(leave.Ended);
        join.Ended();
        Check.Sequence("Login 0, Join 3", script.Asked);
        Check.Sequence("reconnecting Lost, left, resumed with loss, joined cave", script.Log);
    }

    public static void ATransferMayCrossTheResumesJoin()
    {
        var script = Script.Resumable().Join();
        script.Client.Transferred += transfer => script.Client.Join();
        script.Cut();
        script.Welcome();
        script.Say(new Proto.ServerMessage { Transfer = new() { Zone = Script.Zone("cave") } });
        Check.Sequence("Login 0, Join 0, Join 2", script.Asked);
        Check.Sequence("reconnecting Lost, left, resumed with loss", script.Log);
    }

    public static void ARepeatedReplyEndsItsTaskOnceThePlayerIsBack()
    {
        var script = Script.Resumable().Join();
        Task<Chat> ask = script.Client.Ask<Chat>(new Chat());
        script.Cut();
        script.Welcome(lastRequestId: 2, replies: new Proto.ServerMessage
            { RequestId = 2, Done = new() { Result = Script.Typed(new() { Text = "yes" }) } });
        Check.That(!ask.IsCompleted, "it waits for the view");
        script.Seat();
        ask.Ended();
        Check.Equal("yes", ask.Result.Text);
    }

    public static void ARefusedRejoinLeavesTheZoneAndKeepsTheSession()
    {
        var script = Script.Resumable().Join();
        script.Client.LogDismissals(script.Log);
        script.Cut();
        script.Welcome();
        script.Say(new Proto.ServerMessage { Error = new() { Code = Code.Refused, Detail = "no team" } });
        Check.Sequence("reconnecting Lost, left, Dismissed no team, resumed with loss", script.Log);
        Check.That(script.Client.IsConnected, "the session goes on");
    }

    public static void TextThatIsNoResumePointIsNamed()
    {
        foreach (string text in new[] { null, "", "abc", "zz", "ff", "1001" })
            Check.Throws<ArgumentException>(() => Credentials.Resume(text), "not a Client.ResumePoint");
        Check.Equal(null, Script.Resumable(new() { Resume = false }).Client.ResumePoint);
    }

    public static void ALogoutWhoseReplyWasLostSucceeds()
    {
        var script = Script.Resumable();
        Task logout = script.Client.Logout();
        script.Cut();
        script.Say(Refusal(Code.BadCredentials));
        logout.Ended();
        Check.Equal("LoggedOut: logged out", script.Log.Last());
    }

    public static void ClosingLogsOutUnlessAnotherServerHasTheSession()
    {
        Script resuming = Script.Resumable(), moved = Script.Resumable();
        resuming.Cut();
        resuming.Client.Close();
        resuming.Pass(5);
        Check.Sequence("Login 0, Logout 0", resuming.Asked);
        moved.Say(new Proto.ServerMessage { Transfer = new() { Address = "b", Token = new byte[] { 9 } } });
        moved.Client.Close();
        Check.Sequence("Login 1", moved.Asked);
    }
}
