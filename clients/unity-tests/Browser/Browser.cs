using System;
using System.Diagnostics;
using System.Threading.Tasks;

namespace Sightgrid
{
    /// <summary>
    /// In place of the package's DllImports: each call goes to page.mjs, which runs the real .jslib in Chromium.
    /// </summary>
    internal static class Browser
    {
        private static readonly Process Page =
            Process.Start(new ProcessStartInfo("node", $"\"{Environment.GetEnvironmentVariable("SIGHTGRID_PAGE")}\"")
        {
            UseShellExecute = false,
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
        });

        internal static int SightgridOpen(string url, int limit) =>
            Call($"Open *{Convert.ToBase64String(System.Text.Encoding.UTF8.GetBytes(url + "\0"))} {limit}");

        internal static int SightgridState(int id) => Call($"State {id}");

        internal static int SightgridSend(int id, byte[] bytes, int offset, int count) =>
            Call($"Send {id} *{Convert.ToBase64String(bytes)} {offset} {count}");

        internal static int SightgridReceive(int id, byte[] buffer, int capacity) =>
            Call($"Receive {id} * {capacity}", buffer);

        internal static void SightgridClose(int id) => Call($"Close {id}");

        private static int Call(string line, byte[] written = null)
        {
            Page.StandardInput.WriteLine(line);
            Task<string> answer = Task.Run(Page.StandardOutput.ReadLine);
            if (!answer.Wait(2 * 60_000) || answer.Result == null)
                throw new Exception($"The page did not answer {line}.");
            string[] parts = answer.Result.Split(' ');
            if (written != null) Convert.FromBase64String(parts[1]).CopyTo(written, 0);
            return int.Parse(parts[0]);
        }
    }
}
