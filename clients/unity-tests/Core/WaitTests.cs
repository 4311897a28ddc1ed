using System;
using Sightgrid;

internal static class WaitTests
{
    public static void AProgramWithNoLoopGetsResultsAndRefusals()
    {
        using var server = new Server();
        using var client = new Client();
        client.Wait(client.Connect(server.Address("tcp")));
        Check.Throws<RefusedException>(() => client.Wait(client.Join()), "NotLoggedIn");
        client.Wait(client.Login("ann"));
        Check.Equal("field", client.Wait(client.Join()).Name);
    }

    public static void WaitingInACallbackThrowsInsteadOfHanging()
    {
        var script = Script.InZone();
        script.Client.EntityEntered += _ => script.Client.Wait(script.Client.Ping());
        Check.Throws<InvalidOperationException>(() => script.Admit(), "inside");
    }
}
