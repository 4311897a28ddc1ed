using System;
using System.Linq;
using System.Net.Security;
using System.Net.Sockets;
using System.Text.RegularExpressions;
using System.Threading;

namespace Sightgrid
{
    /// <summary>
    /// TLS over a connected socket, which it then owns. SslStream blocks to shake hands and to read, so a thread does
    /// those. Writing only fills a queue, and stays on the caller's thread so that a last Logout goes out at once.
    /// </summary>
    internal sealed class Tls : IDisposable
    {
        private const int RecordBytes = 16 << 10;

        private readonly SocketStream wire;
        private readonly SslStream stream;
        private readonly ByteQueue decrypted = new();
        private readonly Uri url;
        private readonly int limit;
        private volatile bool isOpen;
        private string loss, distrust;

        internal Tls(Socket socket, Uri url, string trusted, int limit)
        {
            wire = new SocketStream(socket);
            this.url = url;
            this.limit = limit;
            stream = new SslStream(wire, true, (_, certificate, _, errors) =>
            {
                if (errors == SslPolicyErrors.None || certificate != null
                    && Certificates(trusted).Contains(Convert.ToBase64String(certificate.GetRawCertData())))
                    return true;
                distrust = $"its certificate is not trusted ({errors}): see ClientOptions.TrustedCertificate";
                return false;
            });
            new Thread(Read) { IsBackground = true, Name = "Sightgrid TLS" }.Start();
        }

        internal bool IsOpen => isOpen;

        /// <summary>Each certificate in PEM text, as unbroken Base64.</summary>
        internal static string[] Certificates(string pem) =>
            Regex.Matches(pem ?? "", "-----BEGIN CERTIFICATE-----([^-]+)-----END").Cast<Match>()
                .Select(match => Regex.Replace(match.Groups[1].Value, @"\s", "")).ToArray();

        /// <summary>Hands over what has arrived. Returns why no more will, or null.</summary>
        internal string Receive(ByteQueue received)
        {
            lock (decrypted)
            {
                if (loss != null && !isOpen)
                    throw new DisconnectedException(DisconnectReason.Unreachable,
                        $"no TLS with {url.Host}:{url.Port}: {loss}");
                if (received.Count >= limit) return null;
                received.Add(decrypted.Take(decrypted.Count));
                Monitor.Pulse(decrypted);
                return loss;
            }
        }

        /// <summary>Takes no more than the socket does, so that the caller's bound on its queue holds.</summary>
        internal void Send(ByteQueue unsent)
        {
            while (wire.TryFlush() && isOpen && unsent.Count > 0)
            {
                ArraySegment<byte> part = unsent.Take(Math.Min(unsent.Count, RecordBytes));
                // As with plain TCP, reading finds the failure. Each runtime has its own exceptions for it.
                try { stream.Write(part.Array, part.Offset, part.Count); }
                catch (Exception) { return; }
            }
        }

        public void Dispose()
        {
            lock (decrypted)
            {
                wire.Finish();
                Monitor.Pulse(decrypted);
            }
        }

        private void Read()
        {
            string cause = "the server closed the connection";
            try
            {
                stream.AuthenticateAsClient(url.IdnHost);
                isOpen = true;
                var buffer = new byte[RecordBytes];
                for (int count; !wire.IsFinished && (count = stream.Read(buffer, 0, buffer.Length)) > 0;)
                    lock (decrypted)
                    {
                        decrypted.Add(new ArraySegment<byte>(buffer, 0, count));
                        while (decrypted.Count >= limit && !wire.IsFinished) Monitor.Wait(decrypted);
                    }
            }
            catch (Exception error)
            {
                cause = distrust ?? $"the connection broke ({error.GetBaseException().Message})";
            }
            lock (decrypted) loss = cause;
            wire.Dispose();
            stream.Dispose();
        }
    }
}
