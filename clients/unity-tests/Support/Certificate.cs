using System;
using System.Diagnostics;
using System.IO;

/// <summary>A new self-signed certificate for loopback.</summary>
internal sealed class Certificate : IDisposable
{
    private readonly string file = Path.GetTempFileName(), key = Path.GetTempFileName();

    internal Certificate()
    {
        using Process openssl = Process.Start(new ProcessStartInfo("openssl",
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost " +
            $"-addext subjectAltName=IP:127.0.0.1 -out \"{file}\" -keyout \"{key}\"")
            { UseShellExecute = false, RedirectStandardError = true });
        string complaints = openssl.StandardError.ReadToEnd();
        openssl.WaitForExit();
        Check.That(openssl.ExitCode == 0, $"openssl made a certificate: {complaints}");
    }

    internal string Pem => File.ReadAllText(file);

    /// <summary>For the end of a server's settings.</summary>
    internal string Settings => $"[tls]\ncertificate = '{file}'\nkey = '{key}'\n";

    internal static string Secure(string scheme) => scheme == "tcp" ? "tls" : "wss";

    public void Dispose()
    {
        File.Delete(file);
        File.Delete(key);
    }
}
