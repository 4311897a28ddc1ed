using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;
using System.Threading;

/// <summary>Carries one client's links to a server, one after another, and cuts them.</summary>
internal sealed class Proxy : IDisposable
{
    private readonly TcpListener listener = new(IPAddress.Loopback, 0);
    private readonly Uri target;
    private readonly Thread thread;
    private volatile bool isStopped, mustCut;

    /// <summary>For each new link, the bytes to the server and from it after which it is cut. Null is no end.</summary>
    internal volatile Func<(int up, int down)> Allowance = null;
    internal volatile int Links;

    internal Proxy(string address)
    {
        target = new Uri(address);
        listener.Start();
        (thread = new Thread(Serve) { IsBackground = true }).Start();
    }

    internal string Address => $"{target.Scheme}://{listener.LocalEndpoint}";

    internal void Cut() => mustCut = true;

    public void Dispose()
    {
        isStopped = true;
        thread.Join(Waiting.Patience);
        listener.Stop();
    }

    private void Serve()
    {
        var buffer = new byte[4096];
        while (!isStopped)
        {
            if (!listener.Server.Poll(10_000, SelectMode.SelectRead)) continue;
            using Socket client = listener.AcceptSocket(),
                server = new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
            try
            {
                client.NoDelay = server.NoDelay = true;
                server.ReceiveTimeout = (int)Waiting.Patience.TotalMilliseconds;
                server.Connect(IPAddress.Loopback, target.Port);
                Links++;
                Carry(client, server, buffer);
                client.Close();
                // A Login that the server read after the next link's would replace that link.
                server.Shutdown(SocketShutdown.Send);
                while (server.Receive(buffer) > 0) { }
            }
            catch (SocketException) { }
        }
    }

    private void Carry(Socket client, Socket server, byte[] buffer)
    {
        var (up, down) = Allowance?.Invoke() ?? (int.MaxValue, int.MaxValue);
        int Pass(Socket from, Socket to, int left)
        {
            int count = from.Receive(buffer, 0, Math.Min(left, buffer.Length), SocketFlags.None, out _);
            if (count <= 0) return 0;
            to.Send(buffer, 0, count, SocketFlags.None, out _);
            return left - count;
        }
        while (up > 0 && down > 0 && !mustCut && !isStopped)
        {
            var ready = new List<Socket> { client, server };
            Socket.Select(ready, null, null, 10_000);
            if (ready.Contains(client)) up = Pass(client, server, up);
            if (ready.Contains(server)) down = Pass(server, client, down);
        }
        mustCut = false;
    }
}
