using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;

namespace Sightgrid
{
    /// <summary>Tries each of a host's addresses in turn, IPv4 first, without blocking.</summary>
    internal sealed class Dialer : IDisposable
    {
        private readonly Uri url;
        private readonly Task<IPAddress[]> lookup;
        private Queue<IPAddress> untried;
        private Socket attempt;
        private string failure = "it has no address";

        internal Dialer(Uri url)
        {
            this.url = url;
            lookup = IPAddress.TryParse(url.DnsSafeHost, out IPAddress literal)
                ? Task.FromResult(new[] { literal })
                : Dns.GetHostAddressesAsync(url.IdnHost);
        }

        /// <summary>The connected socket, which is then the caller's, or null if there is none yet.</summary>
        internal Socket Poll()
        {
            if (!lookup.IsCompleted) return null;
            if (lookup.IsFaulted) throw Unreachable(lookup.Exception.GetBaseException().Message);
            untried ??= new(lookup.Result.OrderBy(address => address.AddressFamily != AddressFamily.InterNetwork));
            try
            {
                if (attempt == null) Begin(untried.Count > 0 ? untried.Dequeue() : throw Unreachable(failure));
                // Windows reports a failed attempt as an error, and the others as writable.
                bool hasFailed = attempt.Poll(0, SelectMode.SelectError);
                if (!hasFailed && !attempt.Poll(0, SelectMode.SelectWrite)) return null;
                int error = (int)attempt.GetSocketOption(SocketOptionLevel.Socket, SocketOptionName.Error);
                if (hasFailed || error != 0)
                    throw new SocketException(error != 0 ? error : (int)SocketError.ConnectionRefused);
                Socket connected = attempt;
                attempt = null;
                return connected;
            }
            catch (SocketException error)
            {
                failure = error.Message;
                Dispose();
                return null;
            }
        }

        public void Dispose()
        {
            attempt?.Dispose();
            attempt = null;
        }

        private void Begin(IPAddress address)
        {
            attempt = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp);
            (attempt.Blocking, attempt.NoDelay) = (false, true);
            try { attempt.Connect(new IPEndPoint(address, url.Port)); }
            catch (SocketException error) when (
                error.SocketErrorCode is SocketError.WouldBlock or SocketError.InProgress) { }
        }

        private DisconnectedException Unreachable(string cause) =>
            new(DisconnectReason.Unreachable, $"cannot connect to {url.Host}:{url.Port}: {cause}");
    }
}
