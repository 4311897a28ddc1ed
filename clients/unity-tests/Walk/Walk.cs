using System;
using System.Collections.Generic;
using System.Globalization;
using System.Threading;
using Sightgrid;

internal static class Walk
{
    private static int Main(string[] arguments)
    {
        if (arguments.Length != 3
            || !double.TryParse(arguments[2], NumberStyles.Float, CultureInfo.InvariantCulture, out double seconds))
        {
            Console.Error.WriteLine("usage: walk HOST:PORT NAME SECONDS");
            return 2;
        }
        try
        {
            Run(arguments[0], arguments[1], seconds);
            return 0;
        }
        catch (Exception error) when (error is SightgridException or ArgumentException)
        {
            Console.Error.WriteLine($"walk: {error.Message}");
            return 1;
        }
    }

    private static void Run(string address, string name, double seconds)
    {
        using var client = new Client();
        var seen = new HashSet<ulong>();
        client.EntityMoved += entity =>
        {
            if (entity != client.Avatar && entity.Kind == "player" && seen.Add(entity.Id))
                Console.WriteLine($"saw {entity.Name}");
        };

        client.Transferred += _ => client.Join();
        client.Wait(client.Connect(address));
        client.Wait(client.Login(name));
        client.Wait(client.Join());
        WorldPose spawn = client.Avatar.Pose;
        for (double start = client.ZoneTime, walked = 0; client.IsInZone
            && walked < seconds; walked = client.ZoneTime - start)
        {
            float x = Math.Clamp(spawn.X + 2 * (float)Math.Sin(walked), client.Zone.MinX, client.Zone.MaxX);
            float z = Math.Clamp(spawn.Z + 2 * (float)Math.Cos(walked) - 2, client.Zone.MinZ, client.Zone.MaxZ);
            client.MoveTo(new WorldPose(x, spawn.Y, z, 90 + (float)(walked * 180 / Math.PI)));
            Thread.Sleep(15);
            client.Poll();
        }
        client.Wait(client.Logout());
    }
}
